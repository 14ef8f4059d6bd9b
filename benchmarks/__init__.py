"""Measures gatecell against its targets: `make bench`, or `python -m benchmarks [NAME ...]`.

Every module in this folder is a benchmark. The first line of its docstring is its title, and its
`measure(options)` yields `Figure`s. What they share is in `harness`, and the peers in `peers`.
"""

from pathlib import Path

CHECKOUT = Path(__file__).resolve().parent.parent
TOOLS = CHECKOUT / ".tools"
