"""Owns `command:` templates: puts checked arguments into an argv so that each stays a value."""

from gatecell.gate.argv.template import Argv

__all__ = ["Argv"]
