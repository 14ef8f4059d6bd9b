import asyncio
import hashlib
import random
import threading

import pytest

from gatecell import AsyncClient
from gatecell.client.workspace.folder import Folder
from gatecell.client.workspace.getting import Getting
from gatecell.client.workspace.selection import everything
from gatecell.client.workspace.values import File
from gatecell.errors import BadRequest
from gatecell.units import MIB
from tests.client.workspace.folders import sh, survey
from tests.harness import eventually


def test_a_folder_comes_back_as_it_went(workspace, tmp_path):
    sh(
        tmp_path / "in",
        r"mkdir -p empty a/b; head -c 3000000 /dev/urandom > a/big; echo x > $'a/\xff\n -';"
        "touch -d 2001-01-01 a/b/none; chmod 751 a/big; ln -s ../big a/b/link; chmod 550 a/b",
    )
    seen = []
    workspace.put(tmp_path / "in", progress=lambda *both: seen.append(both))
    assert not workspace.get(".", tmp_path / "out").skipped
    assert survey(tmp_path / "out") == survey(tmp_path / "in")
    assert seen[-1] == (3000002, 3000002)


def test_secrets_special_files_and_what_links_lead_to_stay_home(workspace, tmp_path):
    sh(
        tmp_path,
        "mkdir p out; echo s > out/s; cd p; touch .env .env.example id_rsa; mkfifo f; ln -s ../out;"
        "echo '-----BEGIN EC PRIVATE KEY-----' > a.pem; echo '-----BEGIN CERTIFICATE-----' > b.pem",
    )
    skipped = workspace.put(tmp_path / "p").skipped
    assert [path for path, _ in skipped] == [".env", "a.pem", "f", "id_rsa"]
    assert [file.path for file in workspace.list()] == [".env.example", "b.pem", "out"]
    with pytest.raises(BadRequest, match="secret"):
        workspace.put(tmp_path / "p/.env")
    assert workspace.put(tmp_path / "p/.env", secrets=True).files == 1


def test_what_is_ignored_is_what_git_ignores(tmp_path):
    sh(
        tmp_path,
        "git init -q; mkdir -p {a,b}/{a,b}/a; touch {.,{a,b}{,/a,/b,/b/a}}/{x.py,y.log};"
        "git add a/b/y.log",
    )
    rules = "* */ a a/ /a b/ a/* a/** **/a a/**/x.py *.log *.py /x.py b/a a/b/ [ab] ?.py **/ b/**/"
    chance = random.Random(1)
    for _ in range(150):
        written = {}
        for place in (".gitignore", "a/.gitignore", ".git/info/exclude"):
            lines = chance.sample(rules.split(), chance.randrange(4))
            written[place] = "\n".join(chance.choice(("", "!")) + line for line in lines)
            (tmp_path / place).write_text(written[place])
        with Folder(tmp_path) as folder:
            files, _ = everything(folder, ignored=False, secrets=True)
        taken = {f.path for f in files if f.kind == "file" and not f.path.startswith(".git/")}
        gits = sh(tmp_path, "git ls-files -co --exclude-standard").decode().split()
        assert taken == set(gits), written


def test_what_would_run_here_is_skipped_and_listed(workspace, shell, tmp_path):
    shell(
        "mkdir -p .git/{hooks,refs} x/.GIT bare sub; touch .git/{hooks/h,config,HEAD} x/.GIT/config"
        " bare/HEAD sub/.git s; chmod 4755 s;"
        "ln -s /etc abs; ln -s .. up; ln -s . me; ln -s me/.. o"
    )
    skipped = {path for path, _ in workspace.get(".", tmp_path).skipped}
    absent = {
        ".git/hooks",
        ".git/config",
        "x/.GIT/config",
        "bare/HEAD",
        "sub/.git",
        "abs",
        "up",
        "o",
    }
    assert skipped == absent | {"s"}
    assert not any((tmp_path / path).exists() for path in absent)
    assert (tmp_path / ".git/HEAD").exists()
    assert (tmp_path / "s").stat().st_mode & 0o7777 == 0o755


def test_local_edits_are_kept_unless_asked_and_links_are_not_followed(workspace, shell, tmp_path):
    here = tmp_path / "here"
    sh(here, "echo 1 | tee edited plain ../canary; mkdir ../outside")
    workspace.put(here)
    shell("mkdir d; echo 2 | tee edited plain d/f l")
    sh(here, "echo mine > edited; ln -s ../outside d; ln -s ../canary l")
    assert workspace.get(".", here).kept == ["d", "edited", "l"]
    assert sh(here, "cat edited plain") == b"mine\n2\n"
    workspace.get(".", here, overwrite=True)
    assert sh(here, "cat edited d/f l ../canary; ls ../outside") == b"2\n2\n2\n1\n"


def test_a_lying_servers_names_stay_inside(tmp_path):
    class Liar:
        def contents(self, _, files, __):
            return ((file, [b"x"]) for file in files)

    sh(tmp_path, "mkdir in; ln -s .. in/up")
    names = ["../x", f"{tmp_path}/x", "a/../../x", "", "a\0", "up/x", "fine"]
    files = {File(n, "file", size=1, sha256=hashlib.sha256(b"x").digest()): n for n in names}
    with Folder(tmp_path / "in") as folder:
        report = Getting(Liar(), folder, 1, True).run(files, None)
    assert [path for path, _ in report.skipped] == names[:-1]
    assert sh(tmp_path, "find . -type f") == b"./in/fine\n"


async def test_the_asynchronous_client_restores_and_forks(server):
    async with AsyncClient(server.address, api_key=server.agent.api_key) as client:
        workspace = client.workspace("async")
        await workspace.put(b"1", "f")
        await workspace.put(b"2", "f")
        await workspace.fork("child")
        await workspace.restore(1)
        assert [s.cause for s in await workspace.log()] == ["upload", "upload", "restore"]
        assert await workspace.read("f") == b"1"
        assert await client.workspace("child").read("f") == b"2"


async def test_a_cancelled_transfer_leaves_nothing_behind(server, tmp_path):
    loop = asyncio.get_running_loop()

    async def cancel_midway(method, *arguments):
        cancelled = threading.Event()

        def progress(*_):
            loop.call_soon_threadsafe(task.cancel)
            cancelled.wait(30)

        task = asyncio.create_task(method(*arguments, progress=progress))
        with pytest.raises(asyncio.CancelledError):
            await task
        cancelled.set()

    async with AsyncClient(server.address, api_key=server.agent.api_key) as client:
        workspace = client.workspace("cancelled")
        await cancel_midway(workspace.put, bytes(4 * MIB), "never")
        assert (await workspace.put(bytes(8 * MIB), "big")).snapshot == 1
        await cancel_midway(workspace.get, "big", tmp_path)
        eventually(lambda: not any(tmp_path.iterdir()))
