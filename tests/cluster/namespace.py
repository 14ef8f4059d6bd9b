"""A namespace that is set up as an operator would, with the least rights that the docs name."""

import fcntl
import json
import os
import secrets
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import pytest

from gatecell.cells.kubernetes import names
from gatecell.config.kubernetes import Kubernetes
from gatecell.config.profiles import Profile
from gatecell.errors import GatecellError
from tests.cells.harness import PYTHON, running
from tests.harness import eventually, gatecell

FOLDER = Path(os.environ.get("GATECELL_CLUSTER", "/nonexistent"))
ON_A_CLUSTER = os.environ.get("KUBECONFIG") == str(FOLDER / "kubeconfig")
_SCRIPT = Path(__file__).parents[2] / "scripts/cluster"
_RULES = [
    ("", "pods", ["create", "list", "watch", "delete", "deletecollection"]),
    ("", "pods/exec", ["get", "create"]),
    ("", "pods/log", ["get"]),
    ("networking.k8s.io", "networkpolicies", ["list"]),
]


def _run(*argv: object, **options) -> str:
    done = subprocess.run([*map(str, argv)], capture_output=True, text=True, timeout=170, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def cluster(*words: object) -> str:
    return _run(_SCRIPT, *words)


def load(profile: dict) -> None:
    """Brings a profile's image and seccomp file to the node, by the commands that operators use."""
    with tempfile.TemporaryDirectory() as folder, open(FOLDER / "loading", "w") as turn:
        fcntl.flock(turn, fcntl.LOCK_EX)  # Two exports at once would remove each other's tag.
        config, archive = Path(folder, "gatecell.yaml"), Path(folder, "images.tar")
        config.write_text(json.dumps({"kubernetes": {}, "profiles": {"p": profile}}))
        commands = [("seccomp", FOLDER / "lib/kubelet/seccomp/gatecell")]
        loaded = cluster("node", "ctr", "--namespace", "k8s.io", "images", "list", "--quiet")
        if missing := names.image(Kubernetes(), Profile(**profile)) not in loaded:
            commands.append(("export", "--output", archive))
        for command in commands:
            done = gatecell("images", *command, "--config", config)
            assert done.returncode == 0, done.stderr
        if missing:
            cluster("load", archive)


@cache
def load_python() -> None:
    load({"image": PYTHON.image})


class Namespace:
    def __init__(self, kubeconfig: Path) -> None:
        self.name = f"test-{secrets.token_hex(4)}"
        with socket.create_server(("", 0)) as free:
            self.port = free.getsockname()[1]
        self.section = {
            "namespace": self.name,
            "kubeconfig": str(kubeconfig),
            "probe_port": self.port,
        }
        self.settings = Kubernetes(**self.section)

    def kubectl(self, *words: object, **options) -> str:
        return _run("kubectl", "--namespace", self.name, *words, **options)

    def apply(self, version: str, kind: str, name: str, **body: object) -> None:
        made = {"apiVersion": version, "kind": kind, "metadata": {"name": name}, **body}
        self.kubectl("apply", "--filename", "-", input=json.dumps(made))

    def policy(self, name: str, labels: dict | None = None, **rules: list) -> None:
        ways = [way.title() for way in rules]
        spec = {"podSelector": {"matchLabels": labels or {}}, "policyTypes": ways, **rules}
        self.apply("networking.k8s.io/v1", "NetworkPolicy", name, spec=spec)

    def enforce(self, on: bool) -> None:
        label = "unenforced-" if on else "unenforced=yes"
        self.kubectl("label", "--overwrite", "namespace", self.name, label)
        cluster("enforce", "on")

    def pods(self, *selection: str) -> dict[str, dict]:
        found = json.loads(self.kubectl("get", "pods", "--output", "json", *selection))["items"]
        return {pod["metadata"]["name"]: pod for pod in found}

    def cells(self, *selection: str) -> dict[str, dict]:
        """The pods that can run a tool."""
        found = self.pods(*selection).items()
        return {name: pod for name, pod in found if "activeDeadlineSeconds" in pod["spec"]}

    async def refusal(self, profile: Profile = PYTHON, **settings: object) -> str:
        """Why a pool does not start here. It must leave nothing behind."""
        with pytest.raises(GatecellError) as refused:
            async with running(profile, cluster=Kubernetes(**self.section | settings)):
                pass
        assert self.pods() == {}
        return str(refused.value)

    def has(self, cell: str) -> bool:
        return cell.partition(".")[0] in self.pods()

    def _furnish(self) -> None:
        self.kubectl(
            "label", "namespace", self.name, "pod-security.kubernetes.io/enforce=restricted"
        )
        self.policy("deny-all", ingress=[], egress=[])
        ports = [{"port": self.port, "protocol": protocol} for protocol in ("TCP", "UDP")]
        self.policy("control", {"gatecell.role": "control"}, egress=[{"ports": ports}])
        rules = [{"apiGroups": [g], "resources": [r], "verbs": verbs} for g, r, verbs in _RULES]
        self.apply("rbac.authorization.k8s.io/v1", "Role", "server", rules=rules)
        self.kubectl("create", "serviceaccount", "server")
        account = f"--serviceaccount={self.name}:server"
        self.kubectl("create", "rolebinding", "server", "--role=server", account)
        access = json.loads(self.kubectl("config", "view", "--flatten", "--minify", "-o", "json"))
        access["users"][0]["user"] = {"token": self.kubectl("create", "token", "server").strip()}
        self.settings.kubeconfig.write_text(json.dumps(access))
        eventually(lambda: "default" in self.kubectl("get", "serviceaccounts"))


@contextmanager
def new_namespace() -> Iterator[Namespace]:
    load_python()
    with tempfile.TemporaryDirectory() as folder:
        made = Namespace(Path(folder, "kubeconfig"))
        made.kubectl("create", "namespace", made.name)
        try:
            made._furnish()
            yield made
        finally:
            made.kubectl("delete", "namespace", made.name, "--wait=false")
