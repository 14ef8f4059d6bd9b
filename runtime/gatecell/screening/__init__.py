"""Owns the checks on a tool's output: injected instructions, credentials and the result schema.

Nothing here changes the raw bytes or does I/O. A `Screen` says what it found and what a model may
see, and `gatecell.framing` writes that out. Detection is the weaker defence: it marks a run, and
the gate does the rest.
"""

from gatecell.screening.findings import Finding, Reason
from gatecell.screening.live import LiveScreen, Release
from gatecell.screening.screen import Screen, Screened, compile_patterns

__all__ = ["Finding", "LiveScreen", "Reason", "Release", "Screen", "Screened", "compile_patterns"]
