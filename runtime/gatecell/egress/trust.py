"""The authorities that upstreams are checked against: the system's and the operator's."""

import ssl
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import certifi

from gatecell.config.base import Mistake


class Trust:
    def __init__(self, extra_cas: Sequence[Path]) -> None:
        self.context = ssl.create_default_context()
        # Python alone would refuse an authority with no key usage, as `openssl req` makes them.
        self.context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        if not self.context.get_ca_certs():
            # Such a Python has no roots, or a folder of them that cannot be listed for tunnels.
            self.context.load_verify_locations(certifi.where())
        self.context.set_alpn_protocols(["http/1.1"])
        for position, path in enumerate(extra_cas):
            try:
                self.context.load_verify_locations(path)
            except OSError as error:
                cause = "it holds no PEM certificate" if isinstance(error, ssl.SSLError) else None
                problem = f"cannot use {path}: {cause or error.strerror}"
                raise Mistake(problem, "egress", "extra_cas", position) from None

    @cached_property
    def pem(self) -> bytes:
        """For a tool that checks an upstream itself, through a tunnel."""
        roots = self.context.get_ca_certs(binary_form=True)
        return "".join(map(ssl.DER_cert_to_PEM_cert, roots)).encode()
