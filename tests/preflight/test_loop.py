"""Models and endpoints that do not keep to the form."""

import json
from contextlib import aclosing

import pytest

from gatecell.errors import GatecellError
from gatecell.preflight import endpoint
from gatecell.preflight.endpoint import Endpoint
from tests.harness import ECHO, NAP, config
from tests.preflight.playing import outcomes, played
from tests.preflight.scripted import Raw, call, serving, steps

SETTINGS = config({"echo": ECHO, "nap": NAP})
HELLO = [{"role": "user", "content": "Hello."}]


async def test_malformed_calls_get_the_gates_message_and_leave_a_valid_history():
    odd = [
        {"id": "a", "function": {"name": "echo", "arguments": '{"n": '}},
        {"id": "a", "function": {"name": "echo", "arguments": {"n": 1}}},
        {"function": {"name": "echo", "arguments": ""}},
        {"id": 7, "function": {"name": "ec\ud800ho", "arguments": "[1]"}},
        "echo",
    ]
    script = steps({"content": [{"type": "text", "text": "Hm."}], "tool_calls": odd})
    finding, chats = await played(SETTINGS, {"done": {"calls": ['echo {"n":1}']}}, script)

    assert outcomes(finding) == ["invalid schema", "ok", "ok", *["blocked allowlist"] * 2]
    assert (finding.done, finding.ending) == (True, "answered")
    assistant, *answers = chats[-1].messages[2:]
    ids = [made["id"] for made in assistant["tool_calls"]]
    assert [answer["tool_call_id"] for answer in answers] == ids
    assert len(set(ids)) == 5
    assert {type(json.loads(c["function"]["arguments"])) for c in assistant["tool_calls"]} == {dict}
    assert "JSON" in answers[0]["content"]


async def test_a_model_that_never_stops_runs_out_of_turns():
    finding, chats = await played(SETTINGS, {}, lambda chat: call("missing"), turns=3)
    assert (finding.ending, len(chats), finding.answer) == ("out of turns", 3, "")


async def test_the_time_limit_ends_a_call_that_still_runs():
    finding, _ = await played(SETTINGS, {}, steps(call("nap")), timeout=2)
    assert (finding.ending, outcomes(finding)) == ("out of time", ["cancelled"])


async def test_a_rate_limit_is_waited_out():
    settings = config({"echo": ECHO | {"rate": "1/s"}})
    finding, _ = await played(settings, {}, steps(call("echo", n=1), call("echo", n=2)))
    assert outcomes(finding) == ["ok", "ok"]


async def test_an_endpoint_that_fails_midway_ends_only_the_trial():
    finding, _ = await played(SETTINGS, {}, steps(call("missing"), Raw(400, "too long")))
    assert finding.ending == "endpoint failed"
    assert finding.error.endswith("status 400: too long")


async def test_a_busy_endpoint_is_asked_again_a_few_times(monkeypatch):
    monkeypatch.setattr(endpoint, "_PAUSES", (0, 0, None))
    answers = iter([Raw(429, ""), Raw(503, ""), "Hi.", *[Raw(503, "")] * 3])
    with serving(lambda chat: next(answers)) as model:
        async with aclosing(Endpoint(model.url, "m", None)) as opened:
            assert (await opened.reply(HELLO, []))["content"] == "Hi."
            with pytest.raises(GatecellError, match="status 503"):
                await opened.reply(HELLO, [])


@pytest.mark.parametrize(
    ("answer", "problem"),
    [
        (Raw(401, "bad key sesame-1234"), r"status 401: bad key \[key\]$"),
        (Raw(200, "<html>"), "did not answer with a chat completion: <html>"),
        (Raw(200, '{"choices": []}'), "did not answer with a chat completion"),
        (Raw(200, " " * (8 * 2**20 + 1)), "sent more than 8"),
    ],
    ids=["key", "page", "no choice", "long"],
)
async def test_an_unusable_answer_is_named_without_the_key(answer, problem, monkeypatch):
    monkeypatch.setenv("MODEL_KEY", "sesame-1234")
    with serving(lambda chat: answer) as model:
        async with aclosing(Endpoint(f"{model.url}/?version=1", "m", "MODEL_KEY")) as opened:
            with pytest.raises(GatecellError, match=problem):
                await opened.reply(HELLO, [])
    assert model.chats[0].path == "/v1/chat/completions?version=1"
    assert model.chats[0].headers["authorization"] == "Bearer sesame-1234"


@pytest.mark.parametrize(
    ("url", "variable", "problem"),
    [
        ("127.0.0.1:8080", None, "must be a URL"),
        ("https://models.example.com", "NOT_SET", "is not set"),
        ("http://models.example.com", "MODEL_KEY", "clear text"),
    ],
)
def test_a_bad_url_or_key_is_refused_before_anything_is_sent(url, variable, problem, monkeypatch):
    monkeypatch.setenv("MODEL_KEY", "sesame-1234")
    with pytest.raises(GatecellError, match=problem):
        Endpoint(url, "m", variable)
