import subprocess
import sys
from urllib.parse import quote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gatecell.config.base import Mistake
from gatecell.config.egress import EgressRule, split_url
from gatecell.config.secrets import Secret
from gatecell.egress.grants import Allowlist, UnusableArgument, fill_scopes
from gatecell.egress.permits import Ask
from gatecell.egress.refusals import Reason, Refused

SECRETS = {"key": Secret(env="KEY")}
TICKET = "GET https://api.test/tickets/{id}"
SEARCH = "GET https://api.test/search?q={id}&format=json&page=*"


def grant(*rules, **arguments):
    return Allowlist([EgressRule.model_validate(rule) for rule in rules], SECRETS).build(arguments)


def verdict(granted, line, headers=(), has_body=False):
    method, url = line.split(" ")
    origin, target = split_url(url if "://" in url.split("?")[0] else f"https://api.test{url}")
    try:
        granted.check(Ask(method, origin, target, frozenset(headers), has_body))
    except Refused as refused:
        return refused.reason
    return None


@pytest.mark.parametrize(
    ("rule", "line", "reason"),
    [
        ("api.test", "DELETE /any/../thing?x=1", None),
        ("api.test", "GET https://API.test./", None),
        ("api.test", "GET https://api.test:8443/", Reason.HOST),
        ("api.test", "GET http://api.test/", Reason.HOST),
        ("api.test", "GET http://api.test:443/", Reason.HOST),
        ("api.test", "GET https://sub.api.test/", Reason.HOST),
        ("*.example.test", "GET https://a.b.example.test/", None),
        ("*.example.test", "GET https://example.test/", Reason.HOST),
        ("*.example.test", "GET https://badexample.test/", Reason.HOST),
        ("*.example.test", "GET https://a.example.test.other.test/", Reason.HOST),
        ("GET,POST api.test", "POST /a", None),
        ("GET,POST api.test", "PUT /a", Reason.METHOD),
        ("POST api.test", "POST /a?x=1&%5Fmethod=DELETE", Reason.QUERY),
        (TICKET, "GET /tickets/41", None),
        (TICKET, "GET /tickets/%341", None),
        (TICKET, "HEAD /tickets/41", Reason.METHOD),
        (TICKET, "GET /tickets/42", Reason.PATH),
        (TICKET, "GET /tickets/411", Reason.PATH),
        (TICKET, "GET /tickets/41/", Reason.PATH),
        (TICKET, "GET /tickets/41;x", Reason.PATH),
        (TICKET, "GET /tickets%2F41", Reason.PATH),
        (TICKET, "GET //tickets/41", Reason.PATH),
        (TICKET, "GET /Tickets/41", Reason.PATH),
        (TICKET, "GET /tickets/42/../41", Reason.PATH),
        (TICKET, "GET /tickets/41?id=42", Reason.QUERY),
        ("api.test/simple/**", "GET /simple", None),
        ("api.test/simple/**", "GET /simple/a/b..c/%40d%2fe/?x=1", None),
        ("api.test/simple/**", "GET /simpler", Reason.PATH),
        ("api.test/simple/**", "GET /simple/../admin", Reason.PATH),
        ("api.test/simple/**", "GET /simple/%2e%2E/admin", Reason.PATH),
        ("api.test/simple/**", "GET /simple/%252e%252e/admin", Reason.PATH),
        ("api.test/simple/**", "GET /simple/..%2fadmin", Reason.PATH),
        ("api.test/simple/**", "GET /simple/..%5cadmin", Reason.PATH),
        ("api.test/simple/**", "GET /simple/..;/admin", Reason.PATH),
        ("api.test/simple/**", "GET /simple/a%00", Reason.PATH),
        ("api.test/users/*/name", "GET /users/7/name", None),
        ("api.test/users/*/name", "GET /users//name", Reason.PATH),
        ("api.test/users/*/name", "GET /users/7%2Fkeys/name", Reason.PATH),
        ("api.test/v1/{id}:cancel", "POST /v1/41:cancel", None),
        (SEARCH, "GET /search?format=json&q=41", None),
        (SEARCH, "GET /search?q=41&format=json&page=2&page=3", None),
        (SEARCH, "GET /search?format=json", Reason.QUERY),
        (SEARCH, "GET /search?q=42&format=json", Reason.QUERY),
        (SEARCH, "GET /search?q=41&%71=42&format=json", Reason.QUERY),
        (SEARCH, "GET /search?q=41&format=json&page=1;q=42", Reason.QUERY),
        (SEARCH, "GET /search?q=41&format=json&admin", Reason.QUERY),
    ],
)
def test_a_request_is_held_to_its_rule(rule, line, reason):
    assert verdict(grant(rule, id=41), line) is reason


@pytest.mark.parametrize("header", ["x-http-method-override", "x-original-url", "x-forwarded-host"])
def test_a_header_that_overrides_what_was_checked_is_refused(header):
    assert verdict(grant(TICKET, id=41), "GET /tickets/41", [header]) is Reason.HEADER


def test_a_body_on_get_is_refused_for_an_exact_path():
    assert verdict(grant(TICKET, id=41), "GET /tickets/41", has_body=True) is Reason.BODY


@pytest.mark.parametrize("value", ["", ".", "..", "../admin", "a/./b", "%2e%2e", "\ud800", [1]])
def test_an_unusable_value_is_refused_by_name(value):
    with pytest.raises(UnusableArgument, match="'id'"):
        grant(TICKET, id=value)


@pytest.mark.parametrize(
    ("value", "spelled"),
    [(9007199254740993, "9007199254740993"), (True, "true"), ("a/b c?é", "a%2Fb%20c%3F%C3%A9")],
)
def test_values_are_described_as_a_url_holds_them(value, spelled):
    described = grant({"allow": TICKET, "secret": "key"}, id=value).describe()
    assert described == (f"GET https://api.test/tickets/{spelled} with secret key",)


@settings(derandomize=True, deadline=None, database=None)
@given(*[st.text("ab*/%2F;?&=+ {}", min_size=1, max_size=4)] * 2)
def test_a_value_matches_itself_and_nothing_else(value, other):
    granted = grant(TICKET, SEARCH, id=value)
    for line in ("GET /tickets/{}", "GET /search?format=json&q={}"):
        assert verdict(granted, line.format(quote(value, safe=""))) is None
        assert (verdict(granted, line.format(quote(other, safe=""))) is None) == (other == value)


def test_an_absent_argument_opens_nothing():
    granted = grant(TICKET, SEARCH)
    assert verdict(granted, "GET /tickets/") is Reason.PATH
    assert verdict(granted, "GET /search?format=json&q=1") is Reason.QUERY
    assert verdict(granted, "GET /search?format=json") is None


def test_a_value_cannot_add_a_scope():
    scopes = fill_scopes(["read", "row:{id}", "team:{absent}"], {"id": "1 admin:*"})
    assert scopes == ("read", "row:1%20admin%3A%2A")


@pytest.mark.parametrize(
    ("rules", "place"),
    [
        ([{"allow": "api.test", "secret": "kye"}], (0, "secret")),
        ([{"allow": "api.test", "secret": "key", "scopes": ["a"]}], (0, "scopes")),
        ([TICKET, {"allow": "api.test", "tunnel": True}], (1, "allow")),
    ],
)
def test_rules_that_do_not_fit_together_are_a_mistake(rules, place):
    with pytest.raises(Mistake) as caught:
        grant(*rules)
    assert caught.value.place == place


@pytest.mark.parametrize("module", ["gatecell.egress.grants", "gatecell.verifier"])
def test_light_modules_do_not_load_the_broker(module):
    code = f"import sys, {module}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"gatecell.egress.wire", "gatecell.credentials", "grpc"} & set(loaded)
