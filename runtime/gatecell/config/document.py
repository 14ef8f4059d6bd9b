"""Reads a YAML file into a model, and reports each mistake with its file, line and fix."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails
from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, SequenceNode
from ruamel.yaml.reader import ReaderError
from ruamel.yaml.tokens import TagToken

from gatecell.config.base import Mistake, Place
from gatecell.errors import GatecellError

Model = TypeVar("Model", bound=BaseModel)

_PLAIN_WORDS = {
    "missing": "this key is required; add it",
    "tuple_type": "expected a list, like [a, b]",
    "list_type": "expected a list, like [a, b]",
    "dict_type": "expected keys with values, like {key: value}",
    "model_type": "expected keys with values, like {key: value}",
    "string_type": "expected text; put the value in quotes",
}
_QUOTE = "put text that starts with * or ! in quotes"


class ConfigError(GatecellError):
    """A file cannot be used. Each line of the message is `file:line: key: problem`."""


class Document:
    """A file as it was when it was read, or the same content given as a mapping."""

    def __init__(self, source: Path | Mapping[str, Any]) -> None:
        self._raw = b""
        if isinstance(source, Mapping):
            self._name, self._folder, self._data = "config", Path.cwd(), source
            return
        self._name, self._folder = str(source), source.absolute().parent
        try:
            self._raw = source.read_bytes()
            self._data = YAML(typ="safe").load(self._raw)
        except OSError as error:
            raise ConfigError(f"{source}: cannot be read: {error.strerror}") from None
        except (YAMLError, ValueError) as error:
            raise ConfigError(self._describe_syntax(error)) from None
        # YAML takes the `!` of `when: ! has(args.x)` for a tag and drops it, inverting the rule.
        for token in YAML(typ="safe").scan(self._raw) if re.search(rb"!\s", self._raw) else ():
            if isinstance(token, TagToken) and token.value == (None, "!"):
                line = token.start_mark.line + 1
                raise ConfigError(f"{source}:{line}: YAML would drop this '!'; {_QUOTE}")

    def parse(self, model: type[Model]) -> Model:
        try:
            return model.model_validate(self._data, context={"folder": self._folder})
        except ValidationError as failure:
            errors = failure.errors()[:20]
            # pydantic also calls a list too short when its items were refused.
            parents = {error["loc"][:-1] for error in errors}
            errors = [e for e in errors if e["type"] != "too_short" or e["loc"] not in parents]
            lines = [self._describe(_as_mistake(error)) for error in errors]
            raise ConfigError("\n".join(lines)) from None

    @contextmanager
    def locating(self) -> Iterator[None]:
        """Gives file and line to a mistake that is found while the content is put to use."""
        try:
            yield
        except Mistake as mistake:
            raise ConfigError(self._describe(mistake)) from None

    def _describe(self, mistake: Mistake) -> str:
        where = f"{self._name}:{self._line(mistake.place)}" if self._raw else self._name
        keys = ".".join(str(step) for step in mistake.place if step != "[key]")
        return ": ".join(filter(None, (where, keys, mistake.problem)))

    def _line(self, place: Place) -> int:
        """The line of the deepest part of `place` that the file has."""
        node, line = YAML(typ="safe").compose(self._raw), 0
        for step in place:
            if isinstance(node, MappingNode):
                found = [(key, value) for key, value in node.value if key.value == str(step)]
                if found:
                    line, node = found[0][0].start_mark.line, found[0][1]
            elif isinstance(node, SequenceNode) and step in range(len(node.value)):
                node = node.value[step]
                line = node.start_mark.line
        return line + 1

    def _describe_syntax(self, error: Exception) -> str:
        if isinstance(error, ReaderError):
            line = self._raw.count(b"\n", 0, error.position) + 1
            return f"{self._name}:{line}: not UTF-8 text ({error.reason}); save the file as UTF-8"
        if not isinstance(error, MarkedYAMLError):
            return f"{self._name}: not valid YAML: {error}"
        mark = error.problem_mark
        problem = str(error.problem)
        if error.context and error.context_mark and error.context_mark.line != mark.line:
            problem += f", {error.context} that starts on line {error.context_mark.line + 1}"
        text = b"".join(self._raw.splitlines()[mark.line : mark.line + 1])
        if b"\t" in text:
            problem += "; indent with spaces, not tabs"
        elif re.search(rb"(?:[:-] +|[\[,] *)[*!]", text):
            problem += f"; {_QUOTE}"
        return f"{self._name}:{mark.line + 1}: not valid YAML: {problem}"


def _as_mistake(error: ErrorDetails) -> Mistake:
    cause = error.get("ctx", {}).get("error")
    if isinstance(cause, Mistake):
        return cause.under(*error["loc"])
    problem = cause or _PLAIN_WORDS.get(error["type"])
    if not problem:
        problem = f"{error['msg'][0].lower()}{error['msg'][1:]}, not {error['input']!r:.80}"
    return Mistake(str(problem), *error["loc"])
