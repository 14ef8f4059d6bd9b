"""Cells as pods on a cluster."""

from gatecell.config.base import Section


class Kubernetes(Section):
    pass
