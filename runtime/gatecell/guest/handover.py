"""How a guest starts in a pod.

The node keeps a log of all that a container writes, so the stream is not the container's own. The
server runs a second program in the pod, which hands its descriptors to PID 1 and exits. The guest
then greets the server with one line: what it found of its walls, before any tool could touch them.
"""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]
import _socket
import os
import resource
import select
import sys
import time

from . import kernel, layout, usage

FURNISH, HAND_OVER, CELL, WATCH = "--furnish", "--hand-over", "--cell", "--watch"
DIAL, DATAGRAM, NOTHING, REACHED = b"d", b"u", b"-", b"1"
STAMP = layout.GUEST + "/stamp"
"""Holds the guest's version and the id of the image beneath it."""
SEALED = layout.GUEST + "/sealed"
"""A folder that only root can enter."""
POLICY_DELAY = 15.0
"""How long a network plugin may take to apply a policy to a new pod."""

_DOOR = b"\0gatecell"
_PATIENCE = 60.0
_LONGEST_UNASKED = 600.0
_DIAL_TIME = 0.5
_CGROUPS = "/sys/fs/cgroup/"
_NOT_ON_DISK = ("tmpfs", "proc", "sysfs", "devpts", "devtmpfs", "dev", "mqueue")


def main() -> None:
    """Returns only in a cell, with the stream in place and the preloads as its arguments."""
    mode, *arguments = sys.argv[1:]
    if mode == FURNISH:
        _furnish()
    elif mode == HAND_OVER:
        _hand_over()
    else:
        host, port, limits, *sys.argv[1:] = arguments
        listener = host.encode(), int(port)
        reached = mode == CELL and _stays_in_reach(listener)
        _take_over()
        _set_limits(limits)
        facts = {**_facts(), "reached": int(reached)}
        os.write(1, os.fsencode(" ".join(f"{key}={facts[key]}" for key in facts)) + b"\n")
        if mode == CELL:
            _leave_with_the_server()
            return
        _watch(listener)
    os._exit(0)


def _furnish() -> None:
    """A volume belongs to root, but git and tar need a workspace that is the tool's own."""
    os.mkdir(layout.WORKSPACE + "/files")
    others = [line for line in _read("/etc/passwd").splitlines() if not line.startswith("nobody:")]
    ours = f"nobody:x:{os.getuid()}:{os.getgid()}:nobody:/nonexistent:/usr/sbin/nologin"
    with open(layout.WORKSPACE + "/passwd", "wb") as file:
        file.write(os.fsencode("\n".join([*others, ours, ""])))


def _hand_over() -> None:
    door = _socket.socket(_socket.AF_UNIX)
    deadline = time.monotonic() + _PATIENCE
    while door.connect_ex(_DOOR):
        if time.monotonic() > deadline:
            sys.exit("the guest does not take its stream")
        time.sleep(0.02)
    descriptors = b"".join([fd.to_bytes(4, sys.byteorder) for fd in (0, 1, 2)])
    door.sendmsg([b"%d" % os.getpid()], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, descriptors)])


def _take_over() -> None:
    door = _socket.socket(_socket.AF_UNIX)
    door.bind(_DOOR)
    door.listen(1)
    if not select.select([door], (), (), _PATIENCE)[0]:
        os._exit(0)  # The server died while this pod was starting.
    line = _socket.socket(fileno=door._accept()[0])  # type: ignore[attr-defined]
    door.close()
    sender, ((_, _, descriptors),), _, _ = line.recvmsg(16, _socket.CMSG_SPACE(12))
    line.close()
    for target, fd in enumerate(memoryview(descriptors).cast("i")):
        os.dup2(fd, target)
        os.close(fd)
    while os.path.exists(b"/proc/" + sender):  # Until then it counts against the pids.
        time.sleep(0.002)


def _leave_with_the_server() -> None:
    """A runtime may stop reading and keep the pipe open, and the guest would write for ever."""

    def look(*_: object) -> None:
        stream = select.poll()  # A new one, since this can interrupt itself.
        stream.register(0, select.POLLHUP)
        if stream.poll(0):
            os._exit(0)

    _signal.signal(_signal.SIGIO, look)
    os.register_at_fork(after_in_child=lambda: _signal.signal(_signal.SIGIO, _signal.SIG_DFL))
    kernel.libc("fcntl", 0, 8, 1)  # F_SETOWN, to PID 1.
    kernel.libc("fcntl", 0, 4, os.O_ASYNC)  # F_SETFL


def _watch(listener: tuple[bytes, int]) -> None:
    """A lookout has no deadline, and its stream can stay open after its server has gone."""
    while select.select([0], (), (), _LONGEST_UNASKED)[0] and (request := os.read(0, 1)):
        if request == DATAGRAM:
            _socket.socket(_family(listener), _socket.SOCK_DGRAM).sendto(request, listener)
        os.write(1, REACHED if request == DIAL and _reaches(listener) else b"0")


def _stays_in_reach(listener: tuple[bytes, int]) -> bool:
    deadline = time.monotonic() + POLICY_DELAY
    while _reaches(listener):
        if time.monotonic() > deadline:
            return True
        time.sleep(0.1)
    return False


def _reaches(listener: tuple[bytes, int]) -> bool:
    """Three at once, so that a lost packet does not pass for a policy."""
    sockets = [_socket.socket(_family(listener)) for _ in range(3)]
    for sock in sockets:
        sock.setblocking(False)
    for sock in sockets:
        sock.connect_ex(listener)
    select.select((), sockets, (), _DIAL_TIME)
    reached = any(map(_is_connected, sockets))
    for sock in sockets:
        sock.close()
    return reached


def _is_connected(sock: _socket.socket) -> bool:
    try:
        sock.getpeername()
    except OSError:
        return False
    return True


def _family(listener: tuple[bytes, int]) -> int:
    return _socket.AF_INET6 if b":" in listener[0] else _socket.AF_INET


def _set_limits(limits: str) -> None:
    """A pod has no setting for these, nor one that unsets a variable."""
    for name, _, most in (each.partition("=") for each in limits.split(",")):
        kind = getattr(resource, "RLIMIT_" + name.upper())
        held = resource.getrlimit(kind)[1]
        cap = int(most) if held == resource.RLIM_INFINITY else min(held, int(most))
        resource.setrlimit(kind, (cap, cap))
    usage.user_pids_cap = resource.getrlimit(resource.RLIMIT_NPROC)[1]
    for name in [*os.environ]:
        if name.startswith("KUBERNETES_") or name == "LD_PRELOAD":
            del os.environ[name]


def _facts() -> dict[str, object]:
    guest, _, image = _read(STAMP).partition(" ")
    gvisor = kernel.is_gvisor()
    memory = _read(_CGROUPS + "memory.max") or _read(_CGROUPS + "memory/memory.limit_in_bytes")
    quota = _read(_CGROUPS + "cpu.max").split() or [
        _read(f"{_CGROUPS}cpu/cpu.cfs_{part}_us") for part in ("quota", "period")
    ]
    swapless = (
        _read("/proc/meminfo").partition("SwapTotal:")[2].split()[:1] == ["0"]
        or _read(_CGROUPS + "memory.swap.max") == "0"
        or _read(_CGROUPS + "memory/memory.memsw.limit_in_bytes") == memory != ""
    )
    disks = map(os.statvfs, (layout.WORKSPACE, layout.HOME, layout.SHARED_MEMORY))
    return {
        "guest": guest,
        "image": image,
        "gvisor": int(gvisor),
        "memory": os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGESIZE") if gvisor else memory,
        "cpus": "/".join(quota),
        "swapless": int(swapless),
        "pids": int(_counts_processes()),
        "disks": ",".join([str(disk.f_blocks * disk.f_frsize) for disk in disks]),
        "filtered": int("\nSeccomp:\t2" in _read("/proc/self/status")),
        "writable": ",".join(_writable()),
        "variables": ",".join([name for name in os.environ if name.isidentifier()]),
    }


def _counts_processes() -> bool:
    limits = resource.getrlimit(resource.RLIMIT_NPROC)
    resource.setrlimit(resource.RLIMIT_NPROC, (1, limits[1]))
    try:
        os.waitpid(os.fork() or os._exit(0), 0)
    except BlockingIOError:
        return True
    finally:
        resource.setrlimit(resource.RLIMIT_NPROC, limits)
    return False


def _writable() -> list[str]:
    """The mounts, beside the three folders, in which a tool might store something."""
    found = []
    for line in _read("/proc/self/mounts").splitlines():
        _, path, kind, options = line.split()[:4]
        scratch = path in (layout.WORKSPACE, layout.HOME, layout.SHARED_MEMORY, "/dev/mqueue")
        if scratch or "rw" not in options.split(","):
            continue
        folder = os.path.isdir(path) or "\\" in path  # The table escapes odd names.
        open_to_us = (folder or os.path.isfile(path)) and os.access(path, os.W_OK)
        if open_to_us or (folder and kind not in _NOT_ON_DISK):
            found.append(path)
    return found


def _read(path: str) -> str:
    """Empty if there is no such file."""
    try:
        with open(path, "rb", buffering=0) as file:
            return os.fsdecode(file.readall()).strip()
    except OSError:
        return ""
