"""Owns the checks on what a string argument says: as a path, a query, a URL or a shell command.

Each kind parses the text, judges what it parsed, and writes that out again. The tool gets the
written form, so a second parser has no room to read the model's text differently.
"""

from gatecell.gate.validators.dispatch import Validators

__all__ = ["Validators"]
