"""What is particular to `runtime: runsc`. What it shares with runc is in conformance/."""

import pytest

from gatecell.cells import Script, Shell
from gatecell.cells.docker import settings
from gatecell.config.base import Mistake
from gatecell.config.profiles import Profile
from gatecell.outcomes import Limit
from tests.cells.harness import PYTHON, call, new_owner, owned_by, printed, running

GVISOR = Profile(image=PYTHON.image, runtime="runsc", warm=1)


async def test_a_tool_that_turns_on_its_guest_ends_only_its_own_call():
    async with running(GVISOR) as pool:
        assert "gVisor" in await printed(pool, Shell("dmesg"))
        killed = await call(pool, Shell("kill -KILL 1; sleep 300"), {"timeout": 5})
        assert killed.limit != Limit.MEMORY
        assert killed.exit_code is None
        stopped = await call(pool, Shell("kill -STOP 1; sleep 300"), {"timeout": 1})
        assert stopped.limit == Limit.TIME
        assert await printed(pool, Script("print(2)")) == "2\n"


@pytest.mark.parametrize(
    ("dropped", "named"),
    [
        ({"Runtime": "runc"}, "gVisor's kernel"),
        ({"ReadonlyRootfs": False}, "a read-only root"),
        ({"Tmpfs": {"/workspace": "rw"}}, "the disk limit"),
        ({"Memory": 0, "MemorySwap": 0}, "the memory and CPU limits"),
    ],
)
async def test_a_runtime_that_drops_a_wall_stops_the_start(monkeypatch, dropped, named):
    def weakened(*arguments, whole=settings.container):
        config = whole(*arguments)
        config["HostConfig"] |= dropped
        return config

    monkeypatch.setattr(settings, "container", weakened)
    owner = new_owner()
    with pytest.raises(Mistake, match=named) as caught:
        async with running(GVISOR.model_copy(update={"warm": 0}), owner):
            pass
    assert (caught.value.place, owned_by(owner)) == (("profiles", "p", "runtime"), set())


async def test_a_seccomp_profile_that_would_be_ignored_is_refused(tmp_path):
    with pytest.raises(Mistake, match="would ignore") as caught:
        async with running(GVISOR.model_copy(update={"seccomp": tmp_path / "any.json"})):
            pass
    assert caught.value.place == ("profiles", "p", "seccomp")
