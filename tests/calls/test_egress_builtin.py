"""The `http_request` builtin, in a real cell."""

import pytest

from tests.egress.rig import MARKER
from tests.egress.site import rule, running


def tools(site):
    rules = [rule(f"{site.url}/v1/**", secret="api"), rule(f"{site.other}/v1/**")]
    fetch = {"builtin": "http_request", "tier": "write", "egress": rules}
    return {"fetch": fetch, "with_token": fetch | {"token": {"audience": "orders"}}}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with running(tmp_path_factory.mktemp("site"), tools, server={"http": "127.0.0.1:0"}) as site:
        yield site


@pytest.fixture
def fetch(site):
    """Asks for `/v1/it`, which `route` answers."""

    def fetch(route, tool="fetch", **arguments):
        site.targets()
        site.mock.routes["/v1/it"] = route
        return site.call(tool, {"url": f"{site.url}/v1/it", **arguments})

    return fetch


def redirect(status, to):
    return lambda visit: visit.answer(status=status, Location=to)


def test_any_status_is_an_answer_with_its_useful_headers_and_its_body(fetch):
    headers = {"Content_Type": "text/plain", "Retry_After": "5", "Server": "mock"}
    result = fetch(lambda visit: visit.answer(b"slow down", 429, **headers))
    assert result.ok
    assert result.stdout == (
        "HTTP 429 Too Many Requests\ncontent-type: text/plain\nretry-after: 5\n\nslow down"
    )


def test_the_request_is_sent_as_given_with_the_secret(site, fetch):
    url = f"{site.url}/v1/a b?q=é#part"
    assert fetch(None, url=url, method="PUT", headers={"X-Note": "hi"}, body='{"a": "é"}').ok
    (seen,) = site.mock.seen
    assert (seen.method, seen.target) == ("PUT", "/v1/a%20b?q=%C3%A9")
    assert (seen.body.decode(), seen.headers["Content-Type"]) == ('{"a": "é"}', "application/json")
    assert (seen.headers["X-Note"], seen.headers["Authorization"]) == ("hi", f"Bearer {MARKER}")


@pytest.mark.parametrize(
    ("chunks", "kind", "shown"),
    [
        ([b"caf\xc3", b"\xa9"], "text/plain", "café"),
        ([b"caf\xe9"], "text/plain; charset=ISO-8859-1", "café"),
        ([b"caf\xc3\xa9"], "text/plain; charset=zlib", "café"),
        ([b"\x89PNG\r\n", b"\0" * 99], "image/png", "[105 bytes that are not text]\n"),
    ],
)
def test_a_body_is_shown_as_text_or_counted(site, fetch, chunks, kind, shown):
    url = f"{site.other}/v1/it"
    result = fetch(lambda visit: visit.stream(chunks, Content_Type=kind), url=url)
    assert result.stdout.partition("\n\n")[2] == shown


def test_a_head_request_waits_for_no_body(fetch):
    result = fetch(lambda visit: visit.answer(b"unsent"), method="HEAD")
    assert (result.outcome, result.stdout) == ("ok", "HTTP 200 OK\n\n")


@pytest.mark.parametrize(("status", "method", "body"), [(303, "GET", b""), (307, "POST", b"b")])
def test_a_redirect_to_another_host_takes_no_credential_along(site, fetch, status, method, body):
    onward = redirect(status, f"{site.other}/v1/next")
    result = fetch(onward, "with_token", method="POST", body="b", headers={"X-Api-Key": "mine"})
    assert result.stdout == f"HTTP {status}, redirected to {site.other}/v1/next\nHTTP 200 OK\n\nok"
    _, seen = site.mock.seen
    assert (seen.method, seen.body) == (method, body)
    assert (seen.headers["X-Api-Key"], seen.headers["Authorization"]) == (None, None)


def test_a_tools_token_is_sent_as_the_bearer(site, fetch):
    def echo(visit):
        visit.answer(visit.headers["Authorization"].encode())

    assert fetch(echo, "with_token", url=f"{site.other}/v1/it").stdout.endswith("Bearer [token]")


@pytest.mark.parametrize(
    ("route", "said"),
    [
        (redirect(302, "/admin"), "Refused by policy (path_not_allowed)"),
        (redirect(302, "ftp://api.test/"), "is not a full URL"),
        (redirect(302, "it"), "Gave up after 10 redirects"),
        (lambda visit: visit.raw(b""), "Failed, not by policy (upstream_broke_off)"),
        (lambda visit: visit.raw(b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nab"), "broke off"),
    ],
    ids=["refused redirect", "not HTTP", "loop", "outage", "cut short"],
)
def test_without_a_whole_answer_the_call_fails_and_says_why(fetch, route, said):
    result = fetch(route)
    assert result.outcome == "failed"
    assert said in result.stderr


@pytest.mark.parametrize(
    ("arguments", "said"),
    [({"url": "api.test/v1"}, "not a full URL"), ({"headers": {"A": "1\r\nB: 2"}}, "one line")],
)
def test_an_unusable_argument_is_named_and_nothing_is_sent(site, fetch, arguments, said):
    result = fetch(None, **arguments)
    assert (result.outcome, said in result.stderr, site.targets()) == ("failed", True, [])
