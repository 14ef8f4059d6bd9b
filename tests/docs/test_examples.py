"""Follows each page of the manual. A fenced block that its page's function leaves out fails."""

import base64
import inspect
import os
import tempfile
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from threading import Thread

import pytest

from tests.docs import developers, forking, markdown, operators, reviewers
from tests.docs.page import Page, tool
from tests.harness import Server, config

_SECRET = "whsec_" + base64.b64encode(os.urandom(32)).decode()
_TOOLS = {
    "write_file": {"builtin": "write_file", "tier": "write"},
    "list_files": {"builtin": "list_files", "tier": "read"},
    "careful_python": {"builtin": "run_python"},
    "send_mail": tool(to="string") | {"tier": "consequential"},
    "get_ticket": tool(id="integer") | {"scope": {"id": "ticket_ids"}},
    # It hands its token to the test, which plays the service. Backwards, or it would be masked.
    "get_order": tool(id="integer")
    | {
        "command": ["sh", "-c", "printenv GATECELL_TOKEN | rev; sleep 60"],
        "token": {"audience": "orders", "scopes": ["order:{id}"]},
    },
}


@pytest.fixture(scope="module")
def scratch():
    """Not under pytest's folder, whose path is too long for a Unix socket."""
    with tempfile.TemporaryDirectory(prefix="gc-") as folder, forking.installed(Path(folder)):
        yield Path(folder)


@pytest.fixture(scope="module")
def server(scratch):
    notices = []

    class Webhook(BaseHTTPRequestHandler):
        def do_POST(self):
            notices.append((self.headers, self.rfile.read(int(self.headers["content-length"]))))
            self.send_response_only(204)
            self.end_headers()

    shout = Page("docs/configuration.md", scratch, {}).yaml("profiles:")["tools"]["shout"]
    with HTTPServer(("127.0.0.1", 0), Webhook) as chat:
        Thread(target=chat.serve_forever, daemon=True).start()
        settings = config(
            _TOOLS | {"shout": shout},
            server={"http": "127.0.0.1:0"},
            secrets={"chat": {"env": "CHAT"}},
            approvals={
                "webhook": {"url": f"http://127.0.0.1:{chat.server_port}", "secret": "chat"}
            },
        )
        with Server(settings, env={"CHAT": _SECRET}) as running:
            running.notices, running.signing_secret = notices, _SECRET
            yield running
        chat.shutdown()


def _variables(scratch: Path, home: Path) -> dict[str, str]:
    kept = {k: v for k, v in os.environ.items() if not k.startswith(("GATECELL_", "XDG_"))}
    return kept | {
        "PATH": f"{scratch}{os.pathsep}{os.environ['PATH']}",
        "DOCKER_CONFIG": os.environ.get("DOCKER_CONFIG", str(Path.home() / ".docker")),
        "HOME": str(home),
        "GATECELL_LISTEN": f"unix:{home}/grpc",
        "GATECELL_ADDRESS": f"unix:{home}/grpc",
    }


@pytest.mark.parametrize("name", [name for name in markdown.MANUAL if markdown.blocks(name)])
def test_every_example_of_a_page_works_as_written(name, scratch, request):
    """A page's function that takes `server` starts with the shared one, and its agent's key."""
    stem = Path(name).stem.lower()
    (home := scratch / stem).mkdir()
    page = Page(name, home, _variables(scratch, home))
    for readers in (developers, operators, reviewers):
        if not (follow := getattr(readers, stem, None)):
            continue
        if "server" in inspect.signature(follow).parameters:
            shared = request.getfixturevalue("server")
            places = {"GATECELL_STATE": str(shared.state), "GATECELL_CONFIG": str(shared.config)}
            page.env |= shared.env_for(shared.agent) | places
            follow(page, shared)
        else:
            follow(page)
    left = [block.place for block in page.left]
    assert not left, f"Add these blocks to a function `{stem}` in tests/docs."
