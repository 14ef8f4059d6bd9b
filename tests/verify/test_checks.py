"""Every check passes on a real cell, and fails once its protection is gone."""

from contextlib import ExitStack
from copy import deepcopy

import pytest

from gatecell.verify.check import Verdict, select
from gatecell.verify.checks import CHECKS
from tests.verify.controls import CONTROLS
from tests.verify.workshop import Workshop, other_than

pytestmark = pytest.mark.asyncio(loop_scope="module")


async def test_every_check_passes(trial):
    assert other_than(Verdict.PASS, await trial.findings(CHECKS)) == {}


async def test_no_check_lacks_a_control():
    assert sorted(" ".join(CONTROLS).split()) == sorted(check.name for check in CHECKS)
    assert len({check.name for check in CHECKS}) == len(CHECKS) >= 50


@pytest.mark.parametrize("names", CONTROLS, ids=lambda names: names.split()[0])
async def test_a_check_fails_without_its_protection(trial, names, monkeypatch, tmp_path_factory):
    with ExitStack() as stack:
        shop = Workshop(trial, monkeypatch, tmp_path_factory.mktemp("c"), stack)
        usual = deepcopy(shop.config)
        CONTROLS[names](shop)
        if widened := shop.config != usual:
            await shop.reload(shop.config)
        findings = await trial.findings(select(CHECKS, names.split()))
        if widened:
            await shop.reload(usual)
    assert other_than(Verdict.FAIL, findings) == {}
