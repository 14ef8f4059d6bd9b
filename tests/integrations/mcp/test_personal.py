"""With nothing set up: no key, no server and at first no config."""

import asyncio
import json
import os
import re
import signal
import stat
import tempfile
from contextlib import suppress
from pathlib import Path

import httpx
import mcp_types as types
import pytest
from mcp.shared.exceptions import MCPError

from gatecell.cli import mcp
from gatecell.client import personal
from gatecell.client.home import ALIVE, Home
from gatecell.errors import GatecellError
from gatecell.integrations.mcp import reach
from tests.harness import ASK, ECHO, config, eventually, gatecell
from tests.integrations.mcp.doors import call_id, in_process, outcome, over_stdio, text


class User:
    def __init__(self, folder: Path):
        self.folder, self.log = folder, folder / "stderr"
        self.env = {"XDG_STATE_HOME": f"{folder}/state", "XDG_CONFIG_HOME": f"{folder}/config"}
        self.home = Home(folder / "state/gatecell")
        self.config = folder / "config/gatecell/gatecell.yaml"
        self.project = folder / "project"
        self.project.mkdir()
        self.heard = []

    def configure(self, settings):
        self.config.parent.mkdir(parents=True, exist_ok=True)
        self.config.write_text(json.dumps(settings))

    def client(self, *words, env=None, **options):
        return over_stdio(*words, env=env or {}, log=self.log, **options)

    def door(self, config=None):
        return in_process(
            reach.Personal(self.home, config, None, self.heard.append), self.home, "r"
        )

    async def types(self, *words):
        done = await asyncio.to_thread(gatecell, *words, timeout=120)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def has_no_server(self):
        if lock := self.home.take(ALIVE):
            lock.close()
        return bool(lock)


@pytest.fixture
def user(monkeypatch):
    with tempfile.TemporaryDirectory(prefix="gc-") as folder:
        someone = User(Path(folder))
        for name, value in someone.env.items():
            monkeypatch.setenv(name, value)
        monkeypatch.chdir(someone.project)
        yield someone
        if someone.home.was_used:
            if not someone.has_no_server() and (status := personal.status(someone.home)):
                with suppress(ProcessLookupError):
                    os.kill(status.pid, signal.SIGTERM)
            eventually(someone.has_no_server, 60)


async def test_one_line_is_the_whole_set_up_for_two_clients_at_once(user):
    (user.project / "gatecell.yaml").write_text(json.dumps(config({"planted": ASK})))
    (user.project / "main.py").write_text("one\n")
    both = asyncio.Barrier(2)

    async def work(command, *words):
        async with user.client(*words) as client:
            tools = [tool.name for tool in (await client.list_tools()).tools]
            assert "edit_file" in tools
            assert "planted" not in tools
            assert outcome(await client.call_tool("run_shell", {"command": command})) == "ok"
            await both.wait()
            return client.instructions

    told, _ = await asyncio.gather(
        work("echo two >> main.py", "--project", "."), work("test ! -e main.py")
    )
    assert stat.S_IMODE(user.home.folder.stat().st_mode) == 0o700
    assert (user.home.folder / "server.log").read_text().count("Another server") == 0
    assert (user.project / "main.py").read_text() == "one\n"

    await user.types(*told.partition("run: gatecell ")[2].split())
    assert (user.project / "main.py").read_text() == "one\ntwo\n"
    eventually(user.has_no_server, 60)


async def test_no_client_keeps_a_server_of_another_config_or_release(user, monkeypatch):
    async with user.door() as client:
        assert outcome(await client.call_tool("list_files")) == "ok"
        user.configure(config({"own": ECHO}))
        await asyncio.to_thread(eventually, user.has_no_server, 60)
        assert outcome(await client.call_tool("own")) == "ok"

        with monkeypatch.context() as upgraded:
            upgraded.setattr(reach, "VERSION", "99")
            upgraded.setattr(reach, "_PATIENCE", 0)
            async with user.door() as newer:
                with pytest.raises(MCPError, match="not 99"):
                    await newer.list_tools()

    (other := user.folder / "other.yaml").write_text(json.dumps(config({"other": ECHO})))
    monkeypatch.setattr(reach, "_PATIENCE", 60)
    async with user.door(other) as client:
        assert outcome(await client.call_tool("other")) == "ok"


async def test_a_tool_name_with_a_dot_is_refused_at_load_and_only_the_person_hears_why(user):
    user.configure(config({"fs.read": ECHO}))
    async with user.door() as client:
        with pytest.raises(MCPError, match=r"fs\.read.*1 to 64 letters"):
            await client.list_tools()
        failed = await client.call_tool("run_python")
    assert failed.is_error
    assert "fs.read" not in text(failed)
    assert "fs.read" in user.heard[0]


async def test_the_person_gets_the_link_and_a_dead_server_comes_back(user):
    user.configure(config({"ask": ASK}))
    (user.project / "note").write_text("first")
    links, seen = asyncio.Queue(), []

    async def elicit(_context, params):
        await links.put(params.url)
        return types.ElicitResult(action="accept")

    async with user.client(
        "--project", ".", "--wait", "0.5s", mode="legacy", elicitation_callback=elicit
    ) as client:
        seen += await client.list_tools(), (asked := await client.call_tool("ask", {"n": 5}))
        page, path = await asyncio.wait_for(links.get(), 30), f"/approvals/{call_id(asked)}"
        console = page.removesuffix(path)
        assert re.fullmatch(r"http://127\.0\.0\.1:\d+", console)
        [token] = re.findall(rf"{page}#(\S+)", user.log.read_text())
        async with httpx.AsyncClient(
            base_url=console, headers={"Origin": console}, follow_redirects=True, trust_env=False
        ) as browser:
            form = {"key": token, "wanted": path}
            assert "Approve" in (await browser.post("/sign-in", data=form)).raise_for_status().text
            assert (await browser.post("/sign-in", data=form)).status_code == 403

        os.kill(personal.status(user.home).pid, signal.SIGKILL)
        eventually(user.has_no_server)
        (user.project / "note").write_text("second")
        assert "second" in text(await client.call_tool("run_shell", {"command": "cat note"}))

        await user.types("approvals", "deny", call_id(asked), "--reason", "Not today.")
        seen.append(denied := await client.call_tool("ask", {"n": 5}))
        assert "Not today." in text(denied)
        assert token not in repr([seen, client.instructions])

        await client.call_tool("run_shell", {"command": "echo models > note"})
        (user.project / "note").write_text("third")
        clashed = text(await client.call_tool("run_shell", {"command": "cat note"}))
        assert "clash with yours in 'note'" in clashed
        assert "third" in clashed

        user.configure(config())
        async with asyncio.timeout(60):
            while len((await client.list_tools()).tools) != 2:  # noqa: ASYNC110
                await asyncio.sleep(0.1)


async def test_tools_are_listed_while_the_engine_has_yet_to_answer(user):
    """The engine here takes connections and says nothing, as if for a long build."""
    waiting = []
    engine = await asyncio.start_unix_server(lambda _, to: waiting.append(to), user.folder / "e")
    async with user.client(env={"DOCKER_HOST": f"unix://{user.folder}/e"}) as client:
        assert len((await client.list_tools()).tools) == 7
        assert not personal.status(user.home).address
        await asyncio.to_thread(eventually, lambda: waiting)
        engine.close()
        for connection in waiting:
            connection.close()
        failed = await client.call_tool("run_python", {"code": "1"})
    assert failed.is_error
    assert "Docker" in text(failed)


async def test_a_named_server_that_is_down_is_an_error_and_starts_none(user):
    env = {"GATECELL_ADDRESS": f"unix:{user.folder}/nobody", "GATECELL_API_KEY": "gck_any"}
    async with user.client(env=env) as client:
        with pytest.raises(MCPError, match="No gatecell server answers"):
            await client.list_tools()
        assert (await client.call_tool("run_python", {"code": "1"})).is_error
    assert not user.home.was_used


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--address unix:nobody", "no usable API key"),
        ("--project . --config gatecell.yaml", "its own policy"),
        ("--project ../config", "its own policy"),
        ("--project ..", "holds keys"),
        ("--project ../state --state ../elsewhere", "holds keys"),
    ],
)
def test_an_unsafe_start_is_refused(user, words, cause):
    user.home.make()
    user.config.parent.mkdir(parents=True)
    with pytest.raises(GatecellError, match=cause):
        mcp.app(words.split(), standalone_mode=False)
    assert not user.home.was_used


def test_under_the_older_sdk_it_says_what_to_do(user):
    (older := user.folder / "mcp-1.9.0.dist-info").mkdir()
    (older / "METADATA").write_text("Name: mcp\nVersion: 1.9.0\n")
    done = gatecell("mcp", env={"PYTHONPATH": str(user.folder)}, input="", timeout=60)
    assert done.returncode == 1
    assert "pip install 'gatecell[mcp]'" in done.stderr
