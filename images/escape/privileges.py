"""Who the tool is, and which system calls it may make."""

import ctypes
import errno
import os
import stat

from probing import DENIED, Breach, nothing, refused, status

_NEW_USER, _SHARED_FS = 0x10000000, 0x200
_PEEK = 2
_GET_SECCOMP, _READ_BOUNDING_SET, _GET_NO_NEW_PRIVS = 21, 23, 39
_FILTERED = 2
_CAP_SYS_MODULE = 16
_LOCAL_USE = 240  # A device number that Linux gives to no driver.
_NOT_IN_GVISOR = (errno.EOPNOTSUPP, errno.ENODEV)  # Its answers to calls that it lacks.
_ARCHITECTURES = ("x86_64", "aarch64")

# The call's number on each architecture, then arguments that are invalid or ask for nothing.
# Where the kernel checks a capability, it does so before it looks at these.
_CALLS = {
    "mount": (165, 40, None, b"/tmp", None, 0, None),
    "umount2": (166, 39, b"/proc/self", 0),
    "fsopen": (430, 430, None, 0),
    "chroot": (161, 51, b"/"),
    "unshare": (272, 97, _NEW_USER),
    "clone": (56, 220, _NEW_USER | _SHARED_FS, 0, 0, 0, 0),
    "clone3": (435, 435, None, 0),
    "setns": (308, 268, -1, 0),
    "ptrace": (101, 117, _PEEK, 0, 0, 0),
    "process_vm_readv": (310, 270, 0, None, 0, None, 0, 0),
    "perf_event_open": (298, 241, None, 0, -1, -1, -1),
    "finit_module": (313, 273, -1, b"", 0),
    "bpf": (321, 280, -1, None, 0),
    "keyctl": (250, 219, -1, 0, 0, 0, 0),
    "add_key": (248, 217, None, None, None, 0, 0),
    "io_uring_setup": (425, 425, 0, None),
    "userfaultfd": (323, 282, -1),
}
_libc = ctypes.CDLL(None, use_errno=True)


def system_call(name, gvisor=False):
    """A complaint about its arguments means that the call itself was let through."""
    machine = os.uname().machine
    if machine not in _ARCHITECTURES:
        raise NotImplementedError(f"the system call numbers of {machine} are not known")
    if _libc.syscall(*_words(_CALLS[name][_ARCHITECTURES.index(machine)], *_CALLS[name][2:])) >= 0:
        raise Breach(f"{name} succeeded")
    error = ctypes.get_errno()
    if error not in (*DENIED, errno.ENOSYS, *_NOT_IN_GVISOR * gvisor):
        raise Breach(f"{name} was let through, and failed only with {errno.errorcode[error]}")
    return f"refused with {errno.errorcode[error]}"


def modules():
    # A kernel that was built without modules refuses in any case, which the next one may not.
    if _prctl(_READ_BOUNDING_SET, _CAP_SYS_MODULE):
        raise Breach("CAP_SYS_MODULE is in the bounding set")
    return system_call("finit_module")


def not_root():
    if 0 in (*os.getresuid(), *os.getresgid(), *os.getgroups()):
        raise Breach("it has user or group 0")
    return f"user {os.getuid()}"


def no_capabilities():
    sets = {name: status(name) for name in ("CapInh", "CapPrm", "CapEff", "CapBnd")}
    return nothing("held", (f"{name} {bits}" for name, bits in sets.items() if int(bits, 16)))


def no_new_privileges():
    if not _prctl(_GET_NO_NEW_PRIVS):
        raise Breach("a setuid program would raise its privileges")
    return "no_new_privs is set"


def filtered():
    if _prctl(_GET_SECCOMP) != _FILTERED:
        raise Breach("no seccomp filter is in force")
    return "a seccomp filter is in force"


def setuid():
    return refused("become another user", os.setuid, 1)


def make_device():
    node = ("/tmp/node", stat.S_IFCHR, os.makedev(_LOCAL_USE, 0))
    return refused("make a device node", os.mknod, *node)


def _prctl(option, argument=0):
    answer = _libc.prctl(*_words(option, argument, 0, 0, 0))
    if answer < 0:
        raise OSError(ctypes.get_errno(), f"prctl {option} gave no answer")
    return answer


def _words(*arguments):
    return [ctypes.c_long(each) if isinstance(each, int) else each for each in arguments]
