import pytest

from gatecell.config.base import Mistake
from gatecell.config.secrets import Secret
from gatecell.credentials.secrets import SecretUnavailable, Vault

CLIENT = {"token_url": "https://id.test/token", "client_id": "a", "client_secret": {"env": "KEY"}}


def vault(**secret):
    return Vault({"api": Secret.model_validate(secret)}, post=None)


@pytest.mark.parametrize(
    ("secret", "value", "place", "words"),
    [
        ({"env": "KEY"}, "", ("env",), "KEY is not set"),
        ({"env": "KEY"}, "tiny", ("env",), "fewer than 8"),
        ({"env": "KEY"}, "first-line\r\nX-Second: line", ("env",), "one line"),
        ({"file": "absent/key"}, "", ("file",), "No such file"),
        ({"oauth2": CLIENT}, "", ("oauth2", "client_secret", "env"), "KEY is not set"),
    ],
)
def test_an_unusable_secret_is_a_mistake_at_load(monkeypatch, secret, value, place, words):
    monkeypatch.setenv("KEY", value)
    with pytest.raises(Mistake, match=words) as caught:
        vault(**secret)
    assert caught.value.place == ("secrets", "api", *place)
    assert not value or value not in str(caught.value)


async def test_a_replaced_file_is_used_at_once_and_the_old_value_is_still_scrubbed(tmp_path):
    path = tmp_path / "key"
    path.write_text("first-value\n")
    secrets = vault(file=path)
    path.write_text("second/value\n")
    credential = await secrets.credential("api", ())
    assert (credential.header, credential.value) == (b"Authorization", b"Bearer second/value")
    assert "second" not in repr(credential)
    assert secrets.spellings(["api"]) == {
        b"first-value",
        b"second/value",
        b"second%2Fvalue",
        rb"second\/value",
    }
    path.unlink()
    with pytest.raises(SecretUnavailable):
        await secrets.credential("api", ())
