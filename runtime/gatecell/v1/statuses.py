"""Errors as gRPC statuses, and back."""

import math
from collections.abc import Mapping

from grpc import StatusCode

from gatecell import errors
from gatecell.units import MIB

MAX_REQUEST = 8 * MIB

_STATUSES: dict[type[errors.GatecellError], StatusCode] = {
    errors.RateLimited: StatusCode.RESOURCE_EXHAUSTED,
    errors.Overloaded: StatusCode.RESOURCE_EXHAUSTED,
    errors.Unavailable: StatusCode.UNAVAILABLE,
    errors.Unauthenticated: StatusCode.UNAUTHENTICATED,
    errors.Forbidden: StatusCode.PERMISSION_DENIED,
    errors.NotFound: StatusCode.NOT_FOUND,
    errors.BadRequest: StatusCode.INVALID_ARGUMENT,
    errors.Conflict: StatusCode.ABORTED,
    errors.GatecellError: StatusCode.INTERNAL,
}
_BY_NAME = {kind.__name__: kind for kind in _STATUSES}
_KIND, _RETRY_AFTER = "gatecell-error", "retry-after-ms"


def to_status(error: errors.GatecellError) -> tuple[StatusCode, str, tuple[tuple[str, str], ...]]:
    kind = next(kind for kind in _STATUSES if isinstance(error, kind))
    trailers = [(_KIND, kind.__name__)]
    if isinstance(error, errors.RetryLater):
        trailers.append((_RETRY_AFTER, str(math.ceil(error.retry_after * 1000))))
    # A status travels in a header, and clients drop headers past a few KiB.
    return _STATUSES[kind], str(error)[:600], tuple(trailers)


def from_status(
    code: StatusCode, details: str, trailers: Mapping[str, object], address: str
) -> errors.GatecellError:
    kind = _BY_NAME.get(str(trailers.get(_KIND)))
    if kind is not None and issubclass(kind, errors.RetryLater):
        return kind(details, int(str(trailers[_RETRY_AFTER])) / 1000)
    if kind is not None:
        return kind(details)
    # The status comes from gRPC itself, so the server may or may not have taken the request.
    if code is StatusCode.DEADLINE_EXCEEDED:
        return errors.TimedOut("The server did not answer within the timeout.")
    if code is StatusCode.RESOURCE_EXHAUSTED:
        return errors.BadRequest(f"The request is larger than the limit of 8MiB: {details}")
    if code in (StatusCode.UNAVAILABLE, StatusCode.CANCELLED):
        return errors.Disconnected(
            f"No gatecell server answers at {address}; is `gatecell serve` running? ({details})"
        )
    return errors.GatecellError(f"{code.name}: {details}")
