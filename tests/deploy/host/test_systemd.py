"""deploy/host/gatecell.service, under a real systemd in a container with cgroups of its own."""

import json
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pytest

from gatecell import Client
from tests.deploy.operating import DEPLOY, attempt, await_answer, check_that_work_outlives, run
from tests.harness import ASK, config, eventually

pytestmark = pytest.mark.timeout(900)

UNIT = "/etc/systemd/system/gatecell.service"
SOCKET = Path("/var/run/docker.sock")

# The server's image has the user and /opt/gatecell as an operator would make them. The targets are
# emptied, so that nothing starts but what the test asks for.
RECIPE = """
FROM {image}
USER root
RUN apt-get update && apt-get install --yes --no-install-recommends systemd
RUN groupadd --non-unique --gid {group} docker && rm -r /lib/systemd/system/*.target.wants
RUN cd /etc/systemd/system && rm -r *.target.wants && echo [Unit] | tee sysinit.target basic.target
"""
BOOT = """
umount --recursive /sys/fs/cgroup && mount -t cgroup2 none /sys/fs/cgroup &&
exec /lib/systemd/systemd --unit=basic.target
"""


class Host:
    def __init__(self, folder: Path) -> None:
        self.folder, self.name = folder, f"gatecell-systemd-{os.urandom(4).hex()}"
        for part in ("etc", "lib"):
            (folder / part).mkdir()
        (folder / "etc/secrets.env").write_text("TICKETS_TOKEN=a-secret-of-the-test\n")
        (folder / "etc/secrets.env").chmod(0o600)
        self.configure({"ask": ASK})

    def configure(self, tools: dict) -> None:
        server = {"listen": "unix:/var/lib/gatecell/grpc"}
        settings = config(tools, server=server, secrets={"tickets": {"env": "TICKETS_TOKEN"}})
        (self.folder / "etc/gatecell.yaml").write_text(json.dumps(settings))

    def boot(self) -> None:
        mounts = {
            SOCKET: "/run/docker.sock",
            DEPLOY / "host/gatecell.service": f"{UNIT}:ro",
            self.folder / "etc": "/etc/gatecell",
            self.folder / "lib": "/var/lib/gatecell",
        }
        options = [
            *(f"--volume={source}:{target}" for source, target in mounts.items()),
            *("--network=none", "--cgroupns=private", "--tmpfs=/run", "--env=container=docker"),
            # The unit's sandbox is made of mounts.
            *("--cap-add=SYS_ADMIN", "--security-opt=apparmor=unconfined"),
        ]
        run(
            "docker",
            "run",
            "-d",
            "--name",
            self.name,
            *options,
            "--entrypoint=sh",
            self.name,
            "-c",
            BOOT,
        )
        eventually(lambda: self.attempt("systemctl", "is-active", "basic.target").returncode == 0)

    def run(self, *words: object) -> str:
        return run("docker", "exec", self.name, *words)

    def attempt(self, *words: object):
        return attempt("docker", "exec", self.name, *words)

    def show(self, name: str) -> str:
        return self.run("systemctl", "show", "--value", "--property", name, "gatecell").strip()

    def client(self, name: str, role: str) -> Client:
        words = ["gatecell", "keys", "create", name, "--role", role]
        key = self.run("runuser", "-u", "gatecell", "--", *words)
        return Client(f"unix:{self.folder}/lib/grpc", api_key=key)


@pytest.fixture(scope="module")
def host(image: str) -> Iterator[Host]:
    # Not under pytest's folder, whose path is too long for a Unix socket.
    with tempfile.TemporaryDirectory(prefix="gc-") as folder:
        host = Host(Path(folder))
        recipe = RECIPE.format(image=image, group=SOCKET.stat().st_gid)
        run("docker", "build", "--network=host", "--force-rm", "-t", host.name, "-", input=recipe)
        try:
            host.boot()
            host.run("systemctl", "start", "systemd-journald", "gatecell")
            eventually((host.folder / "lib/grpc").exists, 120)
            with host.client("agent", "caller") as agent, host.client("root", "admin") as admin:
                host.agent, host.admin = agent, admin
                await_answer(agent, admin)
                yield host
        finally:
            print(host.attempt("journalctl", "--lines=30").stdout)
            host.attempt("systemctl", "stop", "gatecell")
            run("docker", "rm", "--force", host.name)
            run("docker", "rmi", host.name)


def test_systemd_finds_no_fault_and_little_exposure(host: Host):
    checked = host.attempt("systemd-analyze", "verify", UNIT)
    assert (checked.returncode, checked.stdout, checked.stderr) == (0, "", "")
    host.run("systemd-analyze", "security", "--offline=true", "--threshold=20", UNIT)


def test_the_server_runs_confined(host: Host):
    status = host.run("cat", f"/proc/{host.show('MainPID')}/status")
    assert "Uid:\t7411\t7411" in status
    assert "CapBnd:\t0000000000000000" in status
    mounts = host.run("cat", f"/proc/{host.show('MainPID')}/mounts")
    assert " / overlay ro," in mounts


def test_reload_takes_a_good_config_and_fails_on_a_bad_one(host: Host):
    host.configure({"ask": {"tier": "unheard-of"}})
    assert host.attempt("systemctl", "reload", "gatecell").returncode != 0
    assert host.show("ActiveState") == "active"

    host.configure({"ask": ASK, "added": ASK})
    host.run("systemctl", "reload", "gatecell")
    eventually(lambda: "added" in [tool.name for tool in host.agent.list_tools()])


def test_a_restart_keeps_files_and_pending_approvals(host: Host):
    def restart() -> None:
        host.run("systemctl", "stop", "gatecell")
        assert host.show("Result") == "success"
        host.run("systemctl", "start", "gatecell")

    check_that_work_outlives(restart, host.agent, host.admin)


def test_a_killed_server_comes_back(host: Host):
    def kill() -> None:
        host.run("systemctl", "kill", "--signal=KILL", "gatecell")
        eventually(lambda: host.show("NRestarts") == "1")

    check_that_work_outlives(kill, host.agent, host.admin)
