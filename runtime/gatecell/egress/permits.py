"""One rule with a call's arguments filled in, and whether a request keeps to it."""

from dataclasses import dataclass
from typing import NamedTuple

from gatecell.config.egress import EgressRule, Origin
from gatecell.egress.refusals import Reason
from gatecell.egress.spelling import may_climb, spell_parameter, spell_segment

ANY = "*"
"""Stands for any segment or value. A literal asterisk is spelled `%2A`."""

_OTHER_METHOD = {"x-http-method-override", "x-http-method", "x-method-override"}
_OTHER_PATH = {"x-original-url", "x-original-uri", "x-rewrite-url", "x-forwarded-uri"}
_OTHER_HOST = {"x-forwarded-host", "x-forwarded-server", "x-host", "x-original-host", "forwarded"}


class Ask(NamedTuple):
    """The parts of a request that rules speak of."""

    method: str
    origin: Origin
    target: str
    """The path and query, exactly as they would be sent."""
    headers: frozenset[str] = frozenset()
    """Names in lower case, with `-` for `_`."""
    has_body: bool = False


class Objection(NamedTuple):
    closeness: int
    """How much of the rule the request did meet. The closest rule explains a refusal."""
    reason: Reason
    message: str


@dataclass(frozen=True, slots=True)
class Permit:
    rule: EgressRule
    segments: tuple[str, ...]
    query: dict[str, str]
    """A parameter whose argument was left out has the empty value, and may be left out too."""

    def covers(self, host: str, port: int) -> bool:
        origin = self.rule.pattern.origin
        return port == origin.port and origin.names(host)

    def objection(self, ask: Ask) -> Objection | None:
        """Why this permit does not allow a request to an origin that it covers."""
        methods, _, _, prefix, _ = self.rule.pattern
        path, _, query = ask.target.partition("?")
        if not self._allows_path(path):
            return Objection(0, Reason.PATH, "This path is not allowed.")
        if methods and ask.method not in methods:
            return Objection(1, Reason.METHOD, "This method is not allowed.")
        if problem := self._query_problem(query):
            return Objection(2, Reason.QUERY, problem)
        narrow = methods or self.segments or self.query
        overrides = _OTHER_HOST | _OTHER_METHOD | _OTHER_PATH if narrow else _OTHER_HOST
        if found := overrides & ask.headers:
            return Objection(3, Reason.HEADER, f"The header {min(found)} is not allowed.")
        if ask.has_body and ask.method in ("GET", "HEAD") and not prefix:
            return Objection(4, Reason.BODY, f"A {ask.method} request may not have a body.")
        return None

    def __str__(self) -> str:
        methods, origin, _, prefix, _ = self.rule.pattern
        if self.rule.tunnel:
            return f"tunnel to {origin.endpoint}"
        path = "".join(f"/{segment}" for segment in self.segments) + ("/**" if prefix else "")
        query = "&".join(f"{name}={value}" for name, value in self.query.items())
        return f"{','.join(methods)} {origin}{path}{query and '?'}{query}".lstrip()

    def _allows_path(self, path: str) -> bool:
        if not self.segments:
            return True
        asked = [spell_segment(raw) for raw in path.split("/")[1:]]
        extra = len(asked) - len(self.segments)
        if extra < 0 or (extra and not self.rule.pattern.prefix):
            return False
        matches = map(_segment_matches, self.segments, asked)
        return all(matches) and "\\" not in path and not may_climb(path)

    def _query_problem(self, query: str) -> str | None:
        pattern = self.rule.pattern
        if pattern.prefix and not self.query:
            names = {_parameter(raw)[0].lower() for raw in query.replace(";", "&").split("&")}
            overridden = pattern.methods and names & {"_method", ".method", "%20method"}
            return "The query may not override the method." if overridden else None
        if ";" in query:
            return "Write a semicolon in the query as %3B."
        asked: dict[str, list[str]] = {}
        for name, value in map(_parameter, filter(None, query.split("&"))):
            if name not in self.query:
                return f"The query parameter {name[:64]!r} is not allowed."
            asked.setdefault(name, []).append(value)
        for name, value in self.query.items():
            if value != ANY and asked.get(name, [""]) != [value]:
                return f"The query parameter {name!r} must appear once, with the allowed value."
        return None


def _segment_matches(allowed: str, asked: str) -> bool:
    if allowed != ANY:
        return asked == allowed
    # Many servers decode a slash before they route, and would then see two segments.
    return bool(asked.partition(";")[0]) and "%2F" not in asked and "%5C" not in asked


def _parameter(raw: str) -> tuple[str, str]:
    name, _, value = raw.partition("=")
    return spell_parameter(name), spell_parameter(value)
