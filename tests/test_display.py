import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gatecell.display import escape


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("\x1b[2J", r"\u001b[2J"),
        ("\x9b2J\x7f", r"\u009b2J\u007f"),
        ("a\r\n\tb", r"a\r\n\tb"),
        ("gpj.\u202eexe\u2066", r"gpj.\u202eexe\u2066"),
        ("a\u200bb\u00adc\u00a0d\u2028", r"a\u200bb\u00adc\u00a0d\u2028"),
        ("\u3164\ufe0f\u2800", r"\u3164\ufe0f\u2800"),
        ("\U000e0041\U000e0100", r"\U000e0041\U000e0100"),
        ("\U00013441\U00013442\U00016fe4", r"\U00013441\U00013442\U00016fe4"),
        ("\ud800", r"\ud800"),
        ("e" + "\u0301" * 5, "e" + "\u0301" * 4 + r"\u0301"),
    ],
    ids=ascii,
)
def test_what_the_eye_would_miss_is_written_out(text, shown):
    assert escape(text) == shown


@pytest.mark.parametrize("text", ["café Việt", "日本語", "مرحبا", "नमस्ते", "🙂", r"[red]<b>\n"])
def test_ordinary_text_is_unchanged(text):
    assert escape(text) == text


def test_lines_keeps_newlines_and_tabs_and_no_other_control():
    assert escape("a\n\tb\r\x08", lines=True) == "a\n\tb" + r"\r\u0008"


@settings(derandomize=True)
@given(st.text(st.characters()))
def test_any_text_becomes_printable_and_stays_so(text):
    shown = escape(text)
    assert shown.isprintable()
    assert escape(shown) == shown
