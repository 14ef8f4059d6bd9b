"""Why a request did not go through, in words that tell policy from outage."""

from dataclasses import dataclass
from enum import StrEnum

from gatecell.errors import GatecellError


class Reason(StrEnum):
    HOST = "host_not_allowed"
    METHOD = "method_not_allowed"
    PATH = "path_not_allowed"
    QUERY = "query_not_allowed"
    HEADER = "header_not_allowed"
    BODY = "body_not_allowed"
    NAME_MISMATCH = "name_mismatch"
    MALFORMED = "malformed_request"
    NEEDS_TUNNEL = "needs_tunnel"
    PRIVATE_ADDRESS = "private_address"
    FORBIDDEN_ADDRESS = "forbidden_address"
    CLEARTEXT_SECRET = "cleartext_secret"
    UNREADABLE_RESPONSE = "unreadable_response"
    REQUEST_LIMIT = "request_limit"
    CONNECTION_LIMIT = "connection_limit"
    UPLOAD_LIMIT = "upload_limit"
    DOWNLOAD_LIMIT = "download_limit"

    UNRESOLVED = "name_not_resolved"
    UNREACHABLE = "upstream_unreachable"
    UPSTREAM_TLS = "upstream_tls_failed"
    UPSTREAM_BROKE = "upstream_broke_off"
    SECRET_UNAVAILABLE = "secret_unavailable"
    NOT_RECORDED = "audit_unavailable"
    ABANDONED = "abandoned"

    @property
    def is_policy(self) -> bool:
        """True if asking again cannot help; false for an outage."""
        return self not in _OUTAGES


_OUTAGES = {
    Reason.UNRESOLVED,
    Reason.UNREACHABLE,
    Reason.UPSTREAM_TLS,
    Reason.UPSTREAM_BROKE,
    Reason.SECRET_UNAVAILABLE,
    Reason.NOT_RECORDED,
    Reason.ABANDONED,
}


class Refused(GatecellError):
    """Ends a request. The message is for the tool, so it names no address; `address` is audited."""

    def __init__(self, reason: Reason, message: str, address: str | None = None) -> None:
        super().__init__(message)
        self.reason = reason
        self.address = address


@dataclass(frozen=True)
class Refusal:
    """One entry of a call's result."""

    reason: Reason
    request: str
    """Such as `GET https://example.com/a`; empty if there was no readable request."""
    message: str

    def __str__(self) -> str:
        verdict = "Refused by policy" if self.reason.is_policy else "Failed, not by policy"
        return f"{verdict} ({self.reason}){self.request and ': '}{self.request}. {self.message}"
