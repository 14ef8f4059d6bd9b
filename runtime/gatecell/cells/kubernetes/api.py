"""The few requests that gatecell makes of an API server, all within one namespace.

The generated client takes five times the memory of the HTTP library beneath it.
"""

import json
import socket
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import contextmanager
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import urlsplit

import aiohttp

from gatecell.cells.kubernetes import access
from gatecell.cells.kubernetes.pod import CONTAINER, Pod
from gatecell.config.kubernetes import Kubernetes
from gatecell.errors import GatecellError, Unavailable

_RETRY_AFTER = 2.0
_REQUEST = aiohttp.ClientTimeout(total=15)
_WATCH_TIME = 50


class Refused(GatecellError):
    """The API server answered, and said no."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class Api:
    def __init__(self, settings: Kubernetes) -> None:
        self._access = access.find(settings)
        self.server = self._access.server
        self._namespace = settings.namespace
        within = f"v1/namespaces/{settings.namespace}"
        self._pods = f"{self.server}/api/{within}/pods"
        self._policies = f"{self.server}/apis/networking.k8s.io/{within}/networkpolicies"
        connector = aiohttp.TCPConnector(ssl=self._access.tls, limit=0)
        self._session = aiohttp.ClientSession(connector=connector, timeout=_REQUEST)
        self.clock = 0.0
        """The API server's time at its last answer."""

    async def close(self) -> None:
        await self._session.close()

    def own_address(self) -> str:
        """The one from which this machine reaches the cluster. Nothing is sent."""
        with self._translated("be found"):
            host = urlsplit(self.server).hostname
            family, kind, _, _, address = socket.getaddrinfo(host, 443, type=socket.SOCK_DGRAM)[0]
            with socket.socket(family, kind) as sock:
                sock.connect(address)
                return str(sock.getsockname()[0])

    async def create(self, pod: Pod, **query: str) -> Pod:
        created: Pod = json.loads(await self._ask("create a pod", "POST", self._pods, query, pod))
        return created

    async def pods(self, **query: str) -> dict[str, Any]:
        return dict(json.loads(await self._ask("list pods", "GET", self._pods, query)))

    async def delete(self, name: str) -> None:
        try:
            await self._ask("delete a pod", "DELETE", f"{self._pods}/{name}", {})
        except Refused as refusal:
            if refusal.status != 404:
                raise

    async def delete_all(self, selector: str) -> None:
        await self._ask("delete pods", "DELETE", self._pods, {"labelSelector": selector})

    async def log(self, name: str) -> bytes:
        url = f"{self._pods}/{name}/log"
        return await self._ask("read a pod's log", "GET", url, {"container": CONTAINER})

    async def policies(self) -> list[dict[str, Any]]:
        listed = await self._ask("list network policies", "GET", self._policies, {})
        return list(json.loads(listed)["items"])

    async def may(self, verb: str, resource: str) -> bool:
        kind, _, part = resource.partition("/")
        right = {"namespace": self._namespace, "verb": verb, "resource": kind, "subresource": part}
        url = f"{self.server}/apis/authorization.k8s.io/v1/selfsubjectaccessreviews"
        review = {"spec": {"resourceAttributes": right}}
        answer = await self._ask("tell this account's rights", "POST", url, {}, review)
        return bool(json.loads(answer)["status"]["allowed"])

    async def watch(self, **query: str) -> AsyncIterator[tuple[str, Pod]]:
        """Ends before a load balancer drops it as idle, and soon after it has died in silence."""
        query |= {"watch": "1", "timeoutSeconds": str(_WATCH_TIME)}
        patience = aiohttp.ClientTimeout(total=_WATCH_TIME + 15)
        with self._translated("watch pods"):
            async with self._session.get(
                self._pods,
                params=query,
                headers=await self._headers(),
                timeout=patience,
                read_bufsize=1024 * 1024,
            ) as response:
                await self._require_success("watch pods", response)
                async for line in response.content:
                    event = json.loads(line)
                    if event["type"] == "ERROR":
                        return
                    yield event["type"], event["object"]

    async def execute(self, name: str, argv: Sequence[str]) -> aiohttp.ClientWebSocketResponse:
        query = [(descriptor, "1") for descriptor in ("stdin", "stdout", "stderr")]
        query += [("container", CONTAINER), *(("command", word) for word in argv)]
        with self._translated("open a pod's stream"):
            try:
                return await self._session.ws_connect(
                    f"{self._pods}/{name}/exec",
                    params=query,
                    headers=await self._headers(),
                    # The API server passes this version through, and translates the next.
                    protocols=("v4.channel.k8s.io",),
                )
            except aiohttp.WSServerHandshakeError as error:
                fix = ": allow get and create on pods/exec" if error.status == 403 else ""
                problem = f"The cluster would not open a pod's stream ({error.status}){fix}"
                raise Refused(problem, error.status) from None

    async def _ask(
        self, doing: str, method: str, url: str, query: dict[str, str], body: Pod | None = None
    ) -> bytes:
        with self._translated(doing):
            async with self._session.request(
                method, url, params=query, json=body, headers=await self._headers()
            ) as response:
                await self._require_success(doing, response)
                if date := response.headers.get("Date"):
                    self.clock = parsedate_to_datetime(date).timestamp()
                return await response.read()

    async def _headers(self) -> dict[str, str]:
        token = await self._access.token()
        return {"User-Agent": "gatecell"} | ({"Authorization": f"Bearer {token}"} if token else {})

    async def _require_success(self, doing: str, response: aiohttp.ClientResponse) -> None:
        if response.ok:
            return
        is_status = response.content_type == "application/json"
        reason = (await response.json()).get("message") if is_status else response.reason
        problem = f"The cluster would not {doing}: {reason}"
        if response.status in (401, 429) or response.status >= 500:
            raise Unavailable(problem, _RETRY_AFTER)
        raise Refused(problem, response.status)

    @contextmanager
    def _translated(self, doing: str) -> Iterator[None]:
        try:
            yield
        except (aiohttp.ClientError, OSError, ValueError) as error:
            problem = f"The cluster at {self.server} could not {doing}: {str(error) or 'no answer'}"
            raise Unavailable(problem, _RETRY_AFTER) from None
