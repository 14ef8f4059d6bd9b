"""A real server whose tools can reach one HTTPS mock, as api.test and other.test."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from gatecell import Result
from tests.egress.mocks import Mock, MockAuthority
from tests.egress.rig import MARKER
from tests.harness import Server, config


def rule(allow: str, **more: Any) -> dict:
    return {"allow": allow, "private": True, **more}


def code_tool(builtin: str, *rules: dict | str, **more: Any) -> dict:
    return {"builtin": builtin, "tier": "write", "unattended": True, "egress": rules, **more}


class Site:
    server: Server

    def __init__(self, mock: Mock) -> None:
        self.mock = mock
        self.url, self.other = (f"https://{name}.test:{mock.port}" for name in ("api", "other"))
        self.results: list[Result] = []

    def call(self, tool: str, arguments: dict, **options: Any) -> Result:
        self.results.append(result := self.server.agent.execute(tool, arguments, **options))
        return result

    def records(self, result: Result) -> list[dict]:
        return self.server.audit(kind="egress", call=result.call_id)

    def targets(self) -> list[str]:
        """What reached the mock since this was last asked."""
        seen, self.mock.seen = self.mock.seen, []
        return [request.target for request in seen]


@contextmanager
def running(
    folder: Path,
    tools: Callable[[Site], dict],
    image: str = "gatecell/python",
    runtime: str = "runc",
    **sections: Any,
) -> Iterator[Site]:
    """At its end, the secret `api` must be in no result, log line or file of the server's."""
    authority = MockAuthority(folder)
    with Mock(authority.server()) as mock:
        site = Site(mock)
        settings = config(
            configured := tools(site),
            profiles={"python": {"image": image, "warm": 1, "runtime": runtime}},
            secrets={"api": {"env": "API_SECRET", "placeholder": "SDK_KEY"}},
            egress={
                "extra_cas": [str(authority.path)],
                "hosts": dict.fromkeys(("api.test", "other.test"), "127.0.0.1"),
            },
            taint={"exempt": list(configured)},
            **sections,
        )
        with Server(settings, env={"API_SECRET": MARKER}) as site.server:
            yield site
            files = [file for file in site.server.folder.rglob("*") if file.is_file()]
            assert {"log", "gatecell.db"} <= {file.name for file in files}
            assert not [file for file in files if MARKER[-12:].encode() in file.read_bytes()]
            assert MARKER[-12:] not in repr([vars(result) for result in site.results])
            assert not site.server.events("egress connection failed", "a relayed connection failed")
