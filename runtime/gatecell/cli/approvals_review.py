"""Asks a person at a terminal about waiting calls."""

import json
import sys
import termios
import time
from contextlib import suppress
from typing import NoReturn

import typer

from gatecell import Client
from gatecell.cli import approvals_view, arguments
from gatecell.cli.terminal import paint, say, size
from gatecell.errors import BadRequest, Conflict, Disconnected, NotFound, RetryLater
from gatecell.v1.oversight_pb2 import Approval

_IDLE = "No call is waiting. Watching for more; Ctrl-C leaves."


def follow(client: Client) -> NoReturn:
    """Presents each call that waits, now or later, through restarts of the server."""
    if not client.list_approvals():
        say(_IDLE)
    while True:
        with suppress(Disconnected, RetryLater):
            _present_each(client)
        say("The server is gone. Waiting for it to return.", "yellow")
        while not _answers(client):
            time.sleep(0.5)
        say("The server is back.")


def confirm(approval: Approval, changed: str | None) -> bool:
    """Shows the call, with the arguments that would replace its own, and asks."""
    if not _page(approvals_view.describe(approval, size().columns)):
        return False
    return _confirm_change(changed) if changed is not None else _yes("Approve this call?")


def _answers(client: Client) -> bool:
    with suppress(Disconnected, RetryLater):
        client.list_approvals()
        return True
    return False


def _present_each(client: Client) -> None:
    for event in client.watch_approvals():
        if event.settled:
            continue
        try:
            approval = client.get_approval(event.waiting.call_id)
        except (Conflict, NotFound):
            continue
        try:
            _decide(client, approval)
        except (Conflict, NotFound) as error:
            say(f"Your answer was not applied. {error}", "red")
        count = len(client.list_approvals())
        say(f"Still waiting: {count}." if count else _IDLE)


def _decide(client: Client, approval: Approval) -> None:
    print()
    seen = _page(approvals_view.describe(approval, size().columns))
    while True:
        choices = "[a]pprove, [m]odify" if seen else "[v]iew all of it"
        try:
            match _ask(f"{choices}, [d]eny, [s]kip or [q]uit?").strip().lower():
                case "a" | "approve" if seen:
                    client.approve(approval)
                    return say("Approved.", "green")
                case "m" | "modify" if seen:
                    if (changed := _modify(approval)) and _confirm_change(changed):
                        client.approve(approval, arguments=changed)
                        return say("Approved with your arguments.", "green")
                case "d" | "deny":
                    client.deny(approval.call_id, _ask("Reason, which the model is told:"))
                    return say("Denied.", "red")
                case "v" | "view":
                    seen |= _page(approvals_view.describe(approval, size().columns))
                case "s" | "skip":
                    return say("Skipped. It still waits.")
                case "q" | "quit":
                    raise typer.Exit
        except (BadRequest, typer.BadParameter) as error:
            say(str(error), "red")


def _modify(approval: Approval) -> str:
    """The new arguments as JSON text, which is empty if nothing was entered."""
    say("Enter NAME=VALUE or NAME@FILE, one a line, then an empty line; or a whole JSON object.")
    words: list[str] = []
    while line := _ask(">", fresh=not words):
        if line.startswith("{") and not words:
            return line
        words.append(line)
    changes = arguments.from_words(words)
    return json.dumps(json.loads(approval.arguments) | changes) if changes else ""


def _confirm_change(changed: str) -> bool:
    try:
        lines = approvals_view.describe_arguments(changed, size().columns)
    except (ValueError, AttributeError):
        raise BadRequest("The new arguments are not a JSON object.") from None
    return _page(["", *lines]) and _yes("Approve the call with these arguments instead?")


def _page(lines: list[str]) -> bool:
    """Says whether every line was shown. None scrolls out of sight without a key press."""
    step = max(size().lines - 2, 1) if sys.stdout.isatty() else len(lines)
    for start in range(0, len(lines), step):
        if start and _ask(f"-- {len(lines) - start} more lines: Enter goes on, [q] stops --"):
            return False
        print(*lines[start : start + step], sep="\n")
    return True


def _yes(question: str) -> bool:
    return _ask(f"{question} [y/N]").strip().lower() in ("y", "yes")


def _ask(question: str, *, fresh: bool = True) -> str:
    """With `fresh`, what was typed before the question appeared is no answer to it."""
    if fresh and sys.stdin.isatty():
        termios.tcflush(sys.stdin, termios.TCIFLUSH)
    typer.echo(paint(f"{question} ", "cyan"), nl=False)
    return input()
