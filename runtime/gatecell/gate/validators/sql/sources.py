"""The sources of a statement: the tables, subqueries and functions that it reads rows from."""

from sqlglot import exp

from gatecell.gate.validators.objection import Objection
from gatecell.gate.validators.sql.tables import is_target

OWNERS = (exp.Select, exp.SetOperation, exp.Insert, exp.Update, exp.Delete)
"""The nodes that have sources of their own."""

_OWN_PREFIX = "_t_"
_USUAL_OUTPUTS = ("key", "value", "ordinality")


def all_sources(statement: exp.Expr) -> list[exp.Expr]:
    return [
        node
        for node in statement.find_all(exp.Table, exp.Subquery, exp.Lateral, exp.Unnest, exp.Values)
        if isinstance(node, exp.Table) or isinstance(node.parent, exp.From | exp.Join) or node.alias
    ]


def sources_of(owner: exp.Expr) -> list[exp.Expr]:
    """What a query or a change reads from directly."""
    nodes = owner.walk(prune=lambda node: node is not owner and isinstance(node, OWNERS))
    return [
        node
        for node in nodes
        if isinstance(node, exp.Table)
        or (isinstance(node.parent, exp.From | exp.Join) and node.arg_key == "this")
    ]


def identifier_of(source: exp.Expr) -> exp.Identifier | None:
    alias = source.args.get("alias")
    found = alias.this if alias else source.this
    return found if isinstance(found, exp.Identifier) else None


def rename_sources(statement: exp.Expr) -> None:
    """Gives each source a name that no hidden column has."""

    def own(name: str) -> exp.Identifier:
        return exp.to_identifier(_OWN_PREFIX + name.lower().removeprefix(_OWN_PREFIX))

    renamed = set()
    for source in all_sources(statement):
        fixed = isinstance(source, exp.Table) and is_target(source) and not source.alias
        if not fixed and (name := identifier_of(source)):
            renamed.add(name.name.lower())
            alias = source.args.get("alias") or exp.TableAlias()
            alias.set("this", own(name.name))
            source.set("alias", alias)
    for column in statement.find_all(exp.Column):
        if column.table.lower() in renamed:
            column.set("table", own(column.table))


def check_calls_written_as_columns(statement: exp.Expr, dialect: str) -> None:
    """In PostgreSQL, `f.name` calls `name(f)` if `f` is a function in FROM with no such column.

    In Snowflake, `s.nextval` advances the sequence `s`.
    """
    if dialect not in ("postgres", "snowflake"):
        return
    qualified = [c for c in statement.find_all(exp.Column) if c.table and not c.is_star]
    calls = [column for column in qualified if column.name.lower() == "nextval"]
    for source in all_sources(statement) if dialect == "postgres" and qualified else ():
        if not (isinstance(source, exp.Unnest) or isinstance(source.this, exp.Func | exp.Dot)):
            continue
        if not source.alias:
            raise Objection("has a function in FROM with no alias", hint="Give it one, like t(x).")
        alias = source.alias.lower()
        named = [*source.args["alias"].columns, source.args.get("offset")]
        outputs = {_spelt(name) for name in named if isinstance(name, exp.Identifier)}
        outputs = (outputs or {_spelt(source.args["alias"].this)}).union(_USUAL_OUTPUTS)
        calls += [
            c for c in qualified if c.table.lower() == alias and _spelt(c.this) not in outputs
        ]
    if calls:
        raise Objection(
            "names a column that could be a call",
            calls[0].sql(),
            hint="Name a function's columns in its alias, like t(x).",
        )


def _spelt(name: exp.Identifier) -> str:
    return name.name if name.quoted or not name.name.isascii() else name.name.lower()
