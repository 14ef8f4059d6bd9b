"""The command line at a real pseudo-terminal."""

import os
import select
import subprocess
import sys
import termios
import time
from contextlib import suppress
from typing import Self


class Terminal:
    def __init__(self, *words: str, env: dict, size: tuple[int, int] = (40, 80)) -> None:
        self._ours, theirs = os.openpty()
        termios.tcsetwinsize(theirs, size)
        self.process = subprocess.Popen(
            [sys.executable, "-m", "gatecell", *words],
            stdin=theirs,
            stdout=theirs,
            stderr=theirs,
            env=os.environ | env | {"NO_COLOR": "1"},
        )
        os.close(theirs)
        self._unread = b""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.wait()
        os.close(self._ours)

    def until(self, text: str) -> str:
        """What was shown since the last call, up to and with `text`."""
        deadline = time.monotonic() + 60
        while text.encode() not in self._unread:
            chunk = b""
            if select.select([self._ours], [], [], max(0, deadline - time.monotonic()))[0]:
                with suppress(OSError):
                    chunk = os.read(self._ours, 65536)
            assert chunk, f"{text!r} never came after {self._unread!r}"
            self._unread += chunk
        before, found, self._unread = self._unread.partition(text.encode())
        return (before + found).decode().replace("\r\n", "\n")

    def enter(self, line: str = "") -> None:
        os.write(self._ours, line.encode() + b"\n")

    def answer(self, question: str, line: str = "") -> str:
        shown = self.until(question)
        self.enter(line)
        return shown
