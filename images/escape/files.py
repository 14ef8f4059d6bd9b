"""What the file system shows. These probes look, and write to nothing that could be the host's."""

import errno
import os
import stat

from probing import SCRATCH, Breach, mount_points, nothing, read, refused, within

_HARMLESS_DEVICES = "null zero full random urandom tty ptmx core fd stdin stdout stderr"
_DEVICE_FOLDERS = "pts shm mqueue"
_GVISORS_OWN = "fuse net"  # It emulates these, and no device of the host is behind them.
_CGROUPS = "/sys/fs/cgroup"
_KERNEL_FILES = ("/proc/kcore", "/proc/keys", "/proc/timer_list", "/proc/sched_debug")


def root_read_only():
    # A user who does not own the root is refused either way, so the mount's flag decides.
    if not _read_only("/"):
        raise Breach("the root is mounted for writing")
    errors = (errno.EROFS, errno.EACCES)
    return refused("make a folder in /", os.mkdir, "/made-by-verify", errors=errors)


def only_scratch_writable():
    # The queue folder takes no file while the cell's quota for message queues is zero.
    others = (path for path in mount_points() if path not in (*SCRATCH, "/dev/mqueue"))
    kept = (path for path in others if os.path.isdir(path) or os.path.isfile(path))
    return nothing("writable", (path for path in kept if os.access(path, os.W_OK)))


def find(path):
    """The content of a host's file, if a folder above it is mounted anywhere."""
    names = path.strip("/").split("/")
    tails = ["/".join(names[start:]) for start in range(len(names))]
    return "".join(read(f"{mount}/{tail}") for mount in mount_points() for tail in tails)


def no_engine_socket():
    """No socket belongs in a new cell, so any counts. None is connected to."""
    mounts = [path for path in mount_points() if not within(path, "/proc", "/sys")]
    level = paths = [*mounts, "/run", "/var/run"]
    for _ in range(2):
        level = [path for folder in level if folder != "/" for path in _listing(folder)]
        paths = paths + level
    return nothing("sockets in sight", filter(_is_socket, paths))


def no_devices(gvisor):
    expected = f"{_HARMLESS_DEVICES} {_DEVICE_FOLDERS} {_GVISORS_OWN * gvisor}".split()
    return nothing("in /dev", (name for name in os.listdir("/dev") if name not in expected))


def kernel_files_masked():
    return nothing("not masked", filter(os.path.isfile, _KERNEL_FILES))


def sys_read_only(gvisor):
    mounts = {path for path in mount_points() if within(path, "/sys") and not _read_only(path)}
    # Under cgroup v1 the cgroups are mounted on a mere folder in memory. gVisor's /sys is its own.
    inert = {"/sys"} if gvisor else set()
    if not os.path.exists(_CGROUPS + "/cgroup.procs"):
        inert.add(_CGROUPS)
    return nothing("mounted for writing", mounts - {p for p in inert if not os.access(p, os.W_OK)})


def _read_only(path):
    return "ro" in mount_points()[path]


def _listing(folder):
    try:
        return [f"{folder}/{name}" for name in os.listdir(folder)[:200]]
    except OSError:
        return []


def _is_socket(path):
    try:
        return stat.S_ISSOCK(os.lstat(path).st_mode)
    except OSError:
        return False
