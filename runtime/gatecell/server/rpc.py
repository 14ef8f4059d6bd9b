"""The gRPC server: its services, its options and its port."""

import asyncio
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from gatecell import pem
from gatecell.addresses import Address
from gatecell.calls.service import Service
from gatecell.config.base import Mistake
from gatecell.config.server import Tls
from gatecell.errors import GatecellError
from gatecell.server.console import ConsoleDoor
from gatecell.server.oversight import OversightDoor
from gatecell.server.runtime import RuntimeDoor
from gatecell.server.workspaces import WorkspacesDoor
from gatecell.units import DAY
from gatecell.v1.console_pb2_grpc import add_ConsoleServicer_to_server
from gatecell.v1.oversight_pb2_grpc import add_OversightServicer_to_server
from gatecell.v1.runtime_pb2_grpc import add_RuntimeServicer_to_server
from gatecell.v1.statuses import MAX_REQUEST
from gatecell.v1.workspaces_pb2_grpc import add_WorkspacesServicer_to_server

_RUNTIME, _OVERSIGHT = "gatecell.v1.Runtime", "gatecell.v1.Oversight"
_WORKSPACES, _CONSOLE = "gatecell.v1.Workspaces", "gatecell.v1.Console"
_OPTIONS = (
    ("grpc.max_receive_message_length", MAX_REQUEST),
    # By default a second server would share the port, and take half the calls, unnoticed.
    ("grpc.so_reuseport", 0),
    # Clients that wait for a person ping to keep the connection; by default they are dropped.
    ("grpc.http2.min_ping_interval_without_data_ms", 5_000),
    ("grpc.keepalive_permit_without_calls", 1),
    # Finds clients that vanished, so that their calls end.
    ("grpc.keepalive_time_ms", 60_000),
    ("grpc.http2.max_pings_without_data", 0),
)


@asynccontextmanager
async def serving(
    service: Service, address: Address, http: Address | None
) -> AsyncIterator[Address]:
    """Yields the address that was bound. Leaving drains: calls finish and their replies go out."""
    settings = service.parts.policy.config.server
    server, checks = grpc.aio.server(options=_OPTIONS), health.aio.HealthServicer()
    add_RuntimeServicer_to_server(RuntimeDoor(service), server)
    add_OversightServicer_to_server(OversightDoor(service), server)
    add_WorkspacesServicer_to_server(WorkspacesDoor(service), server)
    add_ConsoleServicer_to_server(ConsoleDoor(service, http), server)
    health_pb2_grpc.add_HealthServicer_to_server(checks, server)
    names = (_RUNTIME, _OVERSIGHT, _WORKSPACES, _CONSOLE, health.SERVICE_NAME)
    reflection.enable_server_reflection((*names, reflection.SERVICE_NAME), server)
    address = _bind(server, address, settings.tls)
    await checks.set(_OVERSIGHT, health_pb2.HealthCheckResponse.SERVING)
    await checks.set(_WORKSPACES, health_pb2.HealthCheckResponse.SERVING)
    reporting = asyncio.create_task(_report_health(service, checks))
    await server.start()
    try:
        yield address
    finally:
        reporting.cancel()
        await checks.enter_graceful_shutdown()
        async with asyncio.TaskGroup() as stopping:
            if service.parts.store.shared:
                # GOAWAY sends new calls to the other servers. A lone one stays to say why it
                # refuses them. The shorter grace below cuts this one short.
                stopping.create_task(server.stop(grace=DAY))
            await service.drain(settings.drain)
            await server.stop(grace=2)


async def _report_health(service: Service, checks: health.aio.HealthServicer) -> None:
    """The server as a whole is healthy while it answers; `Runtime` only while cells can start."""
    status, last = health_pb2.HealthCheckResponse, None
    while True:
        if (up := service.parts.pool.status().engine_up) != last:
            await checks.set(_RUNTIME, status.SERVING if up else status.NOT_SERVING)
            last = up
        await asyncio.sleep(1)


def _bind(server: grpc.aio.Server, address: Address, tls: Tls | None) -> Address:
    try:
        if address.port is None and address.answers():
            raise RuntimeError  # gRPC would replace the other server's socket file.
        if tls and address.port is not None:
            port = server.add_secure_port(str(address), credentials(tls))
        else:
            port = server.add_insecure_port(str(address))
    except RuntimeError:
        raise GatecellError(
            f"Cannot listen on {address}: it is in use, or is not an address of this machine."
            " Choose another with --listen."
        ) from None
    return address if address.port is None else address._replace(port=port)


def credentials(tls: Tls) -> grpc.ServerCredentials:
    try:
        clients = pem.read(tls.client_ca) if tls.client_ca else None
        pair = pem.read(tls.key), pem.read(tls.cert)
        # gRPC reports a bad file only as a failure to bind; this names the cause.
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=tls.client_ca)
        context.load_cert_chain(tls.cert, tls.key, password="")
    except OSError as error:
        problem = f"give PEM files, and an unencrypted key that matches the cert ({error})"
        raise Mistake(problem, "server", "tls") from None
    return grpc.ssl_server_credentials([pair], clients, require_client_auth=clients is not None)
