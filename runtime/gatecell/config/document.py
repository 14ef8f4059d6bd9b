"""Reads a YAML file into a model, and reports each mistake with its file, line and fix."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails
from ruamel.yaml import YAML
from ruamel.yaml.constructor import ConstructorError, SafeConstructor
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, SequenceNode
from ruamel.yaml.reader import ReaderError

from gatecell.config import misreadings
from gatecell.config.base import Mistake, Place
from gatecell.errors import GatecellError

_PLAIN_WORDS = {
    "missing": "this key is required; add it",
    "tuple_type": "expected a list, like [a, b]",
    "list_type": "expected a list, like [a, b]",
    "dict_type": "expected keys with values, like {key: value}",
    "model_type": "expected keys with values, like {key: value}",
    "string_type": "expected text; put the value in quotes",
}


class ConfigError(GatecellError):
    """A file cannot be used. Each line of the message is `file:line: key: problem`."""


class _Constructor(SafeConstructor):
    def construct_object(self, node: Any, deep: bool = False) -> Any:
        """Gives a line to a value that only looks like its type, such as the date 2027-02-30."""
        try:
            return super().construct_object(node, deep)
        except (ValueError, KeyError) as error:
            problem = f"this is no {node.tag.rpartition(':')[2]} ({error}); put text in quotes"
            raise ConstructorError(problem=problem, problem_mark=node.start_mark) from None


class Document:
    """A file as it was when it was read, or the same content given as a mapping."""

    def __init__(self, source: Path | Mapping[str, Any]) -> None:
        self._text = ""
        if isinstance(source, Mapping):
            self._name, self._folder, self._data = "config", Path.cwd(), source
            return
        self._name, self._folder = str(source), source.absolute().parent
        self._text = _read(source)
        reader = _yaml()
        reader.Scanner = partial(misreadings.Watchful, self._text)
        reader.Constructor = _Constructor
        try:
            self._data = reader.load(self._text)
        except (YAMLError, ValueError, TypeError) as error:
            raise ConfigError(self._describe_syntax(error)) from None
        except RecursionError:
            raise ConfigError(f"{source}: its values are nested too deeply") from None
        for line, problem in reader.scanner.found:
            raise ConfigError(f"{source}:{line}: {problem}")

    def parse[Model: BaseModel](self, model: type[Model]) -> Model:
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
        where = f"{self._name}:{self._line(mistake.place)}" if self._text else self._name
        keys = ".".join(str(step) for step in mistake.place if step != "[key]")
        return ": ".join(filter(None, (where, keys, mistake.problem)))

    def _line(self, place: Place) -> int:
        """The line of the deepest part of `place` that the file has."""
        node, line = _yaml().compose(self._text), 0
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
            line = self._text.count("\n", 0, error.position) + 1
            return f"{self._name}:{line}: remove the control character U+{error.character:04X}"
        if not isinstance(error, MarkedYAMLError):
            return f"{self._name}: not valid YAML: {error}"
        mark = error.problem_mark
        problem = str(error.problem)
        if error.context and error.context_mark and error.context_mark.line != mark.line:
            problem += f", {error.context} that starts on line {error.context_mark.line + 1}"
        if cause := misreadings.behind(self._text.split("\n"), mark.line):
            problem += f"; {cause}"
        return f"{self._name}:{mark.line + 1}: not valid YAML: {problem}"


def _read(file: Path) -> str:
    try:
        raw = file.read_bytes()
        # YAML allows the encodings that JSON does, and tells them apart in the same way.
        return raw.decode(json.detect_encoding(raw))
    except OSError as error:
        raise ConfigError(f"{file}: cannot be read: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        problem = f"not UTF-8 text ({error.reason}); save the file as UTF-8"
        raise ConfigError(f"{file}:{line}: {problem}") from None


def _yaml() -> YAML:
    """The parser in C, which some installations have, follows an older YAML."""
    return YAML(typ="safe", pure=True)


def _as_mistake(error: ErrorDetails) -> Mistake:
    cause = error.get("ctx", {}).get("error")
    if isinstance(cause, Mistake):
        return cause.under(*error["loc"])
    problem = cause or _PLAIN_WORDS.get(error["type"])
    if not problem:
        problem = f"{error['msg'][0].lower()}{error['msg'][1:]}, not {error['input']!r:.80}"
    return Mistake(str(problem), *error["loc"])
