"""The requests to the kernel for which Python has no wrapper.

They go through `_ctypes`, since the `ctypes` package around it costs four times as much to import.
"""

from __future__ import annotations

import _ctypes
import os

_PR_SET_DUMPABLE, _PR_SET_SECCOMP, _SECCOMP_MODE_FILTER = 4, 22, 2
_MADV_POPULATE_WRITE = 23


class Word(_ctypes._SimpleCData):  # type: ignore[type-arg]
    _type_ = "L"


def address_of(name: str) -> int:
    return _ctypes.dlsym(_ctypes.dlopen(None), name)  # type: ignore[arg-type]


def libc(name: str, *arguments: int | bytes) -> int:
    words = tuple(Word(each) if isinstance(each, int) else each for each in arguments)
    result: int = _ctypes.call_function(address_of(name), words)
    return result


def hide_from_own_user() -> None:
    """Put this process's memory and descriptors out of reach of others with the same uid."""
    if libc("prctl", _PR_SET_DUMPABLE, 0, 0, 0, 0):
        raise OSError("prctl(PR_SET_DUMPABLE) was refused")


def filter_calls(instructions: list[int]) -> None:
    """Put this process and its children under a seccomp filter, for good."""
    code = (Word * len(instructions))(*instructions)
    program = (Word * 2)(len(instructions), _ctypes.addressof(code))  # struct sock_fprog
    if libc("prctl", _PR_SET_SECCOMP, _SECCOMP_MODE_FILTER, _ctypes.addressof(program), 0, 0):
        raise OSError("prctl(PR_SET_SECCOMP) was refused")


def is_gvisor() -> bool:
    """gVisor gives the same made-up date as its kernel's on every machine."""
    system = os.uname()
    return "Jan 10 15:06:54 PST 2016" in system.version or "gvisor" in system.release


def census() -> tuple[int, int]:
    """The threads that exist and the bytes of memory in use, in all that this kernel runs."""
    words = (Word * 16)()  # struct sysinfo, on a 64-bit machine.
    libc("sysinfo", _ctypes.addressof(words))
    return words[10] & 0xFFFF, words[4] - words[5]


def own_pages() -> None:
    """Copy now what a fork left shared. Page by page, that would take a third of a short call.

    Before Linux 5.14 this fails, and the pages are copied as they are written.
    """
    with open("/proc/self/maps", "rb", buffering=0) as maps:
        lines = maps.readall().splitlines()
    for line in lines:
        span, mode, _ = line.split(b" ", 2)
        if mode == b"rw-p":
            start, end = (int(address, 16) for address in span.split(b"-"))
            libc("madvise", start, end - start, _MADV_POPULATE_WRITE)
