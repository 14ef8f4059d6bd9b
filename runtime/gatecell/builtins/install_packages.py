"""The `install_packages` builtin.

This cell can reach the index, and a model wrote the workspace. So the installer works in an empty
folder, reads nothing of the workspace and can start no program. What it fetched is then moved.
"""

from __future__ import annotations

import glob
import os
import re
import shutil
import subprocess
import sys
import sysconfig

_STAGE = "/tmp/stage"
# A wheel may depend on a source archive by URL, which pip would build despite --only-binary.
_PIP = """
import runpy, sys
def refuse(event, _):
    if event == "subprocess.Popen":
        raise PermissionError("install scripts are not run")
sys.addaudithook(refuse)
runpy.run_module("pip", run_name="__main__")
"""


def install_packages(packages: list[str], index: str, into: str, installer: str = "pip") -> None:
    os.mkdir(_STAGE)
    if installer == "pip":
        _pip(packages, index, into)
    else:
        _npm(packages, index)


def _pip(packages: list[str], index: str, into: str) -> None:
    site = sysconfig.get_path("purelib", "posix_user", {"userbase": into})
    staged = _STAGE + site.removeprefix(into)
    present = _distributions(site)
    asked = {_canonical(re.split(r"[^\w.-]", package)[0]) for package in packages}
    with open("/tmp/pins", "w") as pins:
        pins.writelines(f"{name}=={present[name][0]}\n" for name in present.keys() - asked)

    command = [sys.executable, "-I", "-c", _PIP, "install", "--user", "--only-binary=:all:"]
    command += ["--index-url", index, "--no-input", "--no-warn-script-location", "--retries=1"]
    if index.startswith("http://"):
        command += ["--trusted-host", index.split("/")[2]]
    env = {"PYTHONUSERBASE": _STAGE, "PIP_BREAK_SYSTEM_PACKAGES": "1"}
    # What is installed already keeps its version, unless the new packages need another.
    done = _run([*command, "--constraint=/tmp/pins", "--", *packages], env)
    if done.returncode and "(constraint)" in done.stdout:
        done = _run([*command, "--", *packages], env)
    if done.returncode:
        sys.exit(f"{done.stdout[-4000:]}\nNothing was installed. Only wheels can be.")

    new = _distributions(staged)
    for name in new.keys() & present.keys():
        _uninstall(present[name][1], into)
    _merge(_STAGE, into)
    _report([f"{name} {version}" for name, (version, _) in new.items()], into)


def _distributions(site: str) -> dict[str, tuple[str, str]]:
    """The version and metadata folder of each."""
    return {
        _canonical(match[1]): (match[2], folder)
        for folder in sorted(glob.glob(f"{site}/*.dist-info"))
        if (
            match := re.fullmatch(
                r"([A-Za-z0-9][\w.]*)-(\d[\w.!+]*)\.dist-info", os.path.basename(folder), re.ASCII
            )
        )
    }


def _canonical(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def _uninstall(metadata: str, into: str) -> None:
    from importlib.metadata import Distribution

    for file in Distribution.at(metadata).files or ():
        path = os.path.realpath(str(file.locate()))
        if path.startswith(into + "/") and os.path.isfile(path):
            os.remove(path)
            if not os.listdir(os.path.dirname(path)):
                os.removedirs(os.path.dirname(path))
    shutil.rmtree(metadata, ignore_errors=True)


def _npm(packages: list[str], index: str) -> None:
    import json

    if not shutil.which("npm"):
        sys.exit("This tool's image has no npm.")
    command = ["npm", "install", "--prefix", _STAGE, "--registry", index + "/", "--ignore-scripts"]
    # To fetch a dependency from git or a folder, npm runs its scripts despite --ignore-scripts.
    command += ["--git=/bin/false", "--script-shell=/bin/false", "--no-audit", "--no-fund"]
    # Each package then holds its own dependencies, so that later installs cannot disturb it.
    command += ["--global-style", "--fetch-retries=0", "--loglevel=error"]
    if (done := _run([*command, "--", *packages], {})).returncode:
        sys.exit(f"{done.stdout[-4000:]}\nNothing was installed.")

    with open(f"{_STAGE}/package.json") as file:
        asked = json.load(file)["dependencies"]
    staged, installed = f"{_STAGE}/node_modules", []
    for folder in sorted(glob.glob(f"{staged}/[!@]*") + glob.glob(f"{staged}/@*/*")):
        name = folder.removeprefix(staged + "/")
        if name not in asked and os.path.lexists(f"node_modules/{name}"):
            continue  # A peer that the workspace has already.
        with open(f"{folder}/package.json") as file:
            installed.append(f"{name} {json.load(file)['version']}")
        shutil.rmtree(f"node_modules/{name}", ignore_errors=True)
        _merge(folder, f"node_modules/{name}")
    _merge(f"{staged}/.bin", "node_modules/.bin")
    _report(installed, "node_modules")


def _run(command: list[str], env: dict[str, str]) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        command,
        cwd=_STAGE,
        env=os.environ | env,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
        check=False,
    )


def _merge(source: str, target: str) -> None:
    """Moves file by file, since both folders count against the cell's memory."""
    if not os.path.isdir(source):
        return
    os.makedirs(target, exist_ok=True)
    for entry in list(os.scandir(source)):
        place = f"{target}/{entry.name}"
        if os.path.islink(place):
            os.remove(place)
        if entry.is_dir(follow_symlinks=False):
            _merge(entry.path, place)
        else:
            shutil.move(entry.path, place)


def _report(installed: list[str], folder: str) -> None:
    with open(f"{folder}/.gitignore", "w") as file:
        file.write("*\n")
    print(f"Installed {', '.join(installed)}." if installed else "The image has these already.")
