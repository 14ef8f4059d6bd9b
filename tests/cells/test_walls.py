"""A cell's walls under runc. Those that every runtime must have are in conformance/."""

import json

import pytest

from gatecell.cells import Script, Shell, engine, seccomp
from gatecell.cells.docker.backend import unenforceable
from gatecell.config.base import Mistake
from gatecell.config.profiles import Limits, Profile
from gatecell.units import GIB, MIB
from tests.cells.harness import PYTHON, call, derived_image, printed, running

pytestmark = pytest.mark.asyncio(loop_scope="module")

ATTEMPT = """
import errno
def attempt(action, *arguments):
    try:
        action(*arguments)
        print("done")
    except OSError as error:
        print(errno.errorcode[error.errno])
"""


async def inspect(pool):
    place = pool.reserve("p", "agent", Limits())
    try:
        with engine.connect() as api:
            return api.inspect_container((await place.cell()).id)
    finally:
        place.release()


async def test_the_engine_holds_every_setting(pool):
    seen = await inspect(pool)
    expected = {
        "Runtime": "runc",
        "CgroupnsMode": "private",
        "ReadonlyRootfs": True,
        "Privileged": False,
        "CapDrop": ["ALL"],
        "CapAdd": None,
        "Binds": None,
        "Devices": None,
        "NetworkMode": "none",
        "PidMode": "",
        "IpcMode": "none",
        "AutoRemove": True,
        "NanoCpus": 10**9,
        "Memory": 512 * MIB,
        "MemorySwap": 512 * MIB,
        "PidsLimit": 128,
        "SecurityOpt": ["no-new-privileges", f"seccomp={seccomp.ours()}"],
    }
    assert {key: seen["HostConfig"][key] for key in expected} == expected
    assert seen["HostConfig"]["LogConfig"]["Type"] == "none"
    assert (seen["Mounts"], seen["Config"]["User"]) == ([], "65534:65534")
    assert seen["Config"]["StdinOnce"]


async def test_the_kernel_holds_them_too(pool):
    lines = (await printed(pool, Shell("cat /proc/self/status"))).splitlines()
    status = {key: value.strip() for key, value in (line.split(":", 1) for line in lines)}
    assert (status["NoNewPrivs"], status["Seccomp"]) == ("1", "2")


async def test_only_the_scratch_folders_are_writable(pool):
    command = (
        "find / -path /proc -prune -o \\( -type d -o -type f \\) -writable -print -prune 2>&-; :"
    )
    found = set((await printed(pool, Shell(command))).split())
    # The queue folder takes no file, since the cell's quota for message queues is zero.
    assert found - {"/dev/mqueue"} == {"/workspace", "/tmp", "/dev/shm"}
    assert (await call(pool, Shell("touch /dev/mqueue/q"))).exit_code == 1


async def test_a_tool_can_neither_reach_the_stream_nor_signal_the_guest(pool):
    code = """
import os, signal
attempt(open, "/proc/1/fd/1", "wb")
attempt(open, "/proc/1/mem", "rb")
for number in (signal.SIGINT, signal.SIGTERM, signal.SIGSTOP, signal.SIGKILL):
    os.kill(1, number)
"""
    assert await printed(pool, Script(ATTEMPT + code)) == "EACCES\nEACCES\n"


async def test_seccomp_refuses_what_no_tool_needs_and_can_be_replaced(pool, tmp_path):
    code = """
import ctypes, socket
libc = ctypes.CDLL(None, use_errno=True)
def c(name, *arguments):
    if getattr(libc, name)(*arguments) < 0:
        raise OSError(ctypes.get_errno(), name)
attempt(c, "personality", 0)
attempt(c, "unshare", 0)
attempt(socket.socket, socket.AF_NETLINK, socket.SOCK_RAW, 4)
attempt(socket.socket, socket.AF_INET, socket.SOCK_STREAM)
"""
    assert await printed(pool, Script(ATTEMPT + code)) == "EPERM\nEPERM\nEPERM\ndone\n"
    (tmp_path / "open.json").write_text(json.dumps({"defaultAction": "SCMP_ACT_ALLOW"}))
    async with running(Profile(image=PYTHON.image, seccomp=tmp_path / "open.json")) as lax:
        results = (await printed(lax, Script(ATTEMPT + code))).split()
    assert results[:2] == ["done", "done"]
    assert "EPERM" not in results


async def test_none_of_the_servers_environment_enters(monkeypatch, tmp_path):
    host = str(engine.endpoint())
    settings = {"proxies": {"default": {"httpProxy": "http://user:canary@proxy.example.com"}}}
    (tmp_path / "config.json").write_text(json.dumps(settings))
    for name in ("SECRET", "LD_PRELOAD", "https_proxy"):
        monkeypatch.setenv(name, "canary")
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
    monkeypatch.setenv("DOCKER_HOST", host)
    async with running() as fresh:
        assert "canary" not in json.dumps(await inspect(fresh))
        variables = await printed(fresh, Shell("env"), env={"GIVEN": "yes"})
    assert "GIVEN=yes" in variables
    assert "canary" not in variables


async def test_what_an_image_declares_has_no_effect():
    declared = """
ENV LD_PRELOAD=/nowhere.so KEPT=yes
VOLUME /tmp/ /workspace
USER root
WORKDIR /opt
HEALTHCHECK --interval=1s CMD false
ENTRYPOINT ["false"]
CMD ["nonsense"]
"""
    with derived_image(declared) as image:
        async with running(Profile(image=image, warm=1)) as fresh:
            seen = await inspect(fresh)
            command = "echo $(id -u) $PWD $KEPT $LD_PRELOAD; touch a /tmp/a"
            assert await printed(fresh, Shell(command)) == "65534 /workspace yes\n"
            with engine.connect() as api:
                assert fresh.image_id("p") == api.inspect_image(image)["Id"]
    assert seen["Mounts"] == []
    assert "Health" not in seen["State"]


async def test_an_image_without_bash_uses_sh():
    with derived_image("RUN rm /bin/bash") as image:
        async with running(Profile(image=image, warm=1)) as fresh:
            assert await printed(fresh, Shell("echo $0")) == "sh\n"


@pytest.mark.parametrize(
    ("change", "place"),
    [
        ({"limits": Limits(cpus=10_000)}, ("limits", "cpus")),
        ({"limits": Limits(memory=1_000_000 * GIB)}, ("limits", "memory")),
        ({"seccomp": "missing.json"}, ("seccomp",)),
    ],
)
async def test_a_profile_that_cannot_be_enforced_is_refused(change, place):
    with pytest.raises(Mistake) as caught:
        async with running(Profile(image=PYTHON.image, **change)):
            pass
    assert caught.value.place == ("profiles", "p", *place)


async def test_an_engine_that_lacks_a_control_is_found_out():
    with engine.connect() as api:
        info = api.info()
    assert unenforceable(info) == []
    weak = info | {"PidsLimit": False, "SecurityOptions": None}
    assert unenforceable(weak) == ["a pids limit", "a seccomp profile"]
    assert "Podman" in unenforceable(info | {"BuildahVersion": "1.39.3"})[0]
