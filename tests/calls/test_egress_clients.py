"""Ordinary programs in a real cell, told nothing about the broker."""

import pytest

from tests.egress.mocks import host_git_repository, host_package_index
from tests.egress.rig import MARKER
from tests.egress.site import code_tool, rule, running

LIBRARIES = [
    "requests",
    "urllib3",
    "idna",
    "certifi",
    "charset_normalizer",
    "httpx",
    "httpcore",
    "h11",
]
AUTHORIZED = f"Bearer {'*' * len(MARKER)}"
FETCHERS = {
    "curl": "curl -fsSL",
    "urllib": "python -c 'import sys, urllib.request as u;"
    " print(u.urlopen(sys.argv[1]).read().decode())'",
    "node": "node -e 'fetch(process.argv[1]).then((r) => r.text()).then(console.log)'",
}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    def tools(site):
        return {"shell": code_tool("run_shell", rule(site.url, secret="api"))}

    with running(tmp_path_factory.mktemp("site"), tools, image="gatecell/node") as site:
        site.mock.routes = {
            "/here": lambda visit: visit.answer(status=302, Location="/echo"),
            "/away": lambda visit: visit.answer(status=302, Location=f"{site.other}/echo"),
            "/echo": lambda visit: visit.answer(visit.headers["Authorization"].encode()),
        }
        yield site


def output(site, command):
    result = site.call("shell", {"command": command})
    assert (result.outcome, result.egress_refusals) == ("ok", ()), result.stderr
    return result.stdout


@pytest.mark.parametrize("client", FETCHERS)
def test_a_client_follows_allowed_redirects_and_no_others(site, client):
    site.targets()
    command = f"for path in here away; do {FETCHERS[client]} {site.url}/$path; done"
    result = site.call("shell", {"command": command})
    assert result.stdout.strip() == AUTHORIZED, result.stderr
    assert site.targets() == ["/here", "/echo", "/away"]
    assert [refusal.reason for refusal in result.egress_refusals] == ["host_not_allowed"]


def test_git_clones(site, tmp_path):
    host_git_repository(site.mock, tmp_path / "origin")
    command = f"git clone -q {site.url}/repo.git && cat repo/hello.txt"
    assert output(site, command) == "hello from git\n"


def test_pip_installs_requests_and_httpx_and_they_work(site, tmp_path):
    host_package_index(site.mock, tmp_path, LIBRARIES)
    command = f"""set -e
        pip install -q --no-compile -i {site.url}/simple/ greeting
        python -c 'import requests; print(requests.get("{site.url}/echo").text)'
        python -c 'import httpx; print(httpx.post("{site.url}/echo", json=[1]).text)'
    """
    assert output(site, command).splitlines() == [AUTHORIZED] * 2


def test_npm_reads_a_registry(site):
    package = b'{"dist-tags": {"latest": "1.2.3"}, "versions": {"1.2.3": {"version": "1.2.3"}}}'
    site.mock.routes["/greeting"] = lambda visit: visit.answer(package)
    assert output(site, f"npm view --registry {site.url} greeting version") == "1.2.3\n"


def test_a_large_upload_arrives_whole(site):
    site.mock.routes["/size"] = lambda visit: visit.answer(b"%d" % len(visit.seen.body))
    command = f"head -c 20000000 /dev/zero | curl -fsS -T - {site.url}/size"
    assert output(site, command) == "20000000"
