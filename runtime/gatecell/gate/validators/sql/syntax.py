"""Holds a statement to the allowed kinds, syntax and functions."""

import re

from sqlglot import exp

from gatecell.config.base import Mistake
from gatecell.config.validators import SqlValidator
from gatecell.gate.arguments.wording import listed
from gatecell.gate.validators.objection import Objection
from gatecell.gate.validators.sql.grammar import Grammar
from gatecell.gate.validators.sql.vocabulary import FUNCTIONS, NODES

_CHANGES = (exp.Insert, exp.Update, exp.Delete)
_UNQUOTED = re.compile(r"[^\W\d][\w$]*")
_QUOTED = re.compile(r"""[^\x00-\x1f\x7f\\"`\[\]]+""")
_KEYWORDS = re.compile(r"[\w ]*", re.ASCII)
_NUMBER = re.compile(r"-?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?", re.ASCII)
_CALLED = re.compile(r"\w+(?=\(|$)")
# Parts of an allowed node that replace rows, or make a statement something else.
_REFUSED_PARTS: dict[type[exp.Expr], tuple[str, ...]] = {
    exp.Insert: ("alternative", "overwrite", "is_function", "stored", "source", "where", "by_name"),
    exp.Update: ("alternative",),
    exp.Delete: ("tables",),
    exp.Select: ("operation_modifiers",),
    exp.In: ("field",),  # In SQLite, `x IN name` reads the table of that name.
}


class Syntax:
    def __init__(self, spec: SqlValidator, grammar: Grammar) -> None:
        for index, name in enumerate(spec.functions):
            if not re.fullmatch(r"\w+(\.\w+)?", name):
                raise Mistake("write a function as name or schema.name", "functions", index)
        self._spec = spec
        self._write = grammar.write
        self._more = {name.lower() for name in spec.functions}

    def check(self, statement: exp.Expr) -> None:
        self._check_kind("select" if isinstance(statement, exp.Query) else statement.key)
        for node in statement.walk():
            if type(node).__name__ not in NODES:
                if not isinstance(node, exp.Func):
                    raise self._refused(node)
                self._check_function(node)
            elif not self._is_plain(node):
                raise self._refused(node)
            elif isinstance(node, _CHANGES) and node is not statement:
                raise Objection("changes data inside another statement")
            elif isinstance(node, exp.OnConflict) and node.expressions:
                self._check_kind("update")
            elif isinstance(node, exp.Returning) and not self._returns_few(statement):
                raise Objection("may use RETURNING only on an INSERT of VALUES within the row cap")

    def _check_kind(self, kind: str) -> None:
        if kind not in self._spec.statements:
            allowed = listed(kind.upper() for kind in self._spec.statements)
            raise Objection(
                "is a kind of statement that is not allowed", hint=f"Allowed: {allowed}."
            )

    def _returns_few(self, statement: exp.Expr) -> bool:
        rows = statement.expression
        return isinstance(rows, exp.Values) and len(rows.expressions) <= self._spec.max_rows

    def _is_plain(self, node: exp.Expr) -> bool:
        """Whether the text that a node carries can be written out without changing its kind."""
        if isinstance(node, exp.Identifier):
            marked = node.args.get("temporary") or node.args.get("global_")
            return not marked and bool((_QUOTED if node.quoted else _UNQUOTED).fullmatch(node.name))
        if isinstance(node, exp.Literal):
            return node.is_string or bool(_NUMBER.fullmatch(node.name))
        if isinstance(node, exp.Var | exp.Placeholder):
            return node.name == "?" or bool(_KEYWORDS.fullmatch(node.name))
        if isinstance(node, exp.Parameter):
            # Elsewhere `$3` can mean a table's third column, and `@name` a session's variable.
            numbered = isinstance(node.this, exp.Literal) and node.this.is_int
            return numbered and self._spec.dialect in ("postgres", "redshift")
        if isinstance(node, exp.DataType):
            return node.this is not exp.DataType.Type.USERDEFINED
        if isinstance(node, exp.Dot):
            # In PostgreSQL, `(value).name` calls the function of that name.
            called = node.expression
            return (isinstance(called, exp.Func) and type(called).__name__ not in NODES) or (
                self._spec.dialect in ("bigquery", "duckdb", "trino")
                and isinstance(node.expression, exp.Identifier)
                and isinstance(node.this, exp.Bracket | exp.Dot)
            )
        return not any(node.args.get(part) for part in _REFUSED_PARTS.get(type(node), ()))

    def _check_function(self, node: exp.Func) -> None:
        prefix = _schema_of(node)
        if isinstance(node, exp.Anonymous):
            name = node.name if isinstance(node.this, str) else self._write(node.this)
        elif not prefix and node.sql_name().lower() in FUNCTIONS:
            return
        else:
            called = _CALLED.match(self._write(node))
            name = called[0] if called else node.sql_name()
        name = prefix + name.lower()
        if name not in FUNCTIONS and name not in self._more:
            raise Objection(
                "calls a function that is not allowed",
                name,
                hint="Use ordinary aggregate, window, number, string, date and JSON functions.",
            )

    def _refused(self, node: exp.Expr) -> Objection:
        shown = self._write(node) or node.key
        return Objection("uses SQL that is not allowed", shown)


def _schema_of(function: exp.Func) -> str:
    parent = function.parent
    if isinstance(parent, exp.Dot) and parent.expression is function:
        named = isinstance(parent.this, exp.Identifier)
        return f"{parent.this.name.lower() if named else '(...)'}."
    if isinstance(parent, exp.Table) and parent.db:
        return ".".join(filter(None, (parent.catalog, parent.db))).lower() + "."
    return ""
