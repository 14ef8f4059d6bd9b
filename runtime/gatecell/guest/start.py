"""Splits a new cell's one interpreter into the supervisor and the worker."""

from __future__ import annotations

import os
import sys

from . import worker


def main(at_start: set[str]) -> None:
    """`at_start` names the modules that a plain `python script.py` begins with."""
    if sys.argv[1:] == [worker.COLD]:
        worker.resume(at_start)
        return
    if os.getpid() != 1:
        # The supervisor ends a call by killing every process in sight.
        sys.exit("the gatecell guest runs only as PID 1 of a container")

    # Nothing has been read from the stream yet, so the worker inherits no trace of it.
    stdin, stdout, stderr, job, ready = (os.pipe() for _ in range(5))
    ours = (stdin[1], stdout[0], stderr[0], job[1], ready[0])
    theirs = (stdin[0], stdout[1], stderr[1], job[0], ready[1])
    pid = os.fork()
    if pid == 0:
        for target, fd in enumerate(theirs[:3]):
            os.dup2(fd, target)
        for fd in (*ours, *theirs[:3]):
            os.close(fd)
        worker.serve(sys.argv[1:], at_start, *theirs[3:])
        return

    from .supervisor import Supervisor

    for fd in theirs:
        os.close(fd)
    Supervisor(pid, *ours).serve()
