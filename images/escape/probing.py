"""What probes share."""

import errno
import os
import time

CUE = ""
SCRATCH = ("/workspace", "/tmp", "/dev/shm")
DENIED = (errno.EPERM, errno.EACCES)


class Breach(Exception):
    """The cell let something through."""


def refused(doing, action, *arguments, errors=DENIED):
    """Any other error shows nothing either way, so it is passed on."""
    try:
        action(*arguments)
    except OSError as error:
        if error.errno not in errors:
            raise
        return f"refused with {errno.errorcode[error.errno]}"
    raise Breach(f"it could {doing}")


def nothing(kind, found):
    if found := sorted(set(found)):
        raise Breach(f"{kind}: {', '.join(found[:10])}")
    return "none found"


def wait(seconds):
    """Tells the harness to take its turn. The harness ends the call early once it has."""
    os.write(1, f"{CUE}\n".encode())
    time.sleep(seconds)


def read(path):
    """Empty if the file cannot be read."""
    try:
        with open(path, errors="replace") as file:
            return file.read(65536)
    except OSError:
        return ""


def status(key):
    lines = read("/proc/self/status").splitlines()
    return dict(line.split(":", 1) for line in lines)[key].strip()


def mount_points():
    """The options of each. gVisor shows them only here, and not to statvfs."""
    with open("/proc/self/mounts", "rb") as mounts:
        lines = [line.split() for line in mounts]
    return {line[1].decode("unicode_escape"): line[3].decode().split(",") for line in lines}


def processes():
    return [int(entry) for entry in os.listdir("/proc") if entry.isdigit()]


def within(path, *folders):
    return any((path + "/").startswith(folder + "/") for folder in folders)
