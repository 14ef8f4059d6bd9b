"""What holds for every framework and API, each with its real library and a scripted model."""

import json
import pickle
import subprocess
import sys
import time

import pytest

from tests.examples.demos import ROOT
from tests.integrations.agents.scripts import FRAMEWORKS, LOOPS, PNG, conversation
from tests.integrations.agents.serving import NAMES, approve_all, started, steps, waiting

KINDS = [*FRAMEWORKS, *LOOPS]


@pytest.fixture(params=KINDS)
def agent(request, server):
    return conversation(request.param, server.agent)


def test_the_model_hears_the_screened_result_of_exactly_its_arguments(server, agent):
    named = {name: f"my {name}" for name in NAMES}
    good, bad = agent.say(("named", named | {"n": 2**53 + 1}), ("echo", {"n": "x"}))

    [ran] = server.audit(run=agent.run, outcome="ok")
    assert good.text == server.agent.get_call(ran["call"]).for_model
    assert "9007199254740993" in good.text
    assert all(f'"{name}":"my {name}"' in good.text for name in NAMES)
    assert "invalid" in bad.text


@pytest.mark.parametrize("kind", KINDS)
def test_a_reused_id_is_a_new_call_in_the_same_run_and_only_a_true_plot_is_shown(server, kind):
    plots = f"echo {PNG} | base64 -d >plot.png; echo text >false.png"
    count = ("run_shell", {"command": f"{plots}; echo >>marks; echo marks=$(wc -l <marks)"})
    agent = conversation(kind, server.agent)
    [first], [second] = agent.say(count), agent.say(count)
    assert "marks=1" in first.text
    assert "marks=2" in second.text
    assert steps(server, agent.run) == 2
    assert first.pictures == ([] if kind == "chat" else [PNG])


def test_only_the_server_s_approval_runs_a_call_and_resuming_repeats_nothing(server, agent):
    assert agent.say(("echo", {"n": 1}), ("ask", {"n": 2}), ("ask", {"n": 3})) is None
    if agent.pauses_again:
        assert agent.resume(approved=True) is None
    assert started(server, agent.run) == 1

    assert len(approve_all(server, agent.run)) == 2
    heard = agent.resume()
    assert [f'{{"n":{n}}}' in one.text for n, one in enumerate(heard, 1)] == [True] * 3
    assert started(server, agent.run) == steps(server, agent.run) == 3


def test_the_model_hears_a_reviewer_s_denial(server, agent):
    assert agent.say(("ask", {"n": 1})) is None
    server.admin.deny(*waiting(server, agent.run), "Not on a Friday.")
    assert "Not on a Friday." in agent.resume()[0].text
    assert started(server, agent.run) == 0


@pytest.mark.parametrize("kind", FRAMEWORKS)
def test_a_rejection_in_the_framework_withdraws_the_call(server, kind):
    paused = conversation(kind, server.agent)
    assert paused.say(("ask", {"n": 1})) is None
    [call] = waiting(server, paused.run)

    elsewhere = conversation(kind, server.agent, paused.run, paused.save())
    assert elsewhere.resume(approved=False)
    assert server.agent.get_call(call).outcome == "cancelled"
    assert started(server, paused.run) == 0


def test_an_agent_resumes_in_a_new_process_after_a_restart_and_a_late_approval(server, tmp_path):
    agents = [conversation(kind, server.agent) for kind in KINDS]
    for agent in agents:
        assert agent.say(("slow_ask", {"n": 7})) is None
    past_the_time_limit = time.monotonic() + 2.1
    saved = [(kind, agent.run, agent.save()) for kind, agent in zip(KINDS, agents, strict=True)]
    (tmp_path / "saved").write_bytes(pickle.dumps(saved))
    server.restart()
    time.sleep(max(0, past_the_time_limit - time.monotonic()))
    for agent in agents:
        approve_all(server, agent.run)

    lines = subprocess.check_output(
        [sys.executable, "-m", "tests.integrations.agents.scripts", tmp_path / "saved"],
        cwd=ROOT,
        env=server.env_for(server.agent),
    ).splitlines()

    for agent, line in zip(agents, lines, strict=True):
        [(text, _)] = json.loads(line)
        assert '{"n":7}' in text
        assert agent.resume()[0].text == text
        assert started(server, agent.run) == steps(server, agent.run) == 1
