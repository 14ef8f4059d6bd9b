"""The commands that need no server."""

import json
import socket
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest

from gatecell.cli.commands import COMMANDS
from tests.credentials.issuers import issuer_in
from tests.harness import config, gatecell


@pytest.fixture
def here(tmp_path):
    return partial(gatecell, cwd=tmp_path, env={"GATECELL_LISTEN": "127.0.0.1:0"})


def test_help_lists_every_command_and_a_slip_gets_a_suggestion(here):
    assert set(COMMANDS) <= set(here("--help").stdout.split())
    assert "'serve'" in here("srve").stderr


@pytest.mark.parametrize(
    ("words", "unwanted"),
    [
        (["--help"], {"grpc", "rich", "pydantic", "asyncio"}),
        (["call", "tool"], {"rich", "sqlalchemy", "docker", "structlog"}),
    ],
)
def test_quick_commands_load_nothing_slow(words, unwanted, tmp_path):
    env = {"GATECELL_API_KEY": "k", "GATECELL_ADDRESS": f"unix:{tmp_path}/none"}
    done = gatecell(*words, env=env | {"PYTHONPROFILEIMPORTTIME": "1"})
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in loaded
    assert not loaded & unwanted


def test_init_writes_a_setup_that_passes_its_own_next_steps(here):
    assert "gatecell serve" in (said := here("init").stdout)
    assert here("doctor").returncode == 0
    assert here(*said.splitlines()[-1].split()[1:]).returncode == 0


@pytest.mark.parametrize("name", ["gatecell.yaml", "gatecell.tests.yaml"])
def test_init_overwrites_nothing(here, tmp_path, name):
    (tmp_path / name).write_text("mine")
    assert here("init").returncode == 1
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {name: "mine"}


def test_doctor_names_every_fault_at_once(tmp_path):
    file = tmp_path / "gatecell.yaml"
    file.write_text(json.dumps(config(secrets={"token": {"env": "NOT_SET_ANYWHERE"}})))
    with socket.create_server(("127.0.0.1", 0)) as taken:
        listen = f"127.0.0.1:{taken.getsockname()[1]}"
        env = {"DOCKER_HOST": f"unix://{tmp_path}/none"}
        done = gatecell("doctor", "--state", file, "--listen", listen, cwd=tmp_path, env=env)
    failed = [line.split()[1] for line in done.stdout.splitlines() if line.startswith("FAIL")]
    assert (done.returncode, failed) == (1, ["secret", "engine", "state", "port"])


def test_doctor_checks_the_engine_even_without_a_config(here):
    done = here("doctor")
    assert done.returncode == 1
    assert "gatecell init" in done.stdout
    assert "can enforce a pids limit" in done.stdout


def test_a_key_is_printed_alone_and_never_listed(here):
    key = here("keys", "create", "ann", "--role", "approver", "--expires", "30d").stdout
    assert key.startswith("gck_")
    assert len(key.split()) == 1
    listed = here("keys", "list", "--json").stdout
    [row] = json.loads(listed)
    assert key[4:16] not in listed
    assert (row["name"], row["status"]) == ("ann", "active")
    assert row["expires"] > row["created"]
    here("keys", "revoke", row["id"])
    assert "revoked" in here("keys", "list").stdout


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["create", "a b", "--role", "caller"], "not a valid name"),
        (["create", "a", "--role", "caller", "--expires", "soon"], "not a duration"),
        (["create", "a", "--role", "caller", "--expires", "0"], "above zero"),
        (["rotate-signing"], "holds no gatecell store"),
    ],
)
def test_a_bad_key_command_leaves_nothing_behind(here, tmp_path, words, said):
    done = here("keys", *words)
    assert done.returncode != 0
    assert said in done.stderr
    assert not list(tmp_path.iterdir())


def test_rotation_changes_the_key_that_signs(here, tmp_path):
    here("keys", "create", "a", "--role", "caller")
    issuer = issuer_in(tmp_path / ".gatecell", "test")
    mint = partial(issuer.mint, "a", None, "call", None, "service", (), 2**33)
    before = mint()
    assert here("keys", "rotate-signing").returncode == 0
    assert mint().split(".")[0] != before.split(".")[0]
    assert issuer.verify(before)["caller"] == "a"


def test_images_are_built_and_listed(here):
    assert here("images", "build", "python").returncode == 0
    rows = [line.split()[:2] for line in here("images", "list").stdout.splitlines()]
    assert ["gatecell/python", "ready"] in rows


def test_the_demo_shows_its_four_outcomes():
    demo = Path(__file__).parents[2] / "examples/demo.py"
    shown = subprocess.run([sys.executable, demo], capture_output=True, text=True, check=True)
    outcomes = [line.split()[1] for line in shown.stdout.splitlines() if " outcome " in line]
    assert outcomes == ["ok", "blocked", "invalid", "limit_exceeded"]
