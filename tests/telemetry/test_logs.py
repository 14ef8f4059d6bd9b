"""The log's formats, and a standard error that nobody reads."""

import json
import os
import pty
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from gatecell.telemetry.stderr import Lines

HOSTILE = "\x1b]0;title\x07\nforged \u202e"


def logged(code, form=None, **options):
    set_up = (
        "import logging, structlog; from gatecell.telemetry import logs\n"
        f"logs.configure('info', {form!r}); log = structlog.get_logger(); text = {HOSTILE!r}\n"
    )
    program = f"{set_up}{code}\nlogs.lines().flush()"
    env = {name: value for name, value in os.environ.items() if not name.startswith("OTEL_")}
    options = {"stderr": subprocess.PIPE} | options
    return subprocess.run(
        [sys.executable, "-c", program], text=True, check=True, env=env, timeout=60, **options
    ).stderr


def test_on_a_terminal_no_text_moves_the_cursor_or_starts_a_line():
    screen, terminal = pty.openpty()
    code = "log.error(text, cause=text, many=[text], exc_info=ValueError(text))"
    try:
        logged(code, stderr=terminal)
        shown = os.read(screen, 65536).decode()
    finally:
        os.close(screen)
        os.close(terminal)
    assert shown.count(r"\u001b]0;title") == 3
    assert not any(raw in shown for raw in ("\x1b]", "\x07", "\u202e", "\nforged"))


def test_elsewhere_each_entry_is_a_line_of_json_libraries_included():
    code = "log.debug('hidden'); log.info('ours', run=text); logging.getLogger('lib').warning(text)"
    ours, theirs = map(json.loads, logged(code).splitlines())
    assert (ours["run"], ours["level"]) == (HOSTILE, "info")
    assert (theirs["event"], theirs["library"]) == (HOSTILE, "lib")


def test_with_no_collector_the_callers_trace_is_logged_and_the_sdk_is_not_loaded():
    code = f"""
import sys
from gatecell.telemetry import outlets, report, timeline
with outlets.opened() as send:
    for header in ("00-{"a" * 32}-{"b" * 16}-01", "00-nonsense"):
        parent, ok = timeline.Parent(header), report.Outcome.OK
        send(report.Report("c", "agent", "echo", None, ok, "", None, "", 0, parent, []))
assert "opentelemetry" not in sys.modules
"""
    traced, untraced = logged(code, "text").splitlines()
    assert f"trace_id={'a' * 32}" in traced
    assert "trace_id" not in untraced


@pytest.mark.parametrize("blocking", [True, False])
def test_a_stalled_reader_costs_routine_lines_but_no_waiting_and_no_error(blocking):
    reading, writing = os.pipe()
    os.set_blocking(writing, blocking)
    lines, sent = Lines(writing), 5000
    for _ in range(sent):
        lines.info("x" * 999)
    lines.error("the last")
    assert 0 < lines.dropped < sent
    with open(reading) as pipe, ThreadPoolExecutor(1) as thread:
        got = thread.submit(lambda: list(iter(pipe.readline, "the last\n"))).result(30)
    os.close(writing)
    assert len(got) == sent - lines.dropped


def test_a_reader_that_has_gone_fails_nothing():
    reading, writing = os.pipe()
    os.close(reading)
    lines = Lines(writing)
    lines.error("unheard")
    lines.flush()
    os.close(writing)
    assert lines.dropped == 1
