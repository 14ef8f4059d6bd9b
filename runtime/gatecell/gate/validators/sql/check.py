"""Parses a statement, has it judged, caps its rows and writes it out again."""

import logging

from sqlglot import Dialect, ErrorLevel, TokenType, exp
from sqlglot.errors import ParseError

from gatecell.config.validators import SqlValidator
from gatecell.gate.validators.objection import Objection
from gatecell.gate.validators.sql.columns import Columns
from gatecell.gate.validators.sql.sources import check_calls_written_as_columns
from gatecell.gate.validators.sql.syntax import Syntax
from gatecell.gate.validators.sql.tables import Tables

MAX_TOKENS = 3000
MAX_NESTING = 24

_OPENING = (TokenType.L_PAREN, TokenType.L_BRACKET, TokenType.L_BRACE)
_CLOSING = (TokenType.R_PAREN, TokenType.R_BRACKET, TokenType.R_BRACE)

# sqlglot logs the text that it cannot parse, which may be sensitive.
logging.getLogger("sqlglot").disabled = True


class SqlCheck:
    longest = total = 16 * 1024

    def __init__(self, spec: SqlValidator) -> None:
        self._spec = spec
        self._dialect = Dialect.get_or_raise(spec.dialect)
        self._syntax = Syntax(spec, self._dialect)
        self._tables = Tables(spec, self._dialect)
        self._columns = Columns(spec, self._dialect, self._tables)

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
            if len(text := written) > 2 * self.longest:
                break
        raise Objection("cannot be read in just one way", hint="Write it more plainly.")

    def _rewritten(self, text: str) -> str:
        statement = self._parsed(text)
        self._syntax.check(statement)
        check_calls_written_as_columns(statement, self._spec.dialect)
        self._columns.check(statement, self._tables.check(statement))
        return self._dialect.generate(
            self._capped(statement), copy=False, comments=False, unsupported_level=ErrorLevel.RAISE
        )

    def _parsed(self, text: str) -> exp.Expr:
        tokens = self._dialect.tokenize(text)
        if len(tokens) > MAX_TOKENS:
            raise Objection(f"has more than the limit of {MAX_TOKENS:,} words and signs")
        depth = 0
        for token in tokens:
            depth += (token.token_type in _OPENING) - (token.token_type in _CLOSING)
            if depth > MAX_NESTING:
                raise Objection(f"is nested deeper than the limit of {MAX_NESTING} levels")
        # The parser backtracks, on some input without end. The nodes that it drops count too.
        parser = self._dialect.parser(max_nodes=200 + 4 * len(tokens))
        found = [s for s in parser.parse(tokens, text) if s and not isinstance(s, exp.Semicolon)]
        if len(found) != 1:
            raise Objection("must be exactly one SQL statement")
        return found[0]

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
        if limit is None or (limit.expression and limit.expression.sql().upper() == "ALL"):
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
