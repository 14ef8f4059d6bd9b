"""Parses a statement, has it judged, caps its rows and writes it out again."""

import logging
from functools import cache

from sqlglot import exp
from sqlglot.errors import ParseError

from gatecell.config.validators import SqlValidator
from gatecell.gate.validators.objection import Objection
from gatecell.gate.validators.sql.columns import Columns
from gatecell.gate.validators.sql.grammar import Grammar
from gatecell.gate.validators.sql.sources import check_calls_written_as_columns
from gatecell.gate.validators.sql.syntax import Syntax
from gatecell.gate.validators.sql.tables import Tables

# sqlglot logs the text that it cannot parse, which may be sensitive.
logging.getLogger("sqlglot").disabled = True

_grammar = cache(Grammar)


class SqlCheck:
    longest = total = 16 * 1024

    def __init__(self, spec: SqlValidator) -> None:
        self._spec = spec
        self._grammar = _grammar(spec.dialect)
        self._syntax = Syntax(spec, self._grammar)
        self._tables = Tables(spec, self._grammar.dialect)
        self._columns = Columns(spec, self._grammar.dialect, self._tables)

    def __call__(self, text: str) -> str:
        """Only text that is written out exactly as it was read is passed on.

        So what passes has itself been judged, whatever the writer made of the model's text.
        """
        for _ in range(4):
            try:
                written = self._rewritten(text)
            except Objection:
                raise
            except ParseError as error:
                raise self._unparsed(error) from None
            except Exception:  # On odd input sqlglot raises errors of every kind.
                raise self._unparsed(None) from None
            if written == text:
                return text
            text = written
        raise Objection("cannot be read in just one way", hint="Write it more plainly.")

    def _rewritten(self, text: str) -> str:
        statement = self._grammar.read(text)
        self._syntax.check(statement)
        check_calls_written_as_columns(statement, self._spec.dialect)
        self._columns.check(statement, self._tables.check(statement))
        return self._grammar.write(self._capped(statement))

    def _unparsed(self, error: ParseError | None) -> Objection:
        problem = f"does not parse as {self._spec.dialect} SQL"
        if not error or not error.errors:
            return Objection(problem)
        first = error.errors[0]
        where = f" at line {first['line']}, column {first['col']}"
        return Objection(problem + where, first["highlight"] or "")

    def _capped(self, statement: exp.Expr) -> exp.Expr:
        while isinstance(statement, exp.Subquery) and statement.is_wrapper:
            statement = statement.this.pop()
        if not isinstance(statement, exp.Query):
            return statement
        most = self._spec.max_rows
        limit = statement.args.get("limit")
        if limit is None or (limit.expression and _is_all(limit.expression)):
            return statement.limit(most, copy=False)
        key = "count" if isinstance(limit, exp.Fetch) else "expression"
        count = limit.args.get(key) or exp.Literal.number(1)
        options = limit.args.get("limit_options")
        loose = options and (options.args.get("percent") or options.args.get("with_ties"))
        count = count.unnest()
        if loose or not (isinstance(count, exp.Literal) and count.is_int):
            raise Objection(f"must give its row limit as a plain number, up to {most}")
        if int(count.name) > most:
            limit.set(key, exp.Literal.number(most))
        return statement


def _is_all(count: exp.Expr) -> bool:
    return isinstance(count, exp.Column | exp.Var) and count.name.upper() == "ALL"
