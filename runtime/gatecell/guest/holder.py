"""A process that shares the worker's memory and does nothing, so that the worker can exit at once.

The kernel frees a process's memory before it tells the parent of the exit, which takes a fifth of a
short call and a third of one with pandas. While another process uses that memory, it is not freed.
"""

from __future__ import annotations

import _ctypes
import _signal  # type: ignore[import-not-found]

from . import kernel

_CLONE_VM, _CLONE_FILES, _CLONE_PARENT = 0x100, 0x400, 0x8000
_STACK = 16 * 1024


def start() -> int | None:
    """Returns its pid. It is the supervisor's child, so the tool's `wait` never sees it."""
    if kernel.is_gvisor():
        return None
    stack = (kernel.Word * (_STACK // 8))()
    _ctypes.Py_INCREF(stack)  # It must outlast the interpreter.
    top = (_ctypes.addressof(stack) + _STACK) & ~15
    # A handler of Python's that ran there would act on the worker's memory.
    mask = _signal.pthread_sigmask(_signal.SIG_BLOCK, _signal.valid_signals())
    flags = _CLONE_VM | _CLONE_FILES | _CLONE_PARENT
    pid = kernel.libc("clone", kernel.address_of("pause"), top, flags, 0)
    _signal.pthread_sigmask(_signal.SIG_SETMASK, mask)
    return pid if pid > 0 else None
