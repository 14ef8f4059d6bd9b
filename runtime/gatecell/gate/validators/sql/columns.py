"""Holds a statement to the allowed columns of the tables that have such a list.

The gate does not know a table's other columns, and databases differ in how far a name can reach.
So every restricted table of a statement counts as within reach of every name in it. A name that
could mean a hidden column is tied to its own table, or refused.
"""

from typing import NamedTuple

from sqlglot import Dialect, exp

from gatecell.config.base import Mistake
from gatecell.config.validators import SqlValidator
from gatecell.gate.arguments.wording import listed
from gatecell.gate.validators.objection import Objection
from gatecell.gate.validators.sql.sources import (
    OWNERS,
    all_sources,
    identifier_of,
    rename_sources,
    sources_of,
)
from gatecell.gate.validators.sql.tables import Tables, folded, is_target
from gatecell.gate.validators.sql.vocabulary import KEYWORDS

Restricted = list[tuple[exp.Table, frozenset[str]]]

# Here `a.b` is also the field `b` of a column `a`, if no table `a` has such a column.
_WITH_STRUCTS = ("bigquery", "duckdb", "redshift", "trino")


class Output(NamedTuple):
    position: int
    is_new: bool
    """Whether its name is not also that of a column from which it is made."""


class Surroundings(NamedTuple):
    """A query or a change, with what a bare name in it can mean."""

    owner: exp.Expr
    sources: list[exp.Expr]
    outputs: dict[str, Output]


class Columns:
    def __init__(self, spec: SqlValidator, dialect: Dialect, tables: Tables) -> None:
        self._spec = spec
        self._dialect = dialect
        self._allowed: dict[str, frozenset[str]] = {}
        for text, columns in spec.columns.items():
            name = tables.read(text, "columns", text)
            if not tables.permits(name):
                raise Mistake(f"{text!r} is not allowed: add it to tables", "columns", text)
            if "*" in columns:
                raise Mistake("to allow every column, leave this table out here", "columns", text)
            # By its last part, so that no other way to write the table's name escapes the list.
            key = name[-1].lower()
            listed_here = frozenset(self._fold(self._identifier(one)) for one in columns)
            self._allowed[key] = self._allowed.get(key, listed_here) & listed_here

    def check(self, statement: exp.Expr, tables: list[exp.Table]) -> None:
        restricted = [
            (table, self._allowed[key])
            for table in tables
            if (key := table.name.lower()) in self._allowed
        ]
        if not restricted:
            return
        for table, _ in restricted:
            self._check_placement(table, restricted)
        if self._spec.dialect in _WITH_STRUCTS:
            rename_sources(statement)
        for word in statement.find_all(exp.Var):
            # sqlglot takes any word for a unit where it expects one. A database may see a column.
            if not KEYWORDS.issuperset(word.name.lower().split()) and _is_argument(word):
                raise _objection("uses a word that may be a hidden column", word.name, restricted)
        aliases = {source.alias_or_name.lower() for source in all_sources(statement)}
        seen: dict[int, Surroundings] = {}
        for column in list(statement.find_all(exp.Column)):
            if self._is_clear(column, restricted, aliases):
                continue
            owner = column.find_ancestor(*OWNERS) or statement
            if id(owner) not in seen:
                seen[id(owner)] = self._surroundings(owner)
            if not self._tied(column, seen[id(owner)], restricted):
                raise _objection("uses a column that may be hidden", column.name, restricted)
        for node in list(statement.find_all(exp.Star, exp.Join, exp.Lambda)):
            if not isinstance(node.parent, exp.Column | exp.Count):
                self._check_spread(node, restricted)

    def _identifier(self, text: str) -> exp.Identifier:
        quoted = text[:1] in ('"', "`", "[")
        return exp.Identifier(this=text[1:-1] if quoted else text, quoted=quoted)

    def _fold(self, identifier: exp.Expr) -> str:
        name = folded(identifier, self._dialect)
        return name.lower() if self._spec.dialect == "mysql" and name.isascii() else name

    def _check_placement(self, table: exp.Table, restricted: Restricted) -> None:
        """A restricted table keeps its columns' names, and an INSERT says which it fills."""
        parent, alias = table.parent, table.args.get("alias")
        if isinstance(parent, exp.Schema):
            for name in parent.expressions:
                self._require(name, [entry for entry in restricted if entry[0] is table])
        elif (
            isinstance(parent, exp.Insert)
            or (alias and alias.columns)
            or not (isinstance(parent, exp.From | exp.Join) or is_target(table))
            or isinstance(table.find_ancestor(exp.Subquery, *OWNERS), exp.Subquery)
        ):
            raise _objection(
                "must name the columns that it uses of a table", table.name, restricted
            )

    def _check_spread(self, node: exp.Expr, restricted: Restricted) -> None:
        """Checks what touches columns without a `Column` node."""
        owner = node.find_ancestor(*OWNERS)
        near = [entry for entry in restricted if entry[0].find_ancestor(*OWNERS) is owner]
        if isinstance(node, exp.Join):
            for name in node.args.get("using") or ():
                self._require(name.this if isinstance(name, exp.Column) else name, near)
            if near and node.method:
                raise _objection("must name the columns that it joins on", node.method, near)
        elif isinstance(node, exp.Lambda):
            raise _objection("uses a lambda beside a table with hidden columns", "", restricted)
        elif not (
            isinstance(owner, exp.Select) and node.parent is owner and owner.args.get("from_")
        ):
            raise _objection("must name its columns instead of using *", "", restricted)
        elif near:
            # Positions and DISTINCT would let even an EXISTS tell something of hidden columns.
            telling = any(owner.args.get(part) for part in ("distinct", "group", "order"))
            if telling or not isinstance(owner.parent, exp.Exists):
                raise _objection("must name its columns instead of using *", "", near)
            node.replace(exp.Literal.number(1))

    def _is_clear(self, column: exp.Column, restricted: Restricted, aliases: set[str]) -> bool:
        """Whether a name is allowed as it stands. A qualified one must be."""
        if qualifier := column.table.lower():
            if column.db or not (qualifier in aliases or qualifier == "excluded"):
                shown = column.sql(self._dialect)
                raise Objection("must write a column as name or alias.name", shown)
            self._require(column.this, [e for e in restricted if qualifier in _names_of(e[0])])
            return True
        name = self._fold(column.this)
        return all(
            name in allowed and name.lower() not in _names_of(t) for t, allowed in restricted
        )

    def _tied(self, column: exp.Column, around: Surroundings, restricted: Restricted) -> bool:
        """Makes a bare name mean one thing that is allowed, if it is clear which."""
        owner, sources, outputs = around
        name = self._fold(column.this)
        lists = {id(table): allowed for table, allowed in restricted}
        term = column.parent
        if (
            name in outputs
            and isinstance(term, exp.Ordered)
            and term.parent is owner.args.get("order")
        ):
            return True  # Only here does every database try the output's name first.
        if _is_assigned(column):
            return all(name in lists.get(id(source), (name,)) for source in sources)
        # A function in FROM cannot be the source of its own argument.
        holder = column.find_ancestor(exp.Table, exp.Unnest, exp.Lateral, *OWNERS)
        fitting = [s for s in sources if s is not holder and name in lists.get(id(s), (name,))]
        if known := [source for source in fitting if id(source) in lists]:
            fitting = known
        elif name in outputs and outputs[name].is_new:
            grouped = isinstance(term, exp.Group) and not owner.is_star
            if grouped:
                column.replace(exp.Literal.number(outputs[name].position))
            return grouped
        if len(fitting) != 1 or not (source := identifier_of(fitting[0])):
            return False
        column.set("table", source.copy())
        return True

    def _surroundings(self, owner: exp.Expr) -> Surroundings:
        outputs = {}
        for position, output in enumerate(getattr(owner, "selects", ()), 1):
            united = isinstance(output, exp.Column) and isinstance(owner, exp.SetOperation)
            if united or isinstance(output, exp.Alias):
                name = self._fold(output.args.get("alias") or output.this)
                used = (self._fold(column.this) for column in output.find_all(exp.Column))
                outputs[name] = Output(position, name not in used)
        return Surroundings(owner, sources_of(owner), outputs)

    def _require(self, name: exp.Expr, restricted: Restricted) -> None:
        if any(name.is_star or self._fold(name) not in allowed for _, allowed in restricted):
            raise _objection("uses a column that is not allowed", name.name, restricted)


def _objection(problem: str, part: str, restricted: Restricted) -> Objection:
    lists = {table.name.lower(): listed(sorted(allowed)) for table, allowed in restricted}
    allowed = "; ".join(f"{table} ({columns})" for table, columns in lists.items())
    return Objection(problem, part, hint=f"Write columns as alias.name. Allowed: {allowed}.")


def _is_argument(word: exp.Var) -> bool:
    parent = word.parent
    return isinstance(parent, exp.Func | exp.Interval) and not isinstance(parent, exp.Collate)


def _is_assigned(column: exp.Column) -> bool:
    """Whether the name stands where SQL takes no qualifier: left in a SET, or as a conflict key."""
    node: exp.Expr = column.parent if isinstance(column.parent, exp.Tuple | exp.Ordered) else column
    if isinstance(node.parent, exp.EQ) and node.arg_key == "this":
        node = node.parent
    changes = isinstance(node.parent, exp.Update | exp.OnConflict)
    return changes and node.arg_key in ("expressions", "conflict_keys")


def _names_of(table: exp.Table) -> set[str]:
    """Every qualifier that could mean the table."""
    changed = {"excluded"} if is_target(table) else set()
    return {table.name.lower(), table.alias.lower(), *changed} - {""}
