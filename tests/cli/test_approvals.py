import json
import signal
from functools import partial

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rich.cells import cell_len

from gatecell.cli.approvals_view import describe
from gatecell.v1.oversight_pb2 import Approval
from tests.cli.pseudoterminal import Terminal
from tests.harness import Server, config, gatecell

QUESTION = "[q]uit? "


@pytest.fixture(scope="module")
def server():
    with Server(config({"careful": {"builtin": "run_python"}})) as server:
        yield server


@pytest.fixture
def env(server):
    yield server.env_for(server.admin)
    for left in server.admin.list_approvals():
        server.admin.deny(left.call_id)


@pytest.fixture
def approvals(env):
    return partial(gatecell, "approvals", env=env)


@pytest.fixture
def ask(server):
    return lambda code, **more: server.agent.execute("careful", {"code": code}, **more).call_id


def test_a_call_is_listed_shown_and_approved_as_shown(server, approvals, ask):
    server.agent.open_run("r", subject="ann")
    server.agent.execute("nothing", run_id="r")
    call = ask('if True:\n    print("ran")', run_id="r")
    assert approvals("list").stdout.splitlines()[1].startswith(call)
    shown = approvals("show", call).stdout.splitlines()
    assert {'     2 |     print("ran")', "Subject    ann", "Tool       careful"} <= set(shown)
    assert shown[1].startswith("Recent     blocked: nothing")

    assert "not as it was shown" in approvals("approve", call, "--binding", "stale").stderr
    assert approvals(*shown[-1].split()[2:]).returncode == 0
    assert server.agent.wait(call, 30).stdout == "ran\n"
    assert "no longer waits" in approvals("approve", call).stderr


def test_new_arguments_go_through_the_gate(server, approvals, ask):
    call = ask("print(1)")
    assert "gate refuses" in approvals("approve", call, "--arguments", '{"other": 1}').stderr
    approvals("approve", call, "--arguments", '{"code": "print(2)"}')
    done = gatecell("calls", "wait", call, env=server.env_for(server.agent))
    assert done.stdout == "2\n"
    assert "A reviewer changed the arguments" in done.stderr


def test_a_denial_reaches_the_model(server, approvals, ask):
    call = ask("pass")
    approvals("deny", call, "--reason", "not today")
    assert server.agent.wait(call, 30).message.endswith("not today")


def test_an_address_before_the_subcommand_is_used(server, env, ask, tmp_path):
    call = ask("pass")
    elsewhere = env | {"GATECELL_ADDRESS": f"unix:{tmp_path}/none"}
    done = gatecell("approvals", "--address", server.address, "list", "--json", env=elsewhere)
    assert [approval["call_id"] for approval in json.loads(done.stdout)] == [call]


def test_hidden_characters_mark_their_line(approvals, ask):
    shown = approvals("show", ask("# a\rimport os\n# a\\rimport os\nx \\ \n\x1b[2K\u202e")).stdout
    assert [line for line in shown.splitlines() if line.startswith("     ")] == [
        r'     1 ! "# a\rimport os"',
        r"     2 | # a\rimport os",
        r'     3 ! "x \\ "',
        r'     4 ! "\u001b[2K\u202e"',
    ]


TEXT = st.text(st.characters(codec="utf-8") | st.sampled_from(" \n\t\r語"), max_size=150)


@settings(derandomize=True, deadline=None, max_examples=50)
@given(TEXT, TEXT)
def test_no_text_can_start_a_line_or_overflow_one(name, value):
    def edge(name, value):
        arguments = json.dumps({name: value, "nested": [value]})
        approval = Approval(arguments=arguments, reason=value, subject=name, grant=[value])
        approval.recent_calls.add(tool=name, preview=value)
        lines = describe(approval, 40)
        assert all(line.isprintable() and cell_len(line) < 40 for line in lines)
        return [line[:9] for line in lines if not line.startswith("  ")]

    assert edge(name, value) == edge("a", "b")


def test_a_reviewer_approves_denies_modifies_and_skips(server, env, ask):
    with Terminal("approvals", env=env) as terminal:
        terminal.until("No call is waiting")
        calls = [ask(f"print({number})") for number in range(4)]
        assert 'code: "print(0)"' in terminal.answer(QUESTION, "a")
        terminal.answer(QUESTION, "d")
        terminal.answer("is told: ", "too risky")
        terminal.answer(QUESTION, "m")
        terminal.answer("> ", "code=print(20)")
        terminal.answer("> ")
        assert 'code: "print(20)"' in terminal.answer("[y/N] ", "y")
        terminal.answer(QUESTION, "s")
        terminal.until("Still waiting: 1.")
        terminal.process.send_signal(signal.SIGINT)
        assert terminal.process.wait(30) == 130
    approved, denied, modified = (server.agent.wait(call, 30) for call in calls[:3])
    assert (approved.stdout, modified.stdout) == ("0\n", "20\n")
    assert denied.message.endswith("too risky")
    assert server.agent.get_call(calls[3]).outcome == "needs_approval"


def test_an_answer_typed_ahead_approves_nothing(server, env, ask):
    with Terminal("approvals", env=env) as terminal:
        terminal.answer("No call is waiting", "a")
        terminal.until("a\r\n")
        call = ask("pass")
        terminal.answer(QUESTION, "q")
        assert terminal.process.wait(30) == 0
    assert server.agent.get_call(call).outcome == "needs_approval"


def test_a_long_call_cannot_be_approved_before_all_of_it_is_shown(server, env, ask):
    call = ask("\n" * 45 + "print('far down')")
    with Terminal("approvals", env=env) as terminal:
        terminal.answer("stops -- ", "q")
        assert "[a]pprove" not in terminal.answer(QUESTION, "a")
        terminal.answer(QUESTION, "v")
        assert server.agent.get_call(call).outcome == "needs_approval"
        terminal.answer("stops -- ")
        assert "far down" in terminal.answer(QUESTION, "a")
        assert server.agent.wait(call, 30).ok


def test_approve_at_a_terminal_shows_the_call_and_asks(server, env, ask):
    call = ask("print(1)")
    with Terminal("approvals", "approve", call, env=env) as terminal:
        assert "print(1)" in terminal.answer("[y/N] ")
        assert terminal.process.wait(30) == 1
    assert server.agent.get_call(call).outcome == "needs_approval"


def test_a_review_outlasts_another_reviewer_and_a_restart(server, env, ask):
    first = ask("print(1)")
    with Terminal("approvals", env=env) as terminal:
        terminal.until(QUESTION)
        server.admin.deny(first)
        terminal.enter("a")
        terminal.until("Your answer was not applied")
        server.restart()
        second = ask("print(2)")
        terminal.answer(QUESTION, "a")
        assert server.agent.wait(second, 30).stdout == "2\n"
