"""Turns matplotlib figures into PNG files in the workspace, since a cell has no screen.

Nothing happens until pyplot is imported. A Python that a shell command starts loads this file as
its `usercustomize`, so it imports nothing of the guest.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_PYPLOT = "matplotlib.pyplot"
_WORKSPACE = "/workspace"


def watch(*, at_exit: bool) -> None:
    """`at_exit` also saves the figures that were neither shown nor saved."""
    if _PYPLOT in sys.modules:
        _adapt(sys.modules[_PYPLOT], at_exit)
    else:
        sys.meta_path.insert(0, _Watcher(at_exit))


def watch_in_programs(folder: str) -> None:
    """Has each Python that this process starts do so too. `folder` is made for that."""
    os.mkdir(folder)
    os.symlink(__file__, folder + "/usercustomize.py")
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, (os.environ.get("PYTHONPATH"), folder)))


class _Watcher:
    def __init__(self, at_exit: bool) -> None:
        self._at_exit = at_exit

    def find_spec(self, name: str, path: Any, target: Any = None) -> Any:
        if name != _PYPLOT:
            return None
        from importlib.machinery import PathFinder

        spec: Any = PathFinder.find_spec(name, path)
        if spec:
            load = spec.loader.exec_module

            def load_and_adapt(module: Any) -> None:
                load(module)
                _adapt(module, self._at_exit)

            spec.loader.exec_module = load_and_adapt
        return spec


def _adapt(pyplot: Any, at_exit: bool) -> None:
    import atexit
    import functools

    folder, savefig = _WORKSPACE, pyplot.Figure.savefig

    @functools.wraps(savefig)
    def save(figure: Any, fname: Any, *arguments: Any, **options: Any) -> None:
        savefig(figure, fname, *arguments, **options)
        figure._saved_as = os.path.abspath(fname) if isinstance(fname, (str, os.PathLike)) else ""

    def keep(figure: Any, *_: Any, **__: Any) -> None:
        saved = getattr(figure, "_saved_as", "")
        if saved.startswith(folder + "/") and saved.endswith(".png"):
            return
        number = 1
        while os.path.lexists(f"{folder}/figure-{number}.png"):
            number += 1
        savefig(figure, f"{folder}/figure-{number}.png", bbox_inches="tight")
        figure._shown = True
        print(f"[The figure was saved as figure-{number}.png]", file=sys.stderr)

    @functools.wraps(pyplot.show)
    def show(*_: Any, **__: Any) -> None:
        for number in pyplot.get_fignums():
            keep(pyplot.figure(number))
        pyplot.close("all")

    def keep_the_rest() -> None:
        for figure in map(pyplot.figure, pyplot.get_fignums()):
            if figure.axes and not {"_saved_as", "_shown"} & vars(figure).keys():
                keep(figure)

    pyplot.show, pyplot.Figure.show, pyplot.Figure.savefig = show, keep, save
    if at_exit:
        atexit.register(keep_the_rest)


if __name__ == "usercustomize":
    watch(at_exit=False)
