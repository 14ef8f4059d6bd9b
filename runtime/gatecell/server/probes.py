"""The HTTP routes for machines that watch a server: /healthz, /readyz and /metrics."""

from contextlib import suppress

import structlog
from cryptography import x509
from prometheus_client import generate_latest
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from gatecell.calls.service import Service
from gatecell.calls.status import Status
from gatecell.config.base import Mistake
from gatecell.config.server import Tls
from gatecell.errors import Forbidden, Unauthenticated
from gatecell.server import scraping
from gatecell.telemetry.gauges import Gauges

_log = structlog.get_logger()


def routes(service: Service) -> list[Route]:
    parts = service.parts
    status, tls_expiry = Status(parts), _expiry(parts.policy.config.server.tls)

    async def alive(_: Request) -> Response:
        return PlainTextResponse("ok\n")

    async def ready(_: Request) -> Response:
        obstacles = await status.obstacles()
        return PlainTextResponse(f"{', '.join(obstacles) or 'ok'}\n", 503 if obstacles else 200)

    async def metrics(request: Request) -> Response:
        try:
            scraping.admit(request.headers, parts.policy.config)
        except Unauthenticated as error:
            return PlainTextResponse(f"{error}\n", 401, {"WWW-Authenticate": "Bearer"})
        except Forbidden as error:
            return PlainTextResponse(f"{error}\n", 403)
        except Mistake as error:
            _log.error("metrics token not read", cause=str(error))
            return PlainTextResponse("The server cannot read its metrics token.\n", 503)
        gauges = Gauges(await status.whole(), parts.store.failures, tls_expiry)
        text = generate_latest(gauges) + generate_latest(parts.reports.metrics.registry)
        return Response(text, media_type="text/plain; version=0.0.4")

    return [Route("/healthz", alive), Route("/readyz", ready), Route("/metrics", metrics)]


def _expiry(tls: Tls | None) -> float | None:
    """Of the certificate that was loaded."""
    if tls:
        with suppress(OSError, ValueError):
            cert = x509.load_pem_x509_certificate(tls.cert.read_bytes())
            return cert.not_valid_after_utc.timestamp()
    return None
