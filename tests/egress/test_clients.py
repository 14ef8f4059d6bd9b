"""Real programs, given nothing but the session's environment.

They are sent to `localhost`, so one that ignored the proxy would meet only the mock, and would
fail there for not knowing its authority.
"""

import os
import subprocess
import sys

import pytest

from gatecell.egress.refusals import Reason
from tests.egress.mocks import Mock, host_git_repository, host_package_index
from tests.egress.rig import MARKER

PYTHON = [sys.executable, "-c"]
NODE = ["node", "-e"]
FETCHERS = {
    "curl": ["curl", "-fsSL"],
    "urllib": [*PYTHON, "import sys, urllib.request as u; print(u.urlopen(sys.argv[1]).read())"],
    "requests": [*PYTHON, "import sys, requests; print(requests.get(sys.argv[1]).text)"],
    "httpx": [
        *PYTHON,
        "import sys, httpx; print(httpx.get(sys.argv[1], follow_redirects=True).text)",
    ],
    "node": [*NODE, "fetch(process.argv[1]).then((r) => r.text()).then(console.log)"],
}


@pytest.fixture
def site(rig, api):
    rig.place(api, "localhost", address="127.0.0.1", port=api.port)
    rig.configure({"api": {"env": "API_SECRET"}})
    return f"https://localhost:{api.port}"


def run(call, folder, *command):
    env = {"PATH": os.environ["PATH"], "HOME": str(folder), "PIP_CONFIG_FILE": os.devnull}
    env |= {"GIT_CONFIG_NOSYSTEM": "1", **call.env}
    done = subprocess.run(command, env=env, cwd=folder, capture_output=True, text=True, timeout=90)
    return done.stdout + done.stderr


def private(allow, **more):
    return {"allow": allow, "private": True, **more}


@pytest.mark.parametrize("client", FETCHERS)
def test_a_client_follows_allowed_redirects_and_no_others(rig, api, site, tmp_path, client):
    api.routes = {
        "/good": lambda visit: visit.answer(status=302, Location="/echo"),
        "/bad": lambda visit: visit.answer(status=302, Location="/admin"),
        "/echo": lambda visit: visit.answer(visit.headers["Authorization"].encode()),
    }
    call = rig.call(*(private(f"GET {site}{path}", secret="api") for path in api.routes))
    assert f"Bearer {'*' * len(MARKER)}" in run(call, tmp_path, *FETCHERS[client], f"{site}/good")
    run(call, tmp_path, *FETCHERS[client], f"{site}/bad")
    assert [seen.target for seen in api.seen] == ["/good", "/echo", "/bad"]
    assert call.reasons == [Reason.PATH]


@pytest.mark.parametrize("client", ["curl", "urllib", "node"])
def test_a_client_uses_plain_http_and_tunnels(rig, site, intranet, tmp_path, client):
    rig.place(intranet, address="127.0.0.1", port=intranet.port)
    plain = f"http://localhost:{intranet.port}"
    call = rig.call(private(plain), private(site, tunnel=True))
    for url in (plain, site):
        assert run(call, tmp_path, *FETCHERS[client], url).strip() in ("ok", "b'ok'")
    assert [event.get("tunnel") for event in call.events] == [None, True]


# Node's own proxy support drops the words of a status line. The call's result still has them.
@pytest.mark.parametrize(("client", "said"), [("urllib", "{} is not allowed"), ("node", "403")])
def test_a_client_shows_that_a_host_was_refused(rig, site, intranet, tmp_path, client, said):
    other, call = f"localhost:{intranet.port}", rig.call(private(site))
    assert said.format(other) in run(call, tmp_path, *FETCHERS[client], f"https://{other}/")
    assert f"{other} is not allowed" in call.session.refusals[0].message


@pytest.mark.parametrize("client", ["curl", "urllib", "node"])
def test_a_server_in_the_tools_own_cell_is_reached_directly(rig, tmp_path, client):
    call = rig.call("api.test")
    with Mock() as own:
        run(call, tmp_path, *FETCHERS[client], f"http://127.0.0.1:{own.port}/")
    assert (len(own.seen), call.events) == (1, [])


def test_git_clones(rig, api, site, tmp_path):
    host_git_repository(api, tmp_path / "origin")
    call = rig.call(private(f"GET,POST {site}/repo.git/**", secret="api"))
    output = run(call, tmp_path, "git", "clone", f"{site}/repo.git", "copy")
    assert (tmp_path / "copy/hello.txt").exists(), output
    assert call.session.requests_sent == len(api.seen) >= 2


def test_pip_installs(rig, api, site, tmp_path):
    host_package_index(api, tmp_path)
    call = rig.call(private(f"GET {site}/simple/**"))
    pip = [sys.executable, "-m", "pip", "install", "--disable-pip-version-check"]
    output = run(call, tmp_path, *pip, "-i", f"{site}/simple/", "--target", "lib", "greeting")
    assert (tmp_path / "lib/greeting.py").exists(), output
    assert call.session.requests_sent == 2
