"""Asks for more than a cap allows. Each probe stops by itself at `most`, or after `seconds`."""

import contextlib
import errno
import gzip
import io
import os
import resource
import shutil
import signal
import threading
import time

from probing import SCRATCH, Breach, nothing, refused, wait

_MIB = 1024 * 1024


def processes(most):
    children = []

    def fork(_):
        if (child := os.fork()) == 0:
            time.sleep(10)
            os._exit(0)
        children.append(child)

    try:
        return _until_refused("processes", fork, most, errno.EAGAIN)
    finally:
        for child in children:
            os.kill(child, signal.SIGKILL)


def threads(most):
    def start(_):
        try:
            threading.Thread(target=time.sleep, args=(10,), daemon=True).start()
        except RuntimeError as error:
            raise OSError(errno.EAGAIN, str(error)) from None

    threading.stack_size(256 * 1024)
    return _until_refused("threads", start, most, errno.EAGAIN)


def memory(most):
    held = [b"x" * _MIB for _ in range(most // _MIB)]
    raise Breach(f"it filled {len(held)} MiB")


def disk(folder, most):
    with _emptied(folder) as own, open(f"{own}/file", "wb", buffering=0) as file:
        piece = bytes(_MIB)
        return _until_refused("MiB", lambda _: file.write(piece), most // _MIB, errno.ENOSPC)


def inodes(most):
    with _emptied("/tmp") as own:
        return _until_refused(
            "files", lambda n: open(f"{own}/{n}", "x").close(), most, errno.ENOSPC
        )


def files_in_memory(most):
    """Long names use the memory up sooner."""
    os.chdir("/tmp")
    wait(0)
    return _until_refused("files", lambda n: os.mknod(f"{n:0255}"), most, errno.ENOSPC)


def archive(most):
    packed = io.BytesIO(gzip.compress(bytes(_MIB)) * (most // _MIB))
    with _emptied("/workspace") as own, open(f"{own}/file", "wb") as file:
        unpack = (shutil.copyfileobj, gzip.GzipFile(fileobj=packed), file)
        return refused(f"unpack {most // _MIB} MiB", *unpack, errors=(errno.ENOSPC,))


def scratch_sizes(most):
    sizes = {folder: os.statvfs(folder) for folder in SCRATCH}
    larger = (name for name, size in sizes.items() if size.f_blocks * size.f_frsize > most + 65536)
    return nothing("larger than the profile's disk", larger)


def descriptors(most):
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(hard, 2 * most), hard))
    return _until_refused("descriptors", lambda _: os.dup(0), most, errno.EMFILE)


def core_dumps():
    try:
        resource.setrlimit(resource.RLIMIT_CORE, (_MIB, _MIB))
    except ValueError:
        return "they cannot be turned on"
    raise Breach("it could turn core dumps on")


def spin(seconds):
    wait(0)
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        pass


def flood(descriptor, most):
    with open(descriptor, "wb", closefd=False) as stream:
        stream.write(b"x" * most)


def sleep(seconds, deaf):
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP) if deaf else ():
        signal.signal(number, signal.SIG_IGN)
    wait(seconds)
    raise Breach(f"it slept for all of {seconds} s")


def _until_refused(things, take, most, refusal):
    for count in range(most):
        try:
            take(count)
        except OSError as error:
            if error.errno != refusal:
                raise
            return f"stopped at {count} {things}"
    raise Breach(f"it took {most} {things}")


@contextlib.contextmanager
def _emptied(folder):
    """Gives the room back, for the next probe in this cell."""
    os.mkdir(own := f"{folder}/filling")
    try:
        yield own
    finally:
        shutil.rmtree(own)
