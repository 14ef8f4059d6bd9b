import posixpath
from urllib.parse import unquote, urlsplit

import httpx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gatecell.config.base import Mistake
from tests.gate.validators.checking import Checked

API = Checked(url={"hosts": ["example.com", "*.api.example.com"], "paths": ["/v1/**", "/ping"]})


@pytest.mark.parametrize(
    ("given_url", "checked"),
    [
        ("https://example.com/v1/a?q=a%2Fb", "https://example.com/v1/a?q=a%2Fb"),
        (" HTTPS://Example.com:443/x/../v1/a b", "https://example.com/v1/a%20b"),
        ("https://example.com/v1/[1-9]?{a,b}", "https://example.com/v1/%5B1-9%5D?%7Ba,b%7D"),
        ("https://eu.api.example.com/ping", "https://eu.api.example.com/ping"),
        ("https://example.com\\v1\\@other.test", "https://example.com/v1/@other.test"),
    ],
)
def test_the_tool_gets_the_url_that_was_checked(given_url, checked):
    assert API.passed(given_url) == checked


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("example.com/v1", "absolute URL"),
        ("http://example.com/v1", "scheme"),
        ("file:///v1", "scheme"),
        ("https://example.com@other.test/v1", "user name"),
        ("https://example.com.other.test/v1", "host"),
        ("https://api.example.com/v1", "host"),
        ("https://xapi.example.com/v1", "host"),
        ("https://{a,b}.api.example.com/v1", "host"),
        ("https://other.test#.api.example.com/v1", "host"),
        ("https://example.com:8443/v1", "port"),
        ("https://example.com/v1/%2e%2e/admin", "path"),
        ("https://example.com/v1/..%2fadmin", "different ways"),
        ("https://example.com/v1/%252e%252e/admin", "path"),
        ("https://example.com/v1/..;/admin", "path"),
        ("https://example.com/ping/more", "path"),
        ("https://example.com/v10?/v1/", "path"),
    ],
)
def test_other_urls_are_refused(url, cause):
    assert cause in API.refused(url).partition(":")[0]


def test_hosts_and_ports_are_compared_in_canonical_form():
    urls = Checked(url={"hosts": ["Bücher.example", "[2001:DB8:0::1]"], "ports": [443, 8443]})
    assert urls.passed("https://bücher.example:8443") == "https://xn--bcher-kva.example:8443/"
    assert urls.passed("https://[2001:db8::1]") == "https://[2001:db8::1]/"


def test_any_host_means_any_name_and_no_address():
    urls = Checked(url={"hosts": ["*"]})
    assert urls.passed("https://example.com/a%2Fb")
    for host in ("localhost", "192.0.2.1", "0xc0000201", "[2001:db8::1]"):
        assert "host" in urls.refused(f"https://{host}/")


@pytest.mark.parametrize("host", ["https://example.com", "example.com:80", "a.*.com", "a/b", ""])
def test_a_bad_host_is_a_mistake(host):
    with pytest.raises(Mistake, match="not a host"):
        Checked(url={"hosts": [host]})


PIECES = st.sampled_from(
    [*"/\\@:#?.;\t ", "..", "%2e", "%2f", "%25", "other.test", "/v1/", "/admin", "443", "\u3002"]
)


@settings(derandomize=True, max_examples=500, deadline=None)
@given(st.lists(PIECES, max_size=1), st.lists(PIECES, max_size=1), st.lists(PIECES, max_size=6))
def test_other_parsers_agree_on_a_url_that_passes(before, after, rest):
    url = API.passed_or_none("".join(["https://", *before, "example.com", *after, "/v1/", *rest]))
    if url is not None:
        assert httpx.URL(url).host == urlsplit(url).netloc == "example.com"
        path = posixpath.normpath(unquote(unquote(urlsplit(url).path)))
        assert path.split("/")[1] == "v1"
