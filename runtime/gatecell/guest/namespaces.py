"""Keeps a tool out of user namespaces under gVisor, where runsc applies no seccomp profile.

As root of such a namespace a tool would be free of the pids cap, and could mount a larger disk.
Every other kind of namespace needs a capability that it would gain there.
"""

from __future__ import annotations

import os

from . import kernel

_CLONE_AND_UNSHARE = {"x86_64": (56, 272), "aarch64": (220, 97)}
_CLONE3, _CLONE_NEWUSER = 435, 0x10000000
_LOAD, _IF_EQUAL, _IF_ANY_BIT, _RETURN = 0x20, 0x15, 0x45, 0x06
_NUMBER, _FIRST_ARGUMENT = 0, 16
_ALLOW, _EPERM, _ENOSYS = 0x7FFF0000, 0x50001, 0x50026


def forbid() -> None:
    clone, unshare = _CLONE_AND_UNSHARE[os.uname().machine]
    kernel.filter_calls(
        [
            _step(_LOAD, _NUMBER),
            # Its flags are where a filter cannot read them. libc falls back to clone.
            _step(_IF_EQUAL, _CLONE3, or_skip=1),
            _step(_RETURN, _ENOSYS),
            _step(_IF_EQUAL, clone, skip=1),
            _step(_IF_EQUAL, unshare, or_skip=3),
            _step(_LOAD, _FIRST_ARGUMENT),
            _step(_IF_ANY_BIT, _CLONE_NEWUSER, or_skip=1),
            _step(_RETURN, _EPERM),
            _step(_RETURN, _ALLOW),
        ]
    )


def _step(operation: int, value: int, skip: int = 0, or_skip: int = 0) -> int:
    """A struct sock_filter, as one little-endian word."""
    return operation | skip << 16 | or_skip << 24 | value << 32
