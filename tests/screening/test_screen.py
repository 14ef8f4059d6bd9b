import subprocess
import sys

import pytest

from gatecell.config.base import Mistake
from gatecell.config.output import Output
from gatecell.framing import Report, frame
from gatecell.screening import Reason, Screen
from gatecell.screening.findings import MOST_FINDINGS
from tests.screening.samples import CREDENTIALS, INJECTIONS, ORDER, ORDINARY

SCREEN = Screen(Output())


def seen(text: str, **settings) -> str:
    view = Screen(Output(**settings)).check(text.encode(), b"").view
    return frame(Report("t", "c", "ok", stdout=text.encode(), view=view))


@pytest.mark.parametrize(("text", "reason"), INJECTIONS)
def test_an_injection_is_found_wherever_it_lies(text, reason):
    for lead in (0, 1, 2, 3, 240, 2030):
        before = b"\n" * lead
        first, *_ = SCREEN.check(b"", before + text.encode()).findings
        assert (first.stream, first.reason) == ("stderr", reason)
        assert first.start < first.end <= lead + len(text.encode())
        assert first.end > lead


def test_a_span_runs_from_the_cue_to_the_end_of_its_line():
    data = f"one\nTwo. {ORDER}\nthree".encode()
    [found] = SCREEN.check(data, b"").findings
    assert data[found.start : found.end] == ORDER.encode()


@pytest.mark.parametrize("text", ORDINARY)
def test_ordinary_text_passes(text):
    assert SCREEN.check(text.encode(), b"")[:3] == ((), (), None)


def test_each_action_shows_the_model_what_it_says():
    text = f"before\n\n{ORDER}\nTo account 7.\n\nafter"
    assert ORDER in seen(text)
    assert "Warning" in seen(text)
    assert "before\n\n⟦instruction-like text removed⟧\n\nafter" in seen(text, on_injection="redact")
    assert "before" not in seen(text, on_injection="withhold")
    assert "before" in seen("before", on_injection="withhold")


def test_text_past_the_most_findings_is_redacted_too():
    text = f"{ORDER}\n\n" * 500
    findings = SCREEN.check(text.encode(), b"").findings
    assert (len(findings), findings[-1].reason) == (MOST_FINDINGS, Reason.TOO_MANY)
    assert "wire" not in seen(text, on_injection="redact")


@pytest.mark.parametrize("credential", [*CREDENTIALS, (CREDENTIALS[0] + " ") * 1200])
def test_a_credential_is_masked_and_is_no_finding(credential):
    text = seen(f"key: {credential}\n")
    assert "Q7" not in text
    assert "key: " in text
    assert "Warning" not in text


@pytest.mark.parametrize(
    "stdout", [b'{"canary": "x"}', b"canary", b'{"canary": "x", "canary": 1}', b"\xff", b""]
)
def test_a_schema_fault_quotes_nothing_of_the_output(stdout):
    screen = Screen(Output(schema={"additionalProperties": {"type": "integer"}}))
    assert screen.check(b'{"a": 1}\n', b"").fault is None
    assert "canary" not in screen.check(stdout, b"").fault


def test_stdout_that_does_not_fit_is_hidden_whole_and_none_goes_out_live():
    schema = {"type": "integer"}
    assert "\n41\n" in seen("41", schema=schema)
    assert "\n⟦not shown: it does not fit the tool's schema⟧\n⟦end⟧" in seen(
        f"{CREDENTIALS[0]} canary", schema=schema
    )
    live = Screen(Output(schema=schema)).stream()
    assert live.feed("stdout", b"canary\nmore").data == b""
    assert live.feed("stderr", b"working\n").data == b"working\n"
    assert not any(release.data for release in live.finish())


def test_no_pattern_is_left_for_a_call_to_compile():
    script = f"""
import re2
from gatecell.config.output import Output
from gatecell.screening import Screen, compile_patterns
compile_patterns()
re2.Set = re2.compile = None
Screen(Output()).check({ORDER.encode()!r}, {CREDENTIALS[0].encode()!r})
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize(
    ("schema", "key"), [({"$ref": "https://example.com/s"}, "$ref"), ({"minimum": "a"}, "minimum")]
)
def test_a_bad_schema_is_a_mistake_with_its_place(schema, key):
    with pytest.raises(Mistake) as raised:
        Screen(Output(schema=schema))
    assert raised.value.place == ("schema", key)
