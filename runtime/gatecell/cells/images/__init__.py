"""Puts the images that profiles name on the engine: ours are built, all others are pulled.

Ours are the folders of `images/`. Each is labelled with a digest of its folder, and is built again
when that changes. Everything here blocks, and raises only `GatecellError`s.
"""

from gatecell.cells.images.catalog import Listed, build, ensure, listing
from gatecell.cells.images.transfer import ImageError

__all__ = ["ImageError", "Listed", "build", "ensure", "listing"]
