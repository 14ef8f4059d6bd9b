import json
import time
from urllib.parse import parse_qs

import pytest

from gatecell.verifier import CannotVerify, MissingScope, Rejected, Verifier
from tests.credentials.issuers import issuer_in
from tests.egress.mocks import Mock


@pytest.fixture
def issuer(tmp_path):
    return issuer_in(tmp_path, "gatecell-test")


@pytest.fixture
def running():
    return {"c1"}


@pytest.fixture
def server(issuer, running):
    def is_running(call):
        return call in running

    def introspect(visit):
        [token] = parse_qs(visit.seen.body.decode())["token"]
        visit.answer(json.dumps(issuer.introspect(token, is_running)).encode())

    with Mock() as mock:
        mock.routes["/v1/introspect"] = introspect
        mock.routes["/.well-known/jwks.json"] = lambda v: v.answer(
            json.dumps(issuer.jwks()).encode()
        )
        yield mock


@pytest.fixture(params=[True, False], ids=["introspection", "jwks"])
def verifier(request, server):
    with Verifier(f"http://127.0.0.1:{server.port}", "orders", introspect=request.param) as made:
        yield made


def mint(issuer, audience="orders", life=60):
    return issuer.mint("agent", None, "c1", "user-7", audience, ["read"], time.time() + life)


def test_a_good_token_gives_its_claims(verifier, issuer):
    claims = verifier.verify(f"Bearer {mint(issuer)}", ["read"])
    assert (claims.caller, claims.call, claims.run) == ("agent", "c1", None)
    assert (claims.subject, claims.scopes) == ("user-7", {"read"})


def test_other_tokens_are_rejected(verifier, issuer, tmp_path):
    foreign = mint(issuer_in(tmp_path / "elsewhere", "gatecell-test"))
    wrong = (mint(issuer, "billing"), mint(issuer, life=-5), f"Basic {mint(issuer)}", foreign)
    for token in (None, "", "Bearer ", "a.b.c", "é", *wrong):
        with pytest.raises(Rejected) as caught:
            verifier.verify(token)
        assert caught.value.status == 401
    with pytest.raises(MissingScope, match="write"):
        verifier.verify(mint(issuer), ["read", "write"])


def test_by_default_a_token_dies_with_its_call(server, issuer, running):
    token = mint(issuer)
    with Verifier(f"http://127.0.0.1:{server.port}", "orders") as verifier:
        verifier.verify(token)
        running.clear()
        with pytest.raises(Rejected, match="call has ended"):
            verifier.verify(token)


@pytest.mark.parametrize(
    "route",
    [
        lambda visit: visit.answer(b'{"active": true}', 500),
        lambda visit: visit.answer(b"<html>"),
        lambda visit: visit.answer(b"[]"),
        lambda visit: visit.raw(b""),
    ],
)
def test_it_fails_closed(verifier, server, issuer, route):
    server.routes, server.fallback = {}, route
    with pytest.raises(CannotVerify):
        verifier.verify(mint(issuer))


def test_cached_keys_still_serve_after_a_rotation(server, issuer):
    with Verifier(f"http://127.0.0.1:{server.port}", "orders", introspect=False) as verifier:
        for _ in range(3):
            assert verifier.verify(mint(issuer)).call == "c1"
            issuer.rotate()
    assert len(server.seen) == 1
