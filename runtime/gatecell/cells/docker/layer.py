"""Adds the guest to an image as one layer, with an interpreter if the image has none for it."""

import io
import tarfile
from collections.abc import Mapping
from functools import cache

from gatecell.cells import images, inside
from gatecell.cells.backend import Progress
from gatecell.cells.docker import settings
from gatecell.cells.docker.errand import Errands, Failed, NotStarted
from gatecell.cells.images import recipes
from gatecell.config.base import Mistake
from gatecell.guest import handover, layout

LACKING = "gatecell.lacking"
"""A label: why the image's own Python cannot run the guest. Empty if it can."""
THEIR_PYTHON = ("python3",)
# The image's PYTHON* variables are meant for another Python, and it may have no locales.
OUR_PYTHON = (f"{layout.GUEST}/python/bin/python3", "-E", "-u", "-X", "utf8")

_INTERPRETER = "gatecell/guest"
_PACKAGE = f"{layout.GUEST}/{layout.PACKAGE}"
_BYTECODE = f"{_PACKAGE}/__pycache__"
_MODES = {layout.BOOT: 0o755, handover.SEALED: 0o700}
# Run by the Python that the cells will use, and as their user. Bytecode differs between versions.
_COMPILE = f"""
import sys
if sys.version_info < (3, 9):
    sys.exit("it is version " + sys.version.split()[0])
import _ctypes, _socket, compileall, py_compile, resource, select
sys.pycache_prefix = None
mode = py_compile.PycInvalidationMode.UNCHECKED_HASH
if not compileall.compile_dir("{_PACKAGE}", invalidation_mode=mode):
    sys.exit(1)
print(sys.executable)
"""


def inputs() -> tuple[object, ...]:
    """All that the layer depends on, but for the image beneath it."""
    interpreter = recipes.find(_INTERPRETER)
    return _COMPILE, _archive(), inside.guest_version(), interpreter and interpreter.digest


def add(
    errands: Errands, base: str, identity: str, labels: Mapping[str, str], progress: Progress
) -> str:
    """`identity` is the id by which the audit log and approvals know the image."""
    try:
        return _add(errands, base, identity, THEIR_PYTHON, {**labels, LACKING: ""})
    except NotStarted as failure:
        # A passing fault of the engine must not be kept as a fact about the image.
        if "python3" not in str(failure):
            raise Mistake(f"no container of this image starts: {failure}", "image") from None
        lacking = "its PATH has no python3 that every user may run"
    except Failed as failure:
        lacking = str(failure)
    images.ensure(errands.api, _INTERPRETER, progress)
    with errands.created(settings.errand(_INTERPRETER, OUR_PYTHON)) as source:
        interpreter = b"".join(errands.api.get_archive(source, layout.GUEST)[0])
    try:
        return _add(errands, base, identity, OUR_PYTHON, {**labels, LACKING: lacking}, interpreter)
    except Failed as failure:
        raise Mistake(f"this image cannot run the guest: {failure}", "image") from None


def _add(
    errands: Errands,
    base: str,
    identity: str,
    python: tuple[str, ...],
    labels: Mapping[str, str],
    *more: bytes,
) -> str:
    with errands.created(settings.errand(base, (*python, "-B", "-c", _COMPILE))) as container:
        for archive in (*more, _archive()):
            errands.api.put_archive(container, "/", archive)
        executable = errands.run(container)
        # A server on a cluster cannot look into an image, so the image says how it starts and what
        # it is. The kernel passes what follows the interpreter as one word.
        options = " -EuXutf8" if python == OUR_PYTHON else ""
        boot = f"#!{executable}{options}\n".encode() + inside.guest_sources()["boot.py"]
        stamp = f"{inside.guest_version()} {identity}".encode()
        errands.api.put_archive(container, "/", _pack({layout.BOOT: boot, handover.STAMP: stamp}))
        return errands.commit(container, labels)


@cache
def _archive() -> bytes:
    folders = (layout.WORKSPACE, layout.GUEST, handover.SEALED, _PACKAGE, _BYTECODE)
    sources = inside.guest_sources()
    files = {f"{_PACKAGE}/{name}": sources[name] for name in sources if name != "boot.py"}
    return _pack({**dict.fromkeys(folders), **files})


def _pack(entries: Mapping[str, bytes | None]) -> bytes:
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for path, content in entries.items():
            entry = tarfile.TarInfo(path.lstrip("/"))
            if content is None:
                entry.type, entry.mode = tarfile.DIRTYPE, 0o755
            entry.mode = _MODES.get(path, entry.mode)
            if path == _BYTECODE:  # In a cell it is read-only, like all the root.
                entry.uid = inside.NOBODY
            entry.size = len(content or b"")
            archive.addfile(entry, io.BytesIO(content or b""))
    return buffer.getvalue()
