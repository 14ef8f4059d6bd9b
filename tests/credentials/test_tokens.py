import stat
import time

import jwt
import pytest

from gatecell.credentials.key_files import KeysUnusable
from gatecell.credentials.tokens import JWKS_MAX_AGE, InvalidToken
from gatecell.store.database import Store
from gatecell.units import DAY
from tests.credentials.issuers import issuer_in
from tests.harness import gatecell


class Clock:
    now = 1_800_000_000.0

    def __call__(self):
        return self.now


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def issuer(tmp_path, clock):
    return issuer_in(tmp_path, "gatecell-test", clock)


def mint(issuer, expires_at=Clock.now + 30):
    return issuer.mint("agent", "r1", "c1", "user-7", "orders", ["read", "row:1"], expires_at)


def key_of(token):
    return jwt.get_unverified_header(token)["kid"]


def published(issuer):
    return {key["kid"] for key in issuer.jwks()["keys"]}


def test_a_token_names_its_call_and_any_jwt_library_can_check_it(tmp_path):
    issuer = issuer_in(tmp_path, "gatecell-test")
    token = mint(issuer, time.time() + 30)
    key = jwt.PyJWKSet.from_dict(issuer.jwks())[key_of(token)]
    claims = jwt.decode(token, key, ["EdDSA"], audience="orders", issuer="gatecell-test")
    assert claims == issuer.verify(token)
    named = [claims[name] for name in ("caller", "run", "call", "sub", "scope")]
    assert named == ["agent", "r1", "c1", "user-7", "read row:1"]
    assert not any("d" in key for key in issuer.jwks()["keys"])


def test_a_token_expires_with_the_deadline(issuer, clock):
    token = mint(issuer, clock.now + 29.5)
    clock.now += 29.5
    issuer.verify(token)
    clock.now += 0.5
    with pytest.raises(InvalidToken, match="expired"):
        issuer.verify(token)


def test_only_our_own_unaltered_tokens_pass(issuer, tmp_path):
    token = mint(issuer)
    head, _, signature = token.split(".")
    claims, header = issuer.verify(token), {"kid": key_of(token)}
    other_body = mint(issuer, Clock.now + DAY).split(".")[1]
    for bad in (
        "",
        "a.b.c",
        "\ud800",
        f"{head}.{other_body}.{signature}",
        jwt.encode(claims, None, "none", header),
        jwt.encode(
            claims, jwt.PyJWK({"kty": "oct", "k": issuer.jwks()["keys"][0]["x"]}), "HS256", header
        ),
        mint(issuer_in(tmp_path / "elsewhere", "gatecell-test")),
        mint(issuer_in(tmp_path, "another-name")),
    ):
        with pytest.raises(InvalidToken):
            issuer.verify(bad)


def test_a_token_is_active_only_while_its_call_runs(issuer):
    running = {"c1"}

    def is_running(call):
        return call in running

    token = mint(issuer)
    answer = issuer.introspect(token, is_running)
    assert (answer["active"], answer["client_id"], answer["aud"]) == (True, "agent", "orders")
    assert issuer.introspect("nonsense", is_running) == {"active": False}
    running.clear()
    assert issuer.introspect(token, is_running) == {"active": False}


def test_rotation_by_another_process_is_picked_up_with_no_gap(tmp_path):
    issuer = issuer_in(tmp_path, "gatecell-test")
    cached, before = published(issuer), mint(issuer, time.time() + 300)
    Store(tmp_path).close()
    assert gatecell("keys", "rotate-signing", "--state", tmp_path).returncode == 0
    after = mint(issuer, time.time() + 300)
    assert {key_of(before), key_of(after)} == cached
    assert issuer.verify(before)["call"] == issuer.verify(after)["call"] == "c1"


def test_a_key_does_not_sign_before_every_cache_has_it(issuer, clock):
    cached = published(issuer)
    assert issuer.rotate() == clock.now
    assert issuer.rotate() == issuer.rotate() == clock.now + JWKS_MAX_AGE
    assert key_of(mint(issuer)) in cached
    clock.now += JWKS_MAX_AGE
    assert key_of(mint(issuer, clock.now + 30)) not in cached


def test_an_old_key_stays_until_its_last_token_has_expired(issuer, clock, tmp_path):
    long_lived = mint(issuer, clock.now + 3 * DAY)
    issuer.rotate()
    clock.now += 3 * DAY - 1
    issuer.rotate()
    assert issuer.verify(long_lived)
    clock.now += DAY
    assert key_of(long_lived) not in published(issuer)
    mint(issuer, clock.now + 30)
    assert key_of(long_lived) not in (tmp_path / "tokens/keys.json").read_text()


def test_the_key_file_is_private_and_damage_is_named_without_quoting_it(issuer, tmp_path):
    path = tmp_path / "tokens/keys.json"
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    path.write_text(path.read_text()[:-9])
    with pytest.raises(KeysUnusable, match="damaged") as caught:
        issuer_in(tmp_path, "gatecell-test")
    assert "seed" not in str(caught.value)
