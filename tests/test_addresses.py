import pytest

from gatecell.addresses import DEFAULT_ADDRESS, Address


@pytest.mark.parametrize(
    ("text", "local"),
    [
        (DEFAULT_ADDRESS, True),
        ("localhost:0", True),
        ("127.8.9.10:7411", True),
        ("[::1]:7411", True),
        ("unix:/run/gatecell.sock", True),
        ("0.0.0.0:7411", False),
        ("[::]:7411", False),
        ("192.0.2.1:7411", False),
        ("localhost.example.com:7411", False),
        ("127.0.0.1.example.com:7411", False),
    ],
)
def test_an_address_keeps_its_spelling_and_knows_whether_it_is_local(text, local):
    address = Address.parse(text)
    assert (str(address), address.is_local) == (text, local)


def test_a_socket_may_be_written_as_a_url():
    assert Address.parse("unix:///run/gatecell.sock") == Address("/run/gatecell.sock", None)


@pytest.mark.parametrize(
    "text", ["", 7411, ":7411", "localhost", "localhost:99999", "::1:7411", "unix:", "host:1/path"]
)
def test_anything_else_is_refused_with_an_example(text):
    with pytest.raises(ValueError, match="write it like"):
        Address.parse(text)
