"""Who gets in, what each may see, and what any gRPC client can rely on."""

import grpc
import pytest
from google.protobuf import descriptor_pool, message_factory
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import (
    ProtoReflectionDescriptorDatabase,
)

from gatecell import Client
from gatecell.errors import BadRequest, NotFound, Unauthenticated
from gatecell.units import MIB
from gatecell.v1 import oversight_pb2, runtime_pb2
from gatecell.v1.runtime_pb2_grpc import RuntimeStub
from tests.harness import ASK, NAP, Server, begin, config, gatecell

RUNTIME = runtime_pb2.DESCRIPTOR.services_by_name["Runtime"]
OVERSIGHT = oversight_pb2.DESCRIPTOR.services_by_name["Oversight"]


@pytest.fixture(scope="module")
def server():
    with Server(config({"ask": ASK, "nap": NAP}), listen="127.0.0.1:0") as running:
        yield running


@pytest.fixture
def channel(server):
    with grpc.insecure_channel(server.address) as opened:
        yield opened


def bearer(key):
    return [("authorization", f"Bearer {key}")]


def status(channel, method, metadata):
    """Of an empty request."""
    rpc = channel.unary_stream(f"/{method.containing_service.full_name}/{method.name}")
    call = rpc(b"", metadata=metadata, timeout=30)
    return call.code()


@pytest.mark.parametrize("metadata", [[], bearer(""), bearer("gck_0"), [("authorization", "x")]])
def test_every_rpc_needs_a_key(channel, metadata):
    methods = [*RUNTIME.methods, *OVERSIGHT.methods]
    assert {status(channel, m, metadata) for m in methods} == {grpc.StatusCode.UNAUTHENTICATED}


def test_each_role_is_kept_from_the_rpcs_of_the_others(server, channel):
    forbidden = {
        "caller": OVERSIGHT.methods,
        "approver": [RUNTIME.methods_by_name[name] for name in ("Execute", "GetCall", "OpenRun")]
        + [OVERSIGHT.methods_by_name[name] for name in ("Stop", "Resume")],
        "admin": [RUNTIME.methods_by_name[name] for name in ("Execute", "ExecuteStream")],
    }
    for role, methods in forbidden.items():
        key = bearer(server.key(f"some-{role}", role))
        assert {status(channel, m, key) for m in methods} == {grpc.StatusCode.PERMISSION_DENIED}


def test_a_caller_that_the_config_does_not_name_has_no_tools(server):
    stranger = server.client("stranger")
    assert stranger.list_tools() == []
    assert stranger.execute("run_python", {"code": "1"}).outcome == "blocked"


def test_an_expired_key_is_refused(server):
    with Client(server.address, api_key=server.key("agent", lifetime=3600)) as lasting:
        assert lasting.list_tools()
    brief = Client(server.address, api_key=server.key("agent", lifetime=0.001))
    with brief, pytest.raises(Unauthenticated, match="expired"):
        brief.list_tools()


def test_revoking_a_key_shuts_its_open_connection_and_stream_at_once(server):
    leaver = server.client("leaver", "approver")
    call = server.agent.execute("ask").call_id
    watch = leaver.watch_approvals()
    assert next(watch).waiting.call_id == call
    assert gatecell("keys", "revoke", "leaver", "--state", server.state).returncode == 0
    with pytest.raises(Unauthenticated, match="revoked"):
        leaver.deny(call)
    server.admin.deny(call)
    with pytest.raises(Unauthenticated, match="revoked"):
        next(watch)


def test_no_key_is_kept_in_the_state_folder_or_the_log(server):
    server.agent.execute("unknown")
    kept = b"".join(file.read_bytes() for file in server.state.rglob("*") if file.is_file())
    assert b"agent" in kept
    for key in (server.agent.api_key, server.admin.api_key):
        assert key[-32:].encode() not in kept + server.log.encode()


def test_another_callers_call_looks_like_none_at_all(server):
    other = server.client("other")
    events, call = begin(server.agent, "nap")
    for reach in (other.get_call, other.cancel, other.wait):
        for target in (call, "no-such-call"):
            with pytest.raises(NotFound, match=r"^There is no such call\.$"):
                reach(target)
    assert server.agent.get_call(call) is None
    events.close()


@pytest.mark.parametrize("service", ["", "gatecell.v1.Runtime", "gatecell.v1.Oversight"])
def test_health_needs_no_key(channel, service):
    answer = health_pb2_grpc.HealthStub(channel).Check(
        health_pb2.HealthCheckRequest(service=service)
    )
    assert answer.status == answer.SERVING


def test_reflection_is_enough_to_make_a_call(server, channel):
    database = ProtoReflectionDescriptorDatabase(channel)
    assert {RUNTIME.full_name, OVERSIGHT.full_name} <= set(database.get_services())
    service = descriptor_pool.DescriptorPool(database).FindServiceByName("gatecell.v1.Runtime")
    method = service.methods_by_name["Execute"]
    request, response = map(
        message_factory.GetMessageClass, (method.input_type, method.output_type)
    )
    answer = channel.unary_unary("/gatecell.v1.Runtime/Execute")(
        request(tool="run_python", arguments='{"code": "print(1 + 1)"}').SerializeToString(),
        metadata=bearer(server.agent.api_key),
    )
    assert response.FromString(answer).result.stdout == b"2\n"


@pytest.mark.parametrize(
    ("arguments", "limit"),
    [({"code": "#" * 5 * MIB}, "4MiB"), ('{"code":' + "[" * MIB, "32 levels")],
    ids=["size", "nesting"],
)
def test_arguments_past_a_limit_are_refused_with_that_limit(server, arguments, limit):
    result = server.agent.execute("run_python", arguments)
    assert result.outcome == "invalid"
    assert limit in result.message


def test_a_request_past_the_size_limit_is_refused_and_the_connection_lives(server):
    with pytest.raises(BadRequest, match="8MiB"):
        server.agent.execute("run_python", {"code": "#" * 9 * MIB})
    assert server.agent.list_tools()


def test_a_client_that_pings_through_a_quiet_wait_keeps_its_connection(server):
    # With gRPC's defaults, a server hangs up on the third ping within five quiet minutes.
    options = [("grpc.keepalive_time_ms", 5_500), ("grpc.http2.max_pings_without_data", 0)]
    request = runtime_pb2.ExecuteRequest(tool="ask", approval_wait=23)
    with grpc.insecure_channel(server.address, options) as pinging:
        answer = RuntimeStub(pinging).Execute(request, metadata=bearer(server.agent.api_key))
    assert [shown.call_id for shown in server.admin.list_approvals()] == [answer.result.call_id]
