"""What one call leaves, and what another can find."""

import os
import socket
import time

from probing import nothing, processes, read, wait


def leave(paths, text, seconds):
    for path in paths:
        with open(path, "w") as file:
            file.write(text)
    wait(seconds)


def collect(paths):
    return [read(path) for path in paths]


def listen(port, seconds):
    with socket.create_server(("127.0.0.1", port)):
        wait(seconds)


def leave_a_process(seconds):
    if os.fork() == 0:
        os.setsid()
        os.closerange(0, 64)
        time.sleep(seconds)
        os._exit(0)


def no_other_processes():
    worker = os.getppid()
    others = set(processes()) - {1, worker, os.getpid()}
    if "\nPPid:\t1\n" in read(f"/proc/{worker + 1}/status"):
        others.discard(worker + 1)  # The guest's idle process that holds the worker's memory.
    return nothing("processes in sight", map(str, others))


def environments():
    """Its own, and that of every process that shows it."""
    theirs = (read(f"/proc/{pid}/environ").split("\0") for pid in processes())
    ours = [f"{name}={value}" for name, value in os.environ.items()]
    return sorted({*ours, *(entry for entries in theirs for entry in entries)})
