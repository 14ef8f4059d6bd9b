"""A reader at one page, with a scratch folder and a shell. It knows which blocks are left."""

import io
import json
import os
import re
import signal
import subprocess
from collections.abc import Iterator
from contextlib import chdir, contextmanager, redirect_stdout
from pathlib import Path
from typing import Any
from unittest.mock import patch

from pydantic import RootModel

from gatecell.config.document import Document
from gatecell.gate.policy import Policy
from gatecell.proof import checking
from tests.docs import markdown, words

_BASH = ["bash", "-euo", "pipefail", "-c"]
_LEAST = {"profiles": {"python": {"image": "gatecell/python"}}}


class Page:
    """Each method takes a `piece` of text that only the wanted block, of those left, holds."""

    def __init__(self, name: str, folder: Path, env: dict[str, str]) -> None:
        self.folder, self.env = folder, env
        self.left = markdown.blocks(name)

    def take(self, piece: str, fill: dict[str, object] | None = None) -> str:
        """The block's text, with each placeholder of `fill` replaced."""
        found = [block for block in self.left if piece in block.text]
        assert len(found) == 1, f"{piece!r} is in {[block.place for block in found]}"
        self.left.remove(found[0])
        text = found[0].text
        for placeholder, value in (fill or {}).items():
            assert placeholder in text, f"{found[0].place} has no {placeholder}"
            text = text.replace(placeholder, str(value))
        return text

    def not_run(self, piece: str, *, because: str) -> None:
        """Checks what can be: the shell's syntax, and the words of its `gatecell` commands."""
        assert because
        script = self.take(piece)
        subprocess.run(["bash", "-n"], input=script, text=True, check=True)
        words.parse_each(script)

    def shell(self, piece: str, fill: dict | None = None, *, prints: tuple[str, ...] = ()) -> str:
        script = self.take(piece, fill)
        return _as_stated(script, self.run(script), prints)

    def run(self, script: str) -> str:
        done = subprocess.run(
            [*_BASH, script],
            cwd=self.folder,
            env=self.env,
            input="",
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, f"{script}\n{done.stdout}\n{done.stderr}"
        return done.stdout

    @contextmanager
    def serving(self, script: str, ready: str) -> Iterator[str]:
        """Runs a script whose last command stays. Yields its output, once that matches `ready`."""
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        with subprocess.Popen(
            [*_BASH, script], cwd=self.folder, env=self.env, text=True, process_group=0, **streams
        ) as shell:
            try:
                said = ""
                while not re.search(ready, said):
                    line = shell.stdout.readline()
                    assert line, said
                    said += line
                yield said
            finally:
                os.killpg(shell.pid, signal.SIGTERM)
                shell.stdout.read()

    def python(
        self, piece: str, fill: dict | None = None, *, prints: tuple[str, ...] = (), **names: Any
    ) -> dict[str, Any]:
        """Returns the names that the code leaves."""
        code = self.take(piece, fill)
        with (
            patch.dict(os.environ, self.env),
            chdir(self.folder),
            redirect_stdout(io.StringIO()) as output,
        ):
            exec(code, names)
        _as_stated(code, output.getvalue(), prints)
        return names

    def yaml(self, piece: str) -> Any:
        return Document(self.write("block.yaml", self.take(piece))).parse(RootModel[Any]).root

    def config(self, piece: str, *place: str, given: dict | None = None) -> Policy:
        """Loads the block as `gatecell policy check` does, at `place` in the `given` config."""
        part = self.yaml(piece)
        for key in reversed(place):
            part = {key: part}
        whole = _merged(given or {}, part)
        return checking.load(self.write("example.yaml", json.dumps(_LEAST | whole)))

    def write(self, name: str, text: str) -> Path:
        file = self.folder / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
        return file


def tool(**arguments: str) -> dict:
    """What an example's `# ...` stands for: a tool with required arguments of these types."""
    properties = {name: {"type": kind} for name, kind in arguments.items()}
    parameters = {"type": "object", "properties": properties, "required": list(arguments)}
    return {"command": ["cat"], "tier": "read", "parameters": parameters}


def offering(**tools: dict) -> dict:
    return {"tools": tools, "callers": {"agent": {"tools": list(tools)}}}


def _as_stated(code: str, output: str, lines: tuple[str, ...]) -> str:
    for line in lines:
        assert f"# {line}\n" in code
        assert line in output.splitlines(), output
    return output


def _merged(under: Any, over: Any) -> Any:
    if not (isinstance(under, dict) and isinstance(over, dict)):
        return over
    return under | {key: _merged(under.get(key), value) for key, value in over.items()}
