"""The Docker back end. `settings` holds every wall of a cell; the rest starts and removes them."""

from gatecell.cells.docker.backend import Docker

__all__ = ["Docker"]
