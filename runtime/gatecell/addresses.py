"""Where a server listens and a client connects."""

import ipaddress
from typing import NamedTuple
from urllib.parse import urlsplit

DEFAULT_ADDRESS = "127.0.0.1:7411"


class Address(NamedTuple):
    """A host and port, or (with no port) the path of a Unix socket."""

    host: str
    port: int | None

    @classmethod
    def parse(cls, text: object) -> "Address":
        text = str(text)
        if text.startswith("unix:") and text[5:]:
            return cls(text.removeprefix("unix:").removeprefix("//"), None)
        try:
            parts = urlsplit(f"//{text}")
            if parts.hostname and parts.port is not None and parts.netloc == text:
                return cls(parts.hostname, parts.port)
        except ValueError:
            pass
        raise ValueError(
            f"{text!r} is not an address: write it like {DEFAULT_ADDRESS} or unix:/path/to/sock"
        )

    @property
    def is_local(self) -> bool:
        """Whether traffic to this address stays on the machine."""
        if self.port is None or self.host == "localhost":
            return True
        try:
            return ipaddress.ip_address(self.host).is_loopback
        except ValueError:
            return False

    def __str__(self) -> str:
        if self.port is None:
            return f"unix:{self.host}"
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"
