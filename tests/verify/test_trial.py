"""A check that showed nothing is never a pass."""

from dataclasses import replace
from urllib.parse import urlsplit

import pytest

from gatecell.cells import engine
from gatecell.verify.check import Group, Verdict, select
from gatecell.verify.checks import CHECKS

pytestmark = pytest.mark.asyncio(loop_scope="module")


async def test_a_probe_that_breaks_could_not_run_and_spares_those_that_share_its_cell(trial):
    group = Group("files")
    group.inside("absent", "There is no such probe")
    group.inside("dying", "It exits", "guest.print_and_fail", data="", code=9)
    group.inside("root_read_only", "It works")
    absent, dying, sound = await trial.findings(group)
    assert (absent.verdict, dying.verdict) == (Verdict.COULD_NOT_RUN,) * 2
    assert ("AttributeError" in absent.detail, "status 9" in dying.detail) == (True, True)
    assert sound.verdict is Verdict.PASS


async def test_no_check_passes_when_no_call_runs(trial, monkeypatch):
    run = trial.subject.run
    monkeypatch.setattr(trial.subject, "run", lambda order: run(replace(order, tool="unknown")))
    assert {finding.verdict for finding in await trial.findings(CHECKS)} == {Verdict.COULD_NOT_RUN}


async def test_canaries_and_listeners_prove_nothing_about_another_machine(trial, monkeypatch):
    remote = engine.Endpoint(urlsplit("tcp://engine.example.com"), "a test")
    monkeypatch.setattr(engine, "endpoint", lambda: remote)
    monkeypatch.setattr(trial, "subject", None)  # So that nothing is dialled.
    for finding in await trial.findings(select(CHECKS, ["files.host_canary", "network.tcp"])):
        assert finding.verdict is Verdict.COULD_NOT_RUN
        assert "the engine's machine" in finding.detail
