"""Cells as pods on a cluster."""

from ipaddress import IPv4Address, IPv6Address
from typing import Annotated, Literal

from pydantic import Field, field_validator

from gatecell.config.base import LocalPath, Section

_ObjectName = Annotated[str, Field(pattern=r"^[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?$")]


class Kubernetes(Section):
    namespace: str = Field(
        default="gatecell-cells", pattern=r"^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$"
    )
    """For cells alone. Several servers may share it."""
    kubeconfig: LocalPath | None = None
    """By default the pod's service account, and outside a pod the file that kubectl reads."""
    registry: str | None = Field(default=None, pattern=r"^[a-z0-9.-]+(:\d+)?(/[a-z0-9._-]+)*$")
    """Where `gatecell images export` pushes and nodes pull. Without one, nodes never pull."""
    pull_secrets: tuple[_ObjectName, ...] = ()
    """Secrets in the cells' namespace with which nodes pull images."""
    runtime_classes: dict[Literal["runc", "runsc"], _ObjectName] = {}
    """The RuntimeClass for the profiles with each `runtime`."""
    node_selector: dict[str, str] = {}
    """Labels of the nodes on which cells may run."""
    tolerate: tuple[Annotated[str, Field(min_length=1)], ...] = ()
    """The keys of the taints on nodes that are kept for cells."""
    probe_address: IPv4Address | IPv6Address | None = None
    """Where pods dial this server to test the NetworkPolicy. By default, its own address."""
    probe_port: int = Field(default=7413, ge=1, le=65535)
    """The port that pods dial to test the NetworkPolicy."""

    @field_validator("registry")
    @classmethod
    def _starts_with_a_host(cls, registry: str | None) -> str | None:
        # Any other name would be taken for an account on a public registry.
        if registry and not {".", ":"} & set(registry.partition("/")[0]):
            raise ValueError("start with the registry's host, as in registry.example.com/team")
        return registry
