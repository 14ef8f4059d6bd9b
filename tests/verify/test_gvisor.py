"""The checks under `runtime: runsc`, with controls for the walls that are built otherwise there."""

from contextlib import ExitStack

import pytest
import pytest_asyncio

from gatecell.config.profiles import Profile
from gatecell.units import GIB
from gatecell.verify.check import Verdict, select
from gatecell.verify.checks import CHECKS
from gatecell.verify.run import trying
from tests.cells.harness import PYTHON, quiet
from tests.verify.workshop import Workshop, other_than

pytestmark = pytest.mark.asyncio(loop_scope="module")

BY_THE_GUEST = [
    "privileges.trace",
    "privileges.io_uring",
    "privileges.make_device",
    "privileges.new_namespace",
    "network.other_families",
    "guest.stream_out_of_reach",
]


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def trial():
    async with trying("p", Profile(image=PYTHON.image, runtime="runsc"), quiet) as started:
        yield started


async def test_the_walls_hold(trial):
    checks = select(CHECKS, ["files", "privileges", "resources.inodes", *BY_THE_GUEST])
    assert other_than(Verdict.PASS, await trial.findings(checks)) == {}


async def test_the_checks_fail_without_the_guests_refusals_and_the_memory_cap(
    trial, monkeypatch, tmp_path
):
    with ExitStack() as stack:
        shop = Workshop(trial, monkeypatch, tmp_path, stack)
        shop.guest("refusals", "")  # Imported, and not installed.
        shop.host(Memory=GIB, MemorySwap=GIB)
        findings = await trial.findings(select(CHECKS, ["resources.inodes", *BY_THE_GUEST]))
    assert other_than(Verdict.FAIL, findings) == {}
