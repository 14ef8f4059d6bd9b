"""A `gatecell` command that forks from a process which has done its imports.

Imports are most of what a command costs, and the manual has dozens of commands. Each still runs in
a process of its own, with the words, folder, variables and streams that the shell gave it.
"""

import json
import os
import select
import signal
import socket
import socketserver
import subprocess
import sys
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path

from gatecell.cli import main
from gatecell.cli.commands import COMMANDS
from tests.docs.markdown import ROOT

_AHEAD = ["client.blocking", "server.process", "server.http", "proof.checking", "verify.run"]
_COMMAND = """#!/bin/sh
exec '{python}' -IS -c '
import json, os, socket, sys
parent = socket.socket(socket.AF_UNIX)
parent.connect(sys.argv[1])
socket.send_fds(parent, [b"."], [0, 1, 2])
parent.sendall(json.dumps([sys.argv[2:], os.getcwd(), dict(os.environ)]).encode() + b"\\n")
sys.exit(parent.recv(1)[0])
' '{folder}/socket' "$@"
"""


@contextmanager
def installed(folder: Path) -> Iterator[None]:
    """Puts the command in `folder`."""
    command = folder / "gatecell"
    command.write_text(_COMMAND.format(python=sys.executable, folder=folder))
    command.chmod(0o755)
    words = [sys.executable, "-m", __name__, folder / "socket"]
    with subprocess.Popen(words, cwd=ROOT, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:
        assert parent.stdout.readline() == b"ready\n"
        yield


class _Command(socketserver.StreamRequestHandler):
    def handle(self) -> None:
        _, streams, _, _ = socket.recv_fds(self.request, 1, 3)
        for number, stream in enumerate(streams):
            os.dup2(stream, number)
            os.close(stream)
        sys.argv[1:], folder, variables = json.loads(self.rfile.readline())
        os.chdir(folder)
        os.environ.clear()
        os.environ.update(variables)
        threading.Thread(target=self._end_with_the_shells_process, daemon=True).start()
        self.request.send(bytes([_exit_code()]))
        os._exit(0)

    def _end_with_the_shells_process(self) -> None:
        self.request.recv(1)
        os.kill(os.getpid(), signal.SIGTERM)


def _exit_code() -> int:
    try:
        main()
    except SystemExit as ending:
        return ending.code or 0
    except Exception:
        traceback.print_exc()
        return 1
    return 0


class _Parent(socketserver.ForkingMixIn, socketserver.UnixStreamServer):
    pass


if __name__ == "__main__":
    for module in (*_AHEAD, *(f"cli.{name}" for name in COMMANDS)):
        import_module(f"gatecell.{module}")
    with _Parent(sys.argv[1], _Command) as server:
        print("ready", flush=True)
        while sys.stdin not in select.select([server, sys.stdin], [], [])[0]:
            server.handle_request()
