"""Finds the real tables of a statement, past its CTEs, and holds them to the allowlist."""

import re

from sqlglot import Dialect, exp
from sqlglot.errors import SqlglotError

from gatecell.config.base import Mistake
from gatecell.config.validators import SqlValidator
from gatecell.gate.arguments.wording import listed
from gatecell.gate.validators.objection import Objection

Name = tuple[str, ...]

MAX_TABLES = 100

# Databases differ in how they fold other letters, trim blanks and cut long names. Within this
# form, two names are the same for them exactly when they are for us.
PLAIN_NAME = re.compile(r"\w{1,63}", re.ASCII)
# No wildcard matches these: a database's own catalogues, and what DuckDB reads as a file.
_SPECIAL = re.compile(
    r"(?:pg|sqlite|pragma|duckdb|stl|stv|svl|svv|svcs|sys)_\w*|sys[a-z]{5,}|dbstat|fsdir|zipfile"
    r"|csv|tsv|parquet|json|jsonl|ndjson|gz|zst|xlsx|db|ddb|duckdb|avro|arrow",
    re.IGNORECASE,
)


def folded(identifier: exp.Expr, dialect: Dialect) -> str:
    """The name as the database compares it. A name with other letters than ASCII stays as it is."""
    if not identifier.name.isascii():
        return identifier.name
    alone = exp.Identifier(this=identifier.name, quoted=identifier.args.get("quoted"))
    alone.meta["is_table"] = isinstance(identifier.parent, exp.Table)
    return str(dialect.normalize_identifier(alone).name)


def is_target(table: exp.Table) -> bool:
    """Whether the statement changes this table. Such a name never means a CTE."""
    node = table.parent if isinstance(table.parent, exp.Schema) else table
    return isinstance(node.parent, exp.Insert | exp.Update | exp.Delete) and node.arg_key == "this"


class Tables:
    def __init__(self, spec: SqlValidator, dialect: Dialect) -> None:
        self._dialect = dialect
        self._always_recursive = spec.dialect in ("tsql", "sqlite")
        self._hint = f"Allowed: {listed(spec.tables)}."
        self._named: set[Name] = set()
        self._schemas: set[Name] = set()
        for index, text in enumerate(spec.tables):
            if text == "*" or text.endswith(".*"):
                self._schemas.add(self.read(text[:-1] + "x", "tables", index)[:-1])
            else:
                self._named.add(self.read(text, "tables", index))
        self._taken = {name[-1].lower() for name in self._named}

    def read(self, text: str, *place: str | int) -> Name:
        """A table's name in the config, which is written as in a query."""
        try:
            table = exp.maybe_parse(text, into=exp.Table, dialect=self._dialect)
        except SqlglotError:
            table = None
        if (
            not isinstance(table, exp.Table)
            or not isinstance(table.this, exp.Identifier)
            or table.alias
        ):
            raise Mistake("write a table as name, schema.name or schema.*", *place)
        return self._name(table)

    def permits(self, name: Name) -> bool:
        return name in self._named or (
            name[:-1] in self._schemas
            and bool(PLAIN_NAME.fullmatch(name[-1]))
            and not _SPECIAL.fullmatch(name[-1])
        )

    def check(self, statement: exp.Expr) -> list[exp.Table]:
        """The real tables, all of which are allowed."""
        real = []
        nodes = list(statement.find_all(exp.Table, exp.TableAlias))
        if sum(isinstance(node, exp.Table) for node in nodes) > MAX_TABLES:
            raise Objection(f"names more than the limit of {MAX_TABLES} tables")
        for node in nodes:
            if isinstance(node, exp.TableAlias):
                self._check_alias(node)
            elif isinstance(node, exp.Table) and not isinstance(node.this, exp.Func):
                if cte := self._cte(node):
                    # Spelt alike, they are one name under any collation.
                    node.set("this", cte.args["alias"].this.copy())
                elif isinstance(node.this, exp.Identifier) and self.permits(self._name(node)):
                    real.append(node)
                else:
                    shown = exp.table_name(node, self._dialect)
                    raise Objection("uses a table that is not allowed", shown, hint=self._hint)
        return real

    def _name(self, table: exp.Table) -> Name:
        return tuple(folded(part, self._dialect) for part in table.parts)

    def _check_alias(self, alias: exp.TableAlias) -> None:
        if alias.this and not PLAIN_NAME.fullmatch(alias.name):
            raise Objection(
                "has a table alias that is not up to 63 letters, digits or _", alias.name
            )
        if isinstance(alias.parent, exp.CTE) and alias.name.lower() in self._taken:
            raise Objection("gives a CTE the name of a table", alias.name, hint="Rename the CTE.")

    def _cte(self, table: exp.Table) -> exp.CTE | None:
        """The CTE that `table` names in every database, if there is one."""
        if len(table.parts) != 1 or is_target(table):
            return None
        name = table.name.lower()
        inner: exp.Expr = table
        path: list[exp.Expr] = []
        while outer := inner.parent:
            path.append(inner)
            visible: list[exp.CTE] = []
            if isinstance(outer, exp.With) and isinstance(inner, exp.CTE):
                visible = outer.expressions[: (inner.index or 0) + self._recurs(outer, path)]
            elif (own := outer.args.get("with_")) and own is not inner:
                visible = own.expressions
            for cte in visible:
                if cte.alias.lower() == name:
                    return cte
            inner = outer
        return None

    def _recurs(self, clause: exp.With, path: list[exp.Expr]) -> bool:
        """Whether `path` leads up through the recursive term of a CTE.

        Anywhere else in the CTE, its own name can mean the table of that name.
        """
        return (
            (self._always_recursive or bool(clause.args.get("recursive")))
            and len(path) > 2
            and type(path[-2]) is exp.Union
            and path[-3].arg_key == "expression"
            and not path[-2].args.get("by_name")
        )
