"""Where the API server is, and how this process proves who it is."""

import asyncio
import base64
import json
import os
import ssl
import subprocess
import tempfile
import time
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from gatecell.config.kubernetes import Kubernetes
from gatecell.errors import GatecellError

_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")
_KEPT_FOR, _BEFORE_EXPIRY = 60.0, 5.0
Token = Callable[[], Awaitable[str | None]]


@dataclass(frozen=True)
class Access:
    server: str
    tls: ssl.SSLContext
    token: Token
    """Asked for every request, since tokens are rotated."""


def find(settings: Kubernetes) -> Access:
    host = os.environ.get("KUBERNETES_SERVICE_HOST")
    usual = os.environ.get("KUBECONFIG", "").split(os.pathsep)[0] or "~/.kube/config"
    source = settings.kubeconfig or (_ACCOUNT if host else Path(usual).expanduser())
    try:
        if source is not _ACCOUNT:
            return _from_kubeconfig(source)
        address = f"[{host}]" if ":" in str(host) else host
        server = f"https://{address}:{os.environ['KUBERNETES_SERVICE_PORT']}"
        tls = _trusting((source / "ca.crt").read_bytes())
        return Access(server, tls, _token({"tokenFile": "token"}, source))
    except OSError as error:
        problem = error.strerror or str(error)
    except KeyError as error:
        problem = f"it lacks {error}"
    except (YAMLError, AttributeError, TypeError, ValueError):  # They may quote a credential.
        problem = "it is not a valid kubeconfig"
    raise GatecellError(
        f"{source} gives no way into a cluster: {problem}. Run in a pod that has a service"
        " account's token, or set kubernetes.kubeconfig."
    )


def _from_kubeconfig(file: Path) -> Access:
    document, folder = YAML(typ="safe").load(file.read_text()), file.parent

    def entry(kind: str, name: str) -> Any:
        return {each["name"]: each[kind] for each in document[f"{kind}s"]}[name]

    def pem(holder: Mapping[str, str], key: str) -> bytes | None:
        if f"{key}-data" in holder:
            return base64.b64decode(holder[f"{key}-data"])
        return (folder / holder[key]).read_bytes() if key in holder else None

    context = entry("context", document["current-context"])
    cluster, user = entry("cluster", context["cluster"]), entry("user", context["user"])
    if cluster.get("insecure-skip-tls-verify") or not cluster["server"].startswith("https://"):
        raise GatecellError(
            f"{file} does not check who answers at {cluster['server']}, and all that tools read"
            " and write goes there. Use https, with the cluster's certificate-authority."
        )
    tls = _trusting(pem(cluster, "certificate-authority"))
    if certificate := pem(user, "client-certificate"):
        with tempfile.NamedTemporaryFile(buffering=0) as pair:
            pair.write(certificate + b"\n" + (pem(user, "client-key") or b""))
            tls.load_cert_chain(pair.name)
    token = _Plugin(user["exec"], folder) if user.get("exec") else _token(user, folder)
    return Access(cluster["server"].rstrip("/"), tls, token)


def _trusting(authority: bytes | None) -> ssl.SSLContext:
    tls = ssl.create_default_context(cadata=authority.decode() if authority else None)
    # Python 3.13 would refuse an authority with no key identifier, which many clusters have.
    tls.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return tls


def _token(user: Mapping[str, str], folder: Path) -> Token:
    async def token() -> str | None:
        if "tokenFile" in user:
            return (folder / user["tokenFile"]).read_text().strip()
        return user.get("token")

    return token


class _Plugin:
    """A program that prints a token, as the managed clusters have."""

    def __init__(self, plugin: Mapping[str, Any], folder: Path) -> None:
        command = plugin["command"]
        self._argv = [str(folder / command) if "/" in command else command]
        self._argv += plugin.get("args") or ()
        request = {"apiVersion": plugin["apiVersion"], "kind": "ExecCredential"}
        self._env = {each["name"]: each["value"] for each in plugin.get("env") or ()}
        self._env["KUBERNETES_EXEC_INFO"] = json.dumps(request | {"spec": {"interactive": False}})
        self._token, self._until = "", 0.0
        self._asking = asyncio.Lock()

    async def __call__(self) -> str:
        async with self._asking:
            if time.monotonic() >= self._until:
                self._token, life = await asyncio.to_thread(self._ask)
                self._until = time.monotonic() + life
        return self._token

    def _ask(self) -> tuple[str, float]:
        """A token and how long to keep it. A plugin's own cache may give one that ends soon."""
        try:
            printed = subprocess.check_output(
                self._argv, stdin=subprocess.DEVNULL, env=os.environ | self._env, timeout=30
            )
            status = json.loads(printed)["status"]
            token, life = str(status["token"]), _KEPT_FOR
            if expiry := status.get("expirationTimestamp"):
                life = datetime.fromisoformat(expiry).timestamp() - time.time() - _BEFORE_EXPIRY
            return token, min(life, _KEPT_FOR)
        except (OSError, subprocess.SubprocessError, ValueError, LookupError, TypeError):
            raise OSError(f"{self._argv[0]}, which the kubeconfig names, gave no token") from None
