import subprocess
from pathlib import Path


def sh(folder: Path, script: str, **options) -> bytes:
    folder.mkdir(exist_ok=True)
    return subprocess.check_output(["bash", "-ec", script], cwd=folder, **options)


def survey(folder: Path) -> list[bytes]:
    listing = "find . -mindepth 1 -printf '%p %y %m %T@ %l\\0' -type f -exec sha256sum -z {} \\;"
    return sorted(sh(folder, listing).split(b"\0"))
