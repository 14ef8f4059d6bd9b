"""Reads and writes the SQL of one dialect, with a bound on the work that either may take.

sqlglot backtracks, and writes some arguments twice. With nesting, either can go on without end.
"""

from typing import Any

from sqlglot import Dialect, ErrorLevel, TokenType, exp

from gatecell.gate.validators.objection import Objection

MAX_TOKENS = 3000
MAX_NESTING = 24
MAX_CHAIN = 200
MAX_STEPS = 30_000
MAX_WRITTEN = 32 * 1024

_OPENING = (TokenType.L_PAREN, TokenType.L_BRACKET, TokenType.L_BRACE)
_CLOSING = (TokenType.R_PAREN, TokenType.R_BRACKET, TokenType.R_BRACE)


def _too_involved() -> Objection:
    return Objection("is too involved to check", hint="Nest fewer calls, and give each JOIN an ON.")


def _height(root: exp.Expr) -> int:
    level, height = [root], 0
    while level := [child for node in level for child in node.iter_expressions()]:
        height += 1
    return height


class Grammar:
    def __init__(self, name: str) -> None:
        self.dialect = dialect = Dialect.get_or_raise(name)
        parser: Any = dialect.parser_class
        generator: Any = dialect.generator_class

        class Reader(parser):  # type: ignore[misc]
            steps = 0

            def _advance(self, times: int = 1) -> None:
                self.steps += 4  # Each token costs a descent through the whole grammar.
                if self.steps > MAX_STEPS:
                    raise _too_involved()
                super()._advance(times)

            def _parse_function(self, *given: Any, **named: Any) -> Any:
                call = super()._parse_function(*given, **named)
                size = sum(1 for _ in call.walk()) if call else 0
                if size > 2 * MAX_TOKENS:
                    raise _too_involved()
                self.steps += size
                return call

        class Writer(generator):  # type: ignore[misc]
            steps = 0

            def sql(self, *given: Any, **named: Any) -> Any:
                self.steps += 1
                if (
                    self.steps > MAX_STEPS
                    or len(text := super().sql(*given, **named)) > MAX_WRITTEN
                ):
                    raise _too_involved()
                return text

        if name == "sqlite":
            # sqlglot would write a comma as CROSS JOIN, which stops SQLite from ordering the
            # tables; and NUMERIC as REAL and mod() as %, which give other numbers.
            Reader.FUNCTIONS = {key: f for key, f in parser.FUNCTIONS.items() if key != "MOD"}
            Reader.JOINS_HAVE_EQUAL_PRECEDENCE = False
            Writer.TYPE_MAPPING = generator.TYPE_MAPPING | {exp.DataType.Type.DECIMAL: "NUMERIC"}
        self._reader, self._writer = Reader, Writer

    def read(self, text: str) -> exp.Expr:
        tokens = self.dialect.tokenize(text)
        if len(tokens) > MAX_TOKENS:
            raise Objection(f"has more than the limit of {MAX_TOKENS:,} words and signs")
        depth = 0
        for token in tokens:
            depth += (token.token_type in _OPENING) - (token.token_type in _CLOSING)
            if depth > MAX_NESTING:
                raise Objection(f"is nested deeper than the limit of {MAX_NESTING} levels")
        parsed: list[exp.Expr | None] = self._reader(dialect=self.dialect).parse(tokens, text)
        found = [one for one in parsed if one and not isinstance(one, exp.Semicolon)]
        if len(found) != 1:
            raise Objection("must be exactly one SQL statement")
        # Later checks climb from each name to its query, which a long `a + b + ...` makes slow.
        if len(tokens) > MAX_CHAIN and _height(found[0]) > MAX_CHAIN:
            raise Objection(
                f"chains more than the limit of {MAX_CHAIN} operators", hint="Use IN for a list."
            )
        return found[0]

    def write(self, node: exp.Expr) -> str:
        """Without comments, which some databases run. Only a whole statement is used up by this."""
        whole = node.parent is None
        level = ErrorLevel.RAISE if whole else ErrorLevel.IGNORE
        writer = self._writer(dialect=self.dialect, comments=False, unsupported_level=level)
        return str(writer.generate(node, copy=not whole))
