"""Owns the shell validator: every program in a command line matches an allowed pattern."""

from gatecell.gate.validators.shell.check import ShellCheck

__all__ = ["ShellCheck"]
