"""Where workspaces' contents are kept."""

from gatecell.config.base import Section


class Blobs(Section):
    pass
