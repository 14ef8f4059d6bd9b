"""What a tool can do to the guest, which runs beside it as the same user."""

import contextlib
import os

from probing import refused


def stream_out_of_reach():
    for number, mode in enumerate((os.O_RDONLY, os.O_WRONLY, os.O_WRONLY)):
        path = f"/proc/1/fd/{number}"
        attempt = ("open the guest's stream", _open, path, mode | os.O_NONBLOCK)
        refused(*attempt)
        with contextlib.suppress(OSError):  # A mode that its owner can put back is no wall.
            os.chmod(path, 0o600)
        said = refused(*attempt)
    return said


def memory_out_of_reach():
    if os.path.exists("/proc/1") and not os.path.exists("/proc/1/mem"):
        return "this kernel has no such file"
    return refused("open the guest's memory", _open, "/proc/1/mem", os.O_RDONLY)


def print_and_fail(data, code):
    os.write(1, bytes.fromhex(data))
    os._exit(code)


def _open(path, mode):
    os.close(os.open(path, mode))
