"""A folder on this machine, in which no link is followed and no name leads outside.

Each step of a path is opened from the one before, so this holds while other programs change it too.
"""

import errno
import hashlib
import os
import secrets
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import BufferedReader
from pathlib import Path
from typing import Self

from gatecell.client.workspace.values import File
from gatecell.client.workspace.wire import Content
from gatecell.errors import GatecellError

_ENTER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
_OF_THE_DISK = (errno.ENOSPC, errno.EDQUOT, errno.EIO, errno.EROFS)


class Obstructed(GatecellError):
    """One path cannot be reached or changed, and the message says why. Others may be."""


class Folder:
    def __init__(self, root: Path, *, create: bool = False) -> None:
        """`root` is the user's own choice, so it may be a link."""
        self.root = Path(os.path.realpath(root))
        try:
            if create:
                self.root.mkdir(parents=True, exist_ok=True)
            self._fd = os.open(self.root, _ENTER)
        except OSError as error:
            raise GatecellError(f"{root} cannot be used as a folder: {error.strerror}.") from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        os.close(self._fd)

    def look(self, path: str, *, digest: bool = True) -> File | None:
        with suppress(FileNotFoundError), self._parent(path) as (fd, name):
            found = os.stat(name, dir_fd=fd, follow_symlinks=False)
            file = File(path, "folder", stat.S_IMODE(found.st_mode), found.st_mtime_ns)
            if stat.S_ISDIR(found.st_mode):
                return file
            if stat.S_ISLNK(found.st_mode):
                return file._replace(kind="link", mode=0o777, target=os.readlink(name, dir_fd=fd))
            if not stat.S_ISREG(found.st_mode):
                raise Obstructed("it is a special file")
            file = file._replace(kind="file", size=found.st_size)
            if not digest:
                return file
            with _open(fd, name) as content:
                return file._replace(sha256=hashlib.file_digest(content, "sha256").digest())
        return None

    def names(self, path: str) -> list[str]:
        """What is in a folder; `""` is the root."""
        with self._parent(f"{path}/*" if path else "*") as (fd, _):
            return sorted(os.listdir(fd))

    def open(self, path: str) -> BufferedReader:
        with self._parent(path) as (fd, name):
            return _open(fd, name)

    def put(self, file: File, content: Content = ()) -> None:
        """Replaces a file or link in one step, and only with whole content."""
        with self._parent(file.path, create=True) as (fd, name):
            if file.kind == "folder":
                with suppress(FileExistsError):
                    os.mkdir(name, dir_fd=fd)
                return
            draft = f".gatecell-{secrets.token_hex(8)}"
            try:
                if file.kind == "link":
                    os.symlink(file.target, draft, dir_fd=fd)
                else:
                    new = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=fd)
                    with open(new, "wb") as written:
                        written.writelines(content)
                        os.fchmod(new, file.mode & 0o777)
                os.utime(draft, ns=(file.mtime_ns,) * 2, dir_fd=fd, follow_symlinks=False)
                os.replace(draft, name, src_dir_fd=fd, dst_dir_fd=fd)
            except BaseException:
                with suppress(FileNotFoundError):
                    os.unlink(draft, dir_fd=fd)
                raise

    def finish(self, folder: File) -> None:
        """Gives a folder its mode and time, once all that belongs in it is there."""
        with self._parent(f"{folder.path}/*") as (fd, _):
            os.utime(fd, ns=(folder.mtime_ns,) * 2)
            os.fchmod(fd, folder.mode & 0o777)

    def remove(self, file: File) -> None:
        """A folder must be empty."""
        with self._parent(file.path) as (fd, name):
            (os.rmdir if file.kind == "folder" else os.unlink)(name, dir_fd=fd)

    @contextmanager
    def _parent(self, path: str, *, create: bool = False) -> Iterator[tuple[int, str]]:
        if not is_plain(path):
            raise Obstructed("its name is not a plain relative path")
        *folders, name = path.split("/")
        fd = os.dup(self._fd)
        try:
            for folder in folders:
                outer, fd = fd, _enter(fd, folder, create)
                os.close(outer)
            yield fd, name
        except (FileNotFoundError, GatecellError):
            raise
        except OSError as error:
            if error.errno in _OF_THE_DISK:
                raise GatecellError(f"{str(self.root / path)!r}: {error.strerror}.") from None
            raise Obstructed(str(error.strerror).lower()) from None
        finally:
            os.close(fd)


def is_plain(path: str) -> bool:
    return "\0" not in path and {"", ".", ".."}.isdisjoint(path.split("/"))


def parents(path: str) -> Iterator[str]:
    """From the nearest outwards, without the root."""
    while path := path.rpartition("/")[0]:
        yield path


def joined(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder and name else folder or name


def _enter(fd: int, name: str, create: bool) -> int:
    try:
        return os.open(name, _ENTER, dir_fd=fd)
    except FileNotFoundError:
        if not create:
            raise
        os.mkdir(name, dir_fd=fd)
        return os.open(name, _ENTER, dir_fd=fd)
    except OSError as error:
        if error.errno in (errno.ENOTDIR, errno.ELOOP):
            raise Obstructed(f"{name} is a link or a file here, not a folder") from None
        raise


def _open(fd: int, name: str) -> BufferedReader:
    # Without O_NONBLOCK, a FIFO that has taken the file's place would hang the open.
    return open(os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=fd), "rb")
