"""deploy/host/compose.yaml, brought up on the Docker engine."""

import json
import os
import shutil
import socket
from collections.abc import Iterator
from pathlib import Path

import pytest

from gatecell import Client
from tests.deploy.operating import DEPLOY, ROOT, await_answer, check_that_work_outlives, run
from tests.harness import ASK, config, eventually

pytestmark = pytest.mark.timeout(900)


class Project:
    def __init__(self, folder: Path, image: str) -> None:
        self.folder = folder
        self._env = os.environ | {
            "COMPOSE_PROJECT_NAME": f"gatecell-test-{os.urandom(4).hex()}",
            "GATECELL_IMAGE": image,
            "DOCKER_GID": str(Path("/var/run/docker.sock").stat().st_gid),
        }
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.address = f"127.0.0.1:{probe.getsockname()[1]}"
        shutil.copy(DEPLOY / "host/compose.yaml", folder)
        (folder / "config").mkdir()
        (folder / "secrets.env").write_text("TICKETS_TOKEN=a-secret-of-the-test\n")
        self.configure({"ask": ASK})

    def configure(self, tools: dict) -> None:
        secrets = {"tickets": {"env": "TICKETS_TOKEN"}}
        settings = config(tools, server={"listen": self.address}, secrets=secrets)
        (self.folder / "config/gatecell.yaml").write_text(json.dumps(settings))

    def compose(self, *words: str) -> str:
        program = ROOT / ".tools/compose/bin/docker-compose"
        return run(program, *words, cwd=self.folder, env=self._env)

    def client(self, name: str, role: str) -> Client:
        key = self.compose("exec", "server", "gatecell", "keys", "create", name, "--role", role)
        return Client(self.address, api_key=key)


@pytest.fixture(scope="module")
def project(image: str, tmp_path_factory: pytest.TempPathFactory) -> Iterator[Project]:
    project = Project(tmp_path_factory.mktemp("compose"), image)
    try:
        project.compose("up", "--wait", "--wait-timeout=180")
        with project.client("agent", "caller") as agent, project.client("root", "admin") as admin:
            project.agent, project.admin = agent, admin
            await_answer(agent, admin)
            yield project
    finally:
        print(project.compose("logs", "--tail=30"))
        project.compose("down", "--volumes")


def test_the_server_is_not_root_and_cannot_write_to_its_image(project: Project):
    seen = project.compose("exec", "server", "cat", "/proc/1/status", "/proc/1/mounts")
    assert "Uid:\t7411\t7411" in seen
    assert "CapBnd:\t0000000000000000" in seen
    assert " / overlay ro," in seen


def test_the_image_has_every_extra(project: Project):
    libraries = "aiohttp, greenlet, obstore, psycopg, opentelemetry.exporter.otlp.proto.grpc"
    said = project.compose("exec", "server", "python", "-c", f"import {libraries}; print('all')")
    assert said == "all\n"


def test_a_cell_sees_neither_the_socket_nor_the_secrets(project: Project):
    command = (
        "ls /var/run/docker.sock /var/lib/gatecell /etc/gatecell; env | grep TICKETS; echo end"
    )
    assert project.agent.execute("run_shell", {"command": command}).stdout == "end\n"


def test_sighup_reloads_the_config(project: Project):
    project.configure({"ask": ASK, "added": ASK})
    project.compose("exec", "server", "sh", "-c", "kill -HUP 1")
    eventually(lambda: "added" in [tool.name for tool in project.agent.list_tools()])


def test_a_new_container_keeps_files_and_pending_approvals(project: Project):
    def recreate() -> None:
        project.compose("down")
        project.compose("up", "--detach")

    check_that_work_outlives(recreate, project.agent, project.admin)
