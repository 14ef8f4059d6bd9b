"""What an operator does before there is a cluster to talk to."""

import json
import socket
import ssl
import tarfile
from datetime import UTC, datetime, timedelta

import pytest

from gatecell.cells import seccomp
from gatecell.cells.kubernetes import access, names
from gatecell.cells.kubernetes.backend import Cluster
from gatecell.config.kubernetes import Kubernetes
from gatecell.errors import GatecellError, Unavailable
from tests.cells.harness import PYTHON
from tests.harness import gatecell


def kubeconfig(folder, user=(("tokenFile", "token"),), **cluster):
    document = {
        "current-context": "a",
        "contexts": [{"name": "a", "context": {"cluster": "b", "user": "c"}}],
        "clusters": [{"name": "b", "cluster": cluster}],
        "users": [{"name": "c", "user": user and dict(user)}],
    }
    (folder / "kubeconfig").write_text(json.dumps(document))
    (folder / "token").write_text("first\n")
    return Kubernetes(kubeconfig=folder / "kubeconfig")


def test_seccomp_writes_the_file_that_pods_name(tmp_path):
    assert gatecell("images", "seccomp", tmp_path / "gatecell").returncode == 0
    assert (tmp_path / names.seccomp_profile(seccomp.ours())).read_text() == seccomp.ours()


def test_export_writes_an_archive_under_the_name_that_pods_use(tmp_path):
    file, archive = tmp_path / "gatecell.yaml", tmp_path / "images.tar"
    file.write_text(json.dumps({"kubernetes": {}, "profiles": {"p": {"image": PYTHON.image}}}))
    assert "Set kubernetes.registry" in gatecell("images", "export", "--config", file).stderr
    done = gatecell("images", "export", "--config", file, "--output", archive)
    with tarfile.open(archive) as opened:
        (image,) = json.load(opened.extractfile("manifest.json"))
    archive.unlink()
    assert image["RepoTags"] == done.stdout.split() == [names.image(Kubernetes(), PYTHON)]


async def test_a_rotated_token_is_read_again(tmp_path):
    found = access.find(kubeconfig(tmp_path, server="https://cluster.example.com"))
    first = await found.token()
    (tmp_path / "token").write_text("second")
    assert (first, await found.token()) == ("first", "second")


@pytest.mark.parametrize(("life", "then"), [(4, "second"), (3600, "first")])
async def test_a_plugins_token_is_kept_but_not_past_its_end(tmp_path, life, then):
    plugin = {"apiVersion": "v1", "command": "cat", "args": [str(tmp_path / "answer")]}
    found = access.find(kubeconfig(tmp_path, {"exec": plugin}, server="https://example.com"))
    end = f"{datetime.now(UTC) + timedelta(seconds=life):%Y-%m-%dT%H:%M:%SZ}"
    given = []
    for token in ("first", "second"):
        status = {"token": token, "expirationTimestamp": end}
        (tmp_path / "answer").write_text(json.dumps({"status": status}))
        given.append(await found.token())
    assert given == ["first", then]


def test_an_authority_needs_no_key_identifier_but_the_server_is_checked(tmp_path, monkeypatch):
    newer_pythons = ssl.create_default_context()
    newer_pythons.verify_flags |= ssl.VERIFY_X509_STRICT
    monkeypatch.setattr(ssl, "create_default_context", lambda **_: newer_pythons)
    tls = access.find(kubeconfig(tmp_path, server="https://example.com")).tls
    assert ssl.VERIFY_X509_STRICT not in tls.verify_flags
    assert (tls.verify_mode, tls.check_hostname) == (ssl.CERT_REQUIRED, True)


def test_a_kubeconfig_whose_user_is_a_list_is_named(tmp_path):
    with pytest.raises(GatecellError, match="gives no way into a cluster"):
        access.find(kubeconfig(tmp_path, [], server="https://example.com"))


@pytest.mark.parametrize(
    "cluster",
    [
        {"server": "http://cluster.example.com"},
        {"server": "https://cluster.example.com", "insecure-skip-tls-verify": True},
    ],
)
def test_an_api_server_that_is_not_checked_is_refused(tmp_path, cluster):
    with pytest.raises(GatecellError, match="does not check who answers"):
        access.find(kubeconfig(tmp_path, **cluster))


@pytest.mark.parametrize("text", ["", "token: [CANARY", "users: CANARY", "- CANARY"])
def test_a_broken_kubeconfig_is_named_and_not_quoted(tmp_path, text):
    (tmp_path / "file").write_text(text)
    with pytest.raises(GatecellError, match="file gives no way into a cluster") as refused:
        access.find(Kubernetes(kubeconfig=tmp_path / "file"))
    assert "CANARY" not in str(refused.value)


async def test_a_cluster_that_does_not_answer_is_unavailable(tmp_path):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        settings = kubeconfig(tmp_path, server=f"https://127.0.0.1:{deaf.getsockname()[1]}")
        backend = Cluster(settings.model_copy(update={"probe_port": 0}), "test")
        with pytest.raises(Unavailable, match="could not list network policies"):
            await backend.connect()
        await backend.close()
