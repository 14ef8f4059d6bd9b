"""Where a server keeps its state, when that is not its state folder."""

from gatecell.config.base import Section
from gatecell.config.blobs import Blobs


class StoreSettings(Section):
    blobs: Blobs | None = None
