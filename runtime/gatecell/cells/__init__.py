"""Cells: containers that are started ahead, serve one call and are destroyed.

A call takes a `Place` from the `Pool`, gets a `Cell` through it, runs one `Job` there and releases
the place. Everything that a cell sends is untrusted. Only the two back ends, `docker/` and
`kubernetes/`, know what runs the cells; the rest works through the small surface in `backend`.
"""

from gatecell.cells.backend import CellFailed
from gatecell.cells.cell import Cell
from gatecell.cells.job import (
    FILES,
    PROXY_URL,
    Command,
    Ending,
    Function,
    Job,
    Program,
    Script,
    Server,
    Shell,
    ToolCall,
)
from gatecell.cells.pool import Place, Pool, ProfileStatus, Serving, Status

__all__ = [
    "FILES",
    "PROXY_URL",
    "Cell",
    "CellFailed",
    "Command",
    "Ending",
    "Function",
    "Job",
    "Place",
    "Pool",
    "ProfileStatus",
    "Program",
    "Script",
    "Server",
    "Serving",
    "Shell",
    "Status",
    "ToolCall",
]
