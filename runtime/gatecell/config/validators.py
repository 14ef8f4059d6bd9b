"""Validators: what a string argument may say, as a path, a query, a URL or a shell command."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from gatecell.config.base import Section

Dialect = Literal[
    "bigquery", "duckdb", "mysql", "postgres", "redshift", "snowflake", "sqlite", "trino", "tsql"
]
Statement = Literal["select", "insert", "update", "delete"]


class PathValidator(Section):
    allow: tuple[str, ...] = Field(default=("**",), min_length=1)
    """Globs of the paths that are allowed."""
    deny: tuple[str, ...] = ()
    """Globs of the paths that are refused, even if `allow` has them."""


class SqlValidator(Section):
    dialect: Dialect
    """The database's dialect."""
    tables: tuple[str, ...] = Field(min_length=1)
    """Each is `table` or `schema.table`; the last part may be `*`."""
    columns: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    """For the tables named here, the only columns that a statement may touch."""
    statements: tuple[Statement, ...] = Field(default=("select",), min_length=1)
    """The kinds of statement that are allowed."""
    functions: tuple[str, ...] = ()
    """Allowed on top of the ordinary ones."""
    max_rows: int = Field(default=1000, ge=1)
    """A query's LIMIT is added, or lowered to this."""


class UrlValidator(Section):
    hosts: tuple[str, ...] = Field(min_length=1)
    """Each is a name, an address, or `*.name` for every name under it."""
    schemes: tuple[Literal["http", "https", "ws", "wss", "ftp"], ...] = Field(
        default=("https",), min_length=1
    )
    """The allowed schemes."""
    ports: tuple[Annotated[int, Field(ge=1, le=65535)], ...] = ()
    """By default, only the usual port of the scheme."""
    paths: tuple[str, ...] = Field(default=("/**",), min_length=1)
    """Patterns of the allowed paths."""


class ShellValidator(Section):
    allow: tuple[str, ...] = Field(min_length=1)
    """Each is a program, or a program and the pattern of its arguments."""
    variables: tuple[Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")], ...] = ()
    """Those that a command may set for a program."""
    redirects: tuple[str, ...] = ()
    """Globs of the workspace files that `<`, `>` and `>>` may name."""
    otherwise: Literal["refuse", "ask"] = "refuse"
    """What becomes of a command that is not on the list."""


class Validator(Section):
    """The check on one argument: exactly one of the four kinds."""

    path: PathValidator | None = None
    """The argument is a path in the workspace."""
    sql: SqlValidator | None = None
    """The argument is an SQL statement."""
    url: UrlValidator | None = None
    """The argument is a URL."""
    shell: ShellValidator | None = None
    """The argument is a shell command."""

    @model_validator(mode="before")
    @classmethod
    def _bare_kind_has_defaults(cls, given: Any) -> Any:
        if isinstance(given, dict) and len(given) == 1:
            return {kind: {} if value is None else value for kind, value in given.items()}
        return given

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if sum(kind is not None for kind in (self.path, self.sql, self.url, self.shell)) != 1:
            raise ValueError("give exactly one of path, sql, url and shell")
        return self
