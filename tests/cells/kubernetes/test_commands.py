"""What an operator does before there is a cluster to talk to."""

import json
import socket
import tarfile

import pytest

from gatecell.cells import seccomp
from gatecell.cells.kubernetes import access, names
from gatecell.cells.kubernetes.backend import Cluster
from gatecell.config.kubernetes import Kubernetes
from gatecell.errors import GatecellError, Unavailable
from tests.cells.harness import PYTHON
from tests.harness import gatecell


def kubeconfig(folder, **cluster):
    document = {
        "current-context": "a",
        "contexts": [{"name": "a", "context": {"cluster": "b", "user": "c"}}],
        "clusters": [{"name": "b", "cluster": cluster}],
        "users": [{"name": "c", "user": {"tokenFile": "token"}}],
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
