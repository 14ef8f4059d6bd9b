"""What the guest itself refuses a tool under gVisor, where runsc applies no seccomp profile.

User namespaces matter most. As root of one, a tool would be free of the pids cap and could mount a
larger disk. The rest keeps it from parts of gVisor that the allowlist closes under runc.
"""

from __future__ import annotations

import os

from . import kernel

# Each call's number on these machines. gVisor serves no other ABI beside the native one.
_MACHINES = ("x86_64", "aarch64")
_NUMBERS = {
    "add_key": (248, 217),
    "clone": (56, 220),
    "clone3": (435, 435),
    "io_uring_setup": (425, 425),
    "keyctl": (250, 219),
    "mknod": (133, None),
    "mknodat": (259, 33),
    "process_vm_readv": (310, 270),
    "process_vm_writev": (311, 271),
    "ptrace": (101, 117),
    "setns": (308, 268),
    "socket": (41, 198),
    "socketpair": (53, 199),
    "unshare": (272, 97),
}
_NEW_USER = 0x10000000
_DEVICE = 0o020000  # The bit of a mode that character and block devices share.
_UNIX, _INET, _INET6, _NETLINK = 1, 2, 10, 16
_LOAD, _IF_EQUAL, _IF_ANY_BIT, _RETURN = 0x20, 0x15, 0x45, 0x06
_NUMBER, _ARGUMENTS = 0, 16


def _step(operation: int, value: int, skip: int = 0, or_skip: int = 0) -> int:
    """A struct sock_filter, as one little-endian word."""
    return operation | skip << 16 | or_skip << 24 | value << 32


_ALLOW, _EPERM, _ENOSYS = (_step(_RETURN, answer) for answer in (0x7FFF0000, 0x50001, 0x50026))


def install() -> None:
    if os.getpid() == 1:  # A fresh interpreter for the tool inherits both.
        _seal_stream()
        _filter_calls()


def _seal_stream() -> None:
    """gVisor lets a process of the same user open these through /proc, even those of a hidden one.

    With a change of mode it forgets that they are pipes, and then opens them for nobody.
    """
    for fd in (0, 1, 2):
        os.fchmod(fd, 0)


def _filter_calls() -> None:
    never = ("ptrace", "process_vm_readv", "process_vm_writev", "setns", "keyctl", "add_key")
    rules = {
        "clone": _not_with(_NEW_USER, argument=0),
        "unshare": _not_with(_NEW_USER, argument=0),
        "mknod": _not_with(_DEVICE, argument=1),
        "mknodat": _not_with(_DEVICE, argument=2),
        "socket": _only_for(_UNIX, _INET, _INET6, _NETLINK),
        "socketpair": _only_for(_UNIX),
        # Libraries fall back on this error. A filter cannot read the flags of clone3.
        "clone3": [_ENOSYS],
        "io_uring_setup": [_ENOSYS],
        **{call: [_EPERM] for call in never},
    }
    machine = _MACHINES.index(os.uname().machine)
    program = [_step(_LOAD, _NUMBER)]
    for call, rule in rules.items():
        if (number := _NUMBERS[call][machine]) is not None:
            program += [_step(_IF_EQUAL, number, or_skip=len(rule)), *rule]
    kernel.filter_calls([*program, _ALLOW])


def _not_with(bit: int, argument: int) -> list[int]:
    load = _step(_LOAD, _ARGUMENTS + 8 * argument)
    return [load, _step(_IF_ANY_BIT, bit, or_skip=1), _EPERM, _ALLOW]


def _only_for(*families: int) -> list[int]:
    tests = (_step(_IF_EQUAL, each, skip=len(families) - at) for at, each in enumerate(families))
    return [_step(_LOAD, _ARGUMENTS), *tests, _EPERM, _ALLOW]
