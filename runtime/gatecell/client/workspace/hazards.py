"""What must not come out of a workspace, since this machine would run it or follow it unasked."""

import os
import re
import stat
import unicodedata
from itertools import dropwhile
from pathlib import Path

from gatecell.client.workspace import git
from gatecell.client.workspace.folder import Folder, Obstructed, is_plain
from gatecell.client.workspace.values import File, Skipped

_RUN_BY_GIT = "git could run it or what it names"
_HOOKS_AND_SETTINGS = {".hg", ".husky", ".githooks", ".gitconfig", ".pre-commit-config.yaml"}
_HOOKS_AND_SETTINGS |= {"lefthook.yml", ".lefthook.yml"}
# Editors, coding agents and shells act on these when a folder is opened or entered.
_RUN_ON_OPENING = re.compile(
    r"(?:^|/)\.(?:vscode|idea|devcontainer|claude|cursor|mcp\.json|envrc|direnv|ssh"
    r"|bashrc|bash_profile|profile|zshrc|zshenv|zprofile)(?:/|$)"
)
# Many files in .git can name a program, and new ones may come. These are known to be data.
_GIT_DATA = re.compile(
    r"(?:orig_|fetch_)?head|index|packed-refs|shallow|description|commit_editmsg|branches"
    r"|info(?:/exclude|/refs)?|(?:refs|logs)(?:/.*)?|objects(?:/(?!info/.*alternates).*)?"
)


class Hazards:
    def __init__(self, folder: Folder) -> None:
        self._root = folder.root
        self._obeyed = tuple(_folded(path) + "/" for path in _obeyed_by_git(folder.root))

    def check(self, file: File, name_in_workspace: str) -> None:
        """Raises Obstructed. `file` has the path that it would get in the folder."""
        if not is_plain(file.path):
            raise Obstructed("its name is not a plain relative path")
        place = _folded(f"{self._root}/{file.path}") + "/"
        names = _folded(file.path), _folded(name_in_workspace)
        if (
            any(_is_gits(name, file) for name in names)
            or place.startswith(self._obeyed)
            # A link on the way there would send git to files of any name.
            or (file.kind == "link" and any(path.startswith(place) for path in self._obeyed))
            or self._is_of_a_bare_repository(file)
        ):
            raise Obstructed(_RUN_BY_GIT)
        if _RUN_ON_OPENING.search(names[0]):
            raise Obstructed("an editor or a shell could run it or what it names")
        if file.kind == "link" and self._leads_out(file):
            raise Obstructed("it is a link that leads out of the folder")

    def _is_of_a_bare_repository(self, file: File) -> bool:
        """Git takes any folder with HEAD, objects and refs for one, and obeys its config."""
        names, folded = file.path.split("/"), _folded(file.path).split("/")
        if folded[-1] == "head" and ".git" not in folded and file.kind != "folder":
            return names[-1] == "HEAD" or (self._root / file.path).with_name("refs").exists()
        return any(
            name in ("config", "hooks", "commondir")
            and os.path.isfile(self._root.joinpath(*names[:depth], "HEAD"))
            for depth, name in enumerate(folded)
        )

    def _leads_out(self, link: File) -> bool:
        steps = [step for step in link.target.split("/") if step not in ("", ".")]
        down = list(dropwhile(lambda step: step == "..", steps))
        # After a name, `..` goes wherever a link of that name leads.
        if link.target[:1] in ("", "/") or "\0" in link.target or ".." in down:
            return True
        reached = os.path.realpath((self._root / link.path).parent / link.target)
        climbs_out = len(steps) - len(down) > link.path.count("/")
        return climbs_out or os.path.commonpath((reached, self._root)) != str(self._root)


def dropped_bits(file: File) -> list[Skipped]:
    """`Folder` never sets them; this says so."""
    risky = file.kind == "file" and file.mode & (stat.S_ISUID | stat.S_ISGID)
    return [Skipped(file.path, "its setuid or setgid bit was left off")] if risky else []


def is_in_git(path: str) -> bool:
    return ".git" in _folded(path).split("/")


def _obeyed_by_git(root: Path) -> list[str]:
    """Its hooks and settings, wherever they are. A hook is often a link to a tracked script."""
    paths = git.included(root)
    if hooks := git.own_file(root, "hooks"):
        paths += [hooks, *hooks.glob("*")]
    return [os.path.realpath(path) for path in paths]


def _is_gits(folded: str, file: File) -> bool:
    names = folded.split("/")
    if not _HOOKS_AND_SETTINGS.isdisjoint(names):
        return True
    if ".git" not in names:
        return False
    if not (inside := names[names.index(".git") + 1 :]):
        return file.kind != "folder"
    return file.kind == "link" or ".git" in inside or not _GIT_DATA.fullmatch("/".join(inside))


def _folded(path: str) -> str:
    """One spelling for the names that HFS+, APFS, NTFS or FAT take to be the same."""
    if not path.isascii():
        path = "".join(
            c for c in unicodedata.normalize("NFKC", path) if unicodedata.category(c) != "Cf"
        )
    names = (name.partition(":")[0].rstrip(". ") for name in re.split(r"[/\\]", path.casefold()))
    return "/".join(".git" if name == "git~1" else name for name in names)
