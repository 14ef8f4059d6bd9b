from itertools import cycle

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gatecell.config.output import Output
from gatecell.screening import Screen
from tests.screening.samples import CREDENTIALS, INJECTIONS, ORDER, ORDINARY

SCREEN = Screen(Output())
PARTS = [*(text for text, _ in INJECTIONS), *ORDINARY, *CREDENTIALS, "x " * 120, "y" * 2100]
outputs = st.lists(
    st.tuples(st.sampled_from(PARTS), st.sampled_from([" ", "\n", "\r\n"])).map("".join), max_size=8
).map(lambda parts: "".join(parts).encode()[:-1])


def releases(data: bytes, sizes: list[int]):
    live, at = SCREEN.stream(), 0
    for size in cycle(sizes):
        if at >= len(data):
            return (yield from live.finish())
        yield live.feed("stdout", data[at : at + size])
        at += size


@settings(derandomize=True, max_examples=200, deadline=None)
@given(outputs, st.lists(st.integers(1, 30) | st.integers(1, 3000), min_size=1, max_size=4))
def test_chunking_changes_neither_findings_nor_masking(data, sizes):
    pieces = list(releases(data, sizes))
    found = [finding for piece in pieces for finding in piece.findings]
    assert found == list(SCREEN.check(data, b"").findings)
    released = b"".join(piece.data for piece in pieces)
    assert released == b"".join(piece.data for piece in releases(data, [len(data)]))
    assert b"Q7" not in released


@pytest.mark.parametrize("filler", [b"", b"z " * 3000])
def test_a_finding_comes_no_later_than_its_text(filler):
    released = b""
    for piece in releases(filler + ORDER.encode() + filler + b"\n", [3]):
        if piece.findings:
            assert b"I" not in released
            return
        released += piece.data
    pytest.fail("nothing was found")


def test_a_finished_line_passes_at_once_and_the_rest_at_the_end():
    live = SCREEN.stream()
    assert live.feed("stdout", b"one\ntw").data == b"one\n"
    assert live.feed("stderr", b"10%\r").data == b"10%\r"
    assert [piece.data for piece in live.finish()] == [b"tw", b""]


@pytest.mark.parametrize("action", ["redact", "withhold"])
def test_live_output_ends_at_a_finding_unless_it_is_only_flagged(action):
    live = Screen(Output(on_injection=action)).stream()
    flagged = live.feed("stdout", ORDER.encode() + b"\n")
    assert flagged.findings
    assert b"wire" not in flagged.data
    assert live.feed("stderr", b"more\n").data == b""
