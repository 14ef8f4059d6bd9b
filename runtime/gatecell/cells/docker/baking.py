"""Installs a profile's `packages:` over its image, one installer at a time."""

import json
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from gatecell.cells.backend import Progress
from gatecell.cells.docker.errand import Errands, Failed
from gatecell.cells.images import ImageError, builder, wheels
from gatecell.config.base import Mistake

_WHEELS = "/.gatecell-wheels"
_NPM = "/.gatecell-npm"
_APT = (
    'apt-get update && apt-get install --yes --no-install-recommends "$@"'
    " && apt-get clean && rm -rf /var/lib/apt/lists/*"
)
_WHICH_WHEELS = """
import sys
from pip._vendor.packaging.tags import sys_tags
print("%d.%d" % sys.version_info[:2], *dict.fromkeys(tag.platform for tag in sys_tags()))
"""


def install(
    errands: Errands,
    base: str,
    installer: str,
    wanted: Sequence[str],
    labels: Mapping[str, str],
    progress: Progress,
) -> str:
    try:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            if installer == "pip":
                steps = _pip(errands, base, wanted, folder)
            else:
                steps = _apt(wanted) if installer == "apt" else _npm(wanted)
            steps = ["USER 0:0", "WORKDIR /", *steps]
            title = f"the {installer} packages"
            return builder.derive(errands.api, title, base, labels, steps, folder, progress)
    except ImageError as error:
        raise Mistake(str(error), "packages", installer) from None


def _apt(wanted: Sequence[str]) -> list[str]:
    return ["ARG DEBIAN_FRONTEND=noninteractive", _run("sh", "-c", _APT, "sh", *wanted)]


def _npm(wanted: Sequence[str]) -> list[str]:
    options = (f"--prefix={_NPM}", "--ignore-scripts", "--no-audit", "--no-fund")
    return [
        _run("npm", "install", *options, *wanted),
        # Both `require` and `import` look there from any folder, but npm cannot install into /.
        _run("ln", "-s", f"{_NPM}/node_modules", "/"),
        'ENV PATH="$PATH:/node_modules/.bin"',
    ]


def _pip(errands: Errands, base: str, wanted: Sequence[str], folder: Path) -> list[str]:
    try:
        python, *platforms = errands.ask(base, "python3", "-c", _WHICH_WHEELS).split()
    except Failed as failure:
        raise ImageError(
            f"the image has no python3 with pip ({failure}): add it, as with `apt: [python3-pip]`"
        ) from None
    steps = ["ARG PIP_BREAK_SYSTEM_PACKAGES=1"]
    pip = ("python3", "-m", "pip", "install", "--no-cache-dir", "--only-binary=:all:")
    if not wheels.download(wanted, python, platforms, folder / "wheels"):
        return [*steps, _run(*pip, *wanted)]
    offline = ("--no-index", f"--find-links={_WHEELS}")
    return [*steps, f"COPY wheels {_WHEELS}", _run(*pip, *offline, *wanted)]


def _run(*argv: str) -> str:
    """In this form no shell reads the words."""
    return f"RUN {json.dumps(argv)}"
