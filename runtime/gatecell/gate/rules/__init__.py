"""Owns a tool's rules: CEL conditions that are type-checked at load and tried on each call."""

from gatecell.gate.rules.verdict import Rules

__all__ = ["Rules"]
