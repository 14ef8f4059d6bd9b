"""Adds the guest to an image as one layer, tagged by what went into it so that it is made once."""

import hashlib
import io
import posixpath
import tarfile
from collections.abc import Mapping
from functools import cache
from pathlib import Path

import docker
import docker.errors

from gatecell import guest
from gatecell.cells import engine
from gatecell.cells.backend import Image, Progress
from gatecell.cells.docker import strays
from gatecell.config.base import Mistake
from gatecell.guest import layout

_REPOSITORY = "gatecell/with-guest"
# Run by the image's own Python, since bytecode differs between versions.
_COMPILE = f"""
import sys
if sys.version_info < (3, 9):
    sys.exit("its Python is " + sys.version.split()[0])
import _ctypes, _socket, compileall, py_compile, select
mode = py_compile.PycInvalidationMode.UNCHECKED_HASH
sys.exit(not compileall.compile_dir({layout.GUEST!r}, quiet=1, invalidation_mode=mode))
"""


def with_guest(
    api: docker.APIClient, name: str, labels: Mapping[str, str], progress: Progress
) -> Image:
    with engine.translated(f"add the guest to {name}"):
        base = api.inspect_image(name)  # type: ignore[no-untyped-call]
        tag = hashlib.sha256(f"{base['Id']}{_COMPILE}".encode() + _archive()).hexdigest()[:24]
        try:
            api.inspect_image(f"{_REPOSITORY}:{tag}")  # type: ignore[no-untyped-call]
        except docker.errors.NotFound:
            progress(f"Adding the guest to {name}")
            _add(api, name, base["Id"], tag, labels)
    config = base.get("Config") or {}
    return Image(
        id=base["Id"],
        with_guest=f"{_REPOSITORY}:{tag}",
        volumes=tuple(posixpath.normpath(f"/{v.lstrip('/')}") for v in config.get("Volumes") or ()),
        variables=frozenset(entry.partition("=")[0] for entry in config.get("Env") or ()),
    )


def _add(api: docker.APIClient, name: str, base: str, tag: str, labels: Mapping[str, str]) -> None:
    container = api.create_container_from_config(  # type: ignore[no-untyped-call]
        {
            "Image": base,
            "Labels": dict(labels),
            "Entrypoint": ["python3", "-I", "-B", "-c", _COMPILE],
            "Cmd": [],
            "Healthcheck": {"Test": ["NONE"]},
            "User": "0:0",
            "WorkingDir": "/",
            "HostConfig": {
                "NetworkMode": "none",
                "CapDrop": ["ALL"],
                "SecurityOpt": ["no-new-privileges"],
                "LogConfig": {"Type": "json-file"},
            },
        }
    )["Id"]
    try:
        api.put_archive(container, "/", _archive())
        if reason := _compile(api, container):
            raise Mistake(
                f"{name} cannot run the guest ({reason}): use an image with python3, 3.9 or later"
                " and with its whole standard library, on its PATH",
                "image",
            )
        # An image keeps its container's labels, and would hand them on to a plain `docker run`.
        api.commit(container, _REPOSITORY, tag, conf={"Labels": dict.fromkeys(labels, "")})
    finally:
        strays.remove(api, container)


def _compile(api: docker.APIClient, container: str) -> str | None:
    """Why it failed, if it did."""
    try:
        api.start(container)
    except docker.errors.APIError as error:
        if "python3" not in str(error.explanation):
            raise
        return "python3 was not found"
    if status := api.wait(container, timeout=120)["StatusCode"]:
        said = api.logs(container, tail=1).decode(errors="replace").strip()
        return repr(said) if said else f"python3 ended with status {status}"
    return None


@cache
def _archive() -> bytes:
    entries: dict[str, bytes | None] = dict.fromkeys(
        (layout.WORKSPACE, layout.GUEST, f"{layout.GUEST}/{layout.PACKAGE}")
    )
    for file in sorted(Path(guest.__file__).parent.glob("*.py")):
        inside = f"{layout.GUEST}/{layout.PACKAGE}/{file.name}"
        entries[layout.BOOT if file.name == "boot.py" else inside] = file.read_bytes()
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for path, content in entries.items():
            entry = tarfile.TarInfo(path.lstrip("/"))
            if content is None:
                entry.type, entry.mode = tarfile.DIRTYPE, 0o755
            entry.size = len(content or b"")
            archive.addfile(entry, io.BytesIO(content or b""))
    return buffer.getvalue()
