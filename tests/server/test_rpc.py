"""Where the server listens, and how that is protected."""

import json
import socket
from contextlib import ExitStack

import pytest
import trustme

from gatecell import AsyncClient, Client, Tls
from gatecell.errors import Disconnected
from tests.harness import ECHO, Server, config, gatecell


def issue(authority, name, folder):
    """The PEM files of the authority and of a new certificate for `name`."""
    folder.mkdir()
    files = Tls(*(str(folder / file) for file in Tls._fields))
    leaf = authority.issue_cert(name)
    parts = (authority.cert_pem, leaf.cert_chain_pems[0], leaf.private_key_pem)
    for part, file in zip(parts, files, strict=True):
        part.write_to_path(file)
    return files


@pytest.mark.parametrize("mutual", [False, True], ids=["tls", "mutual"])
async def test_tls_lets_in_only_clients_that_fit(tmp_path, mutual):
    authority = trustme.CA()
    ours = issue(authority, "127.0.0.1", tmp_path / "server")
    friend = issue(authority, "agent.example.com", tmp_path / "friend")
    stranger = issue(trustme.CA(), "agent.example.com", tmp_path / "stranger")
    tls = {"cert": ours.cert, "key": ours.key} | ({"client_ca": ours.ca} if mutual else {})

    def gets_in(tls):
        with Client(server.address, api_key=key, tls=tls) as client:
            try:
                return bool(client.list_tools())
            except Disconnected:
                return False

    with Server(config({"echo": ECHO}, server={"tls": tls}), listen="127.0.0.1:0") as server:
        key = server.agent.api_key
        async with AsyncClient(server.address, api_key=key, tls=friend) as client:
            assert (await client.execute("echo")).ok
        assert not gets_in(None)
        assert not gets_in(Tls(stranger.ca))
        assert gets_in(Tls(ours.ca)) is not mutual
        assert gets_in(stranger._replace(ca=ours.ca)) is not mutual


def refusal(folder, *words, **sections):
    file = folder / "gatecell.yaml"
    file.write_text(json.dumps(config(**sections), indent=1))
    done = gatecell("serve", "--config", file, "--state", folder / "state", *words, timeout=150)
    assert done.returncode != 0
    assert "Traceback" not in done.stderr
    return " ".join(done.stderr.split())


def test_a_key_that_does_not_match_its_certificate_is_named(tmp_path):
    one, other = (issue(trustme.CA(), "127.0.0.1", tmp_path / name) for name in "ab")
    tls = {"cert": one.cert, "key": other.key}
    assert "server.tls" in refusal(tmp_path, "--listen", "127.0.0.1:0", server={"tls": tls})


@pytest.mark.parametrize("kind", ["port", "socket"])
def test_an_address_in_use_is_left_to_its_owner(tmp_path, kind):
    with ExitStack() as stack:
        if kind == "port":
            owner = stack.enter_context(socket.create_server(("127.0.0.1", 0), reuse_port=True))
            address = "{}:{}".format(*owner.getsockname())
        else:
            path = str(tmp_path / "s")
            stack.enter_context(socket.create_server(path, family=socket.AF_UNIX))
            address = f"unix:{path}"
        assert "in use" in refusal(tmp_path, "--listen", address)
