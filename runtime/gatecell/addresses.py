"""Where a server listens and a client connects."""

import ipaddress
import socket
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

    def listen(self) -> socket.socket:
        """For a host and port. Raises OSError."""
        family = socket.AF_INET6 if ":" in self.host else socket.AF_INET
        return socket.create_server((self.host, self.port), family=family)

    def answers(self) -> bool:
        """For a Unix socket, whose file may have outlived its server."""
        with socket.socket(socket.AF_UNIX) as probe:
            try:
                probe.connect(self.host)
            except OSError:
                return False
        return True

    def __str__(self) -> str:
        if self.port is None:
            return f"unix:{self.host}"
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"
