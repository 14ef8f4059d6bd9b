"""Owns the SQL validator: one statement, of allowed syntax, tables, columns and functions."""

from gatecell.gate.validators.sql.check import SqlCheck

__all__ = ["SqlCheck"]
