"""The root of every error that gatecell raises on purpose, and those that cross packages."""


class GatecellError(Exception):
    """A failure whose message names the cause and is safe to show to whoever asked."""


class RetryLater(GatecellError):
    """The request was not taken on and had no effect. It may be sent again after `retry_after`."""

    def __init__(self, message: str, retry_after: float) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class RateLimited(RetryLater):
    """A caller, tool or subject is past its rate."""


class Overloaded(RetryLater):
    """The queue for cells is full, or the machine is short of memory or disk."""


class Unavailable(RetryLater):
    """The server, its engine or its store cannot serve at the moment."""


class Unauthenticated(GatecellError):
    """The API key is missing, unknown, expired or revoked."""


class Forbidden(GatecellError):
    """The key is valid, but may not do this."""


class NotFound(GatecellError):
    """No such thing exists, or it belongs to someone else."""


class BadRequest(GatecellError):
    """The request is malformed in a way that the calling program, not the model, must mend."""


class Conflict(GatecellError):
    """The request contradicts what has already happened."""


class Disconnected(GatecellError, ConnectionError):
    """The connection failed or broke. Only a call with an idempotency key is safe to resend."""


class TimedOut(GatecellError, TimeoutError):
    """The client stopped waiting."""
