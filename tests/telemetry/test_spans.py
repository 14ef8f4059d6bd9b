"""Spans, as a real OTLP receiver gets them."""

import socket
import subprocess
import sys
import time
from itertools import pairwise

import grpc
import pytest
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider

from gatecell import AsyncClient
from gatecell.outcomes import Outcome
from gatecell.telemetry import outlets
from gatecell.telemetry.report import Report
from gatecell.v1.runtime_pb2 import ExecuteRequest
from gatecell.v1.runtime_pb2_grpc import RuntimeStub
from tests.harness import ASK, ECHO, Server, approve, config, eventually, finish
from tests.telemetry.collector import attributes, over_grpc, over_http

SETTINGS = config({"echo": ECHO, "ask": ASK}, server={"http": "off"})
TRACER = TracerProvider(shutdown_on_exit=False).get_tracer("agent")
RAN = ["queue", "load", "run", "screen", "record"]


@pytest.fixture(scope="module")
def collector():
    with over_grpc() as receiving:
        yield receiving


@pytest.fixture(scope="module")
def server(collector):
    env = {
        "OTEL_EXPORTER_OTLP_ENDPOINT": collector.endpoint,
        "OTEL_EXPORTER_OTLP_HEADERS": "team=blue",
        "OTEL_SERVICE_NAME": "tools",
        "OTEL_BSP_SCHEDULE_DELAY": "20",
    }
    with Server(SETTINGS, env=env) as running:
        yield running


def span_of(collector, call):
    return eventually(lambda: collector.of_call(call))


def is_inside(span, theirs):
    context = theirs.get_span_context()
    ids = int.from_bytes(span.trace_id), int.from_bytes(span.parent_span_id)
    return ids == (context.trace_id, context.span_id)


def line_of(server, call):
    return eventually(lambda: [e for e in server.events("call ended") if e["call"] == call])[0]


def test_a_call_continues_the_callers_trace_with_a_child_for_each_phase(server, collector):
    with TRACER.start_as_current_span("step") as step:
        result = server.agent.execute("run_shell", {"command": "echo canary"}, run_id="r")
    span = span_of(collector, result.call_id)
    assert (span.name, is_inside(span, step)) == ("execute_tool run_shell", True)
    assert attributes(span)["gen_ai.operation.name"] == "execute_tool"
    assert "error.type" not in attributes(span)
    assert step.start_time < span.start_time_unix_nano < span.end_time_unix_nano < step.end_time
    phases = collector.children(span)
    assert [phase.name for phase in phases] == ["admit", *RAN]
    assert all(a.end_time_unix_nano == b.start_time_unix_nano for a, b in pairwise(phases))
    line = line_of(server, result.call_id)
    assert (line["trace_id"], line["cell"]) == (span.trace_id.hex(), result.cell_id)
    assert attributes(collector.batches[0].resource)["service.name"] == "tools"
    assert collector.headers["team"] == "blue"
    assert "canary" not in str(collector.batches)


async def test_streams_maps_and_the_async_client_continue_the_trace_too(server, collector):
    async with AsyncClient(server.address, api_key=server.agent.api_key) as client:
        with TRACER.start_as_current_span("step") as step:
            results = [
                await client.execute("made_up"),
                finish(server.agent.stream("made_up")),
                *server.agent.map("made_up", [{}]),
            ]
    assert [is_inside(span_of(collector, r.call_id), step) for r in results] == [True] * 3


def test_a_call_keeps_its_trace_while_it_waits_for_a_person(server, collector):
    with TRACER.start_as_current_span("step") as step:
        call = server.agent.execute("ask").call_id
    with TRACER.start_as_current_span("review"):
        approve(server.admin, call)
    span = span_of(collector, call)
    assert is_inside(span, step)
    assert [phase.name for phase in collector.children(span)] == ["admit", "approval", *RAN]


def test_a_refusal_is_an_error_that_does_not_repeat_the_made_up_name(server, collector):
    span = span_of(collector, server.agent.execute("canary_tool").call_id)
    assert (span.name, attributes(span)["error.type"]) == ("execute_tool", "blocked")
    assert span.status.code == span.status.STATUS_CODE_ERROR
    assert "canary" not in str(span)


def test_a_trace_that_the_caller_does_not_sample_is_only_logged(server, collector):
    with trace.use_span(trace.NonRecordingSpan(trace.SpanContext(7, 7, is_remote=False))):
        unsampled = server.agent.execute("made_up").call_id
    span_of(collector, server.agent.execute("made_up").call_id)
    assert collector.of_call(unsampled) is None
    assert line_of(server, unsampled)["trace_id"] == f"{7:032x}"


def test_a_malformed_traceparent_starts_a_new_trace(server, collector):
    metadata = [("authorization", f"Bearer {server.agent.api_key}"), ("traceparent", "00-x")]
    with grpc.insecure_channel(server.address) as channel:
        answer = RuntimeStub(channel).Execute(ExecuteRequest(tool="made_up"), metadata=metadata)
    assert span_of(collector, answer.result.call_id).parent_span_id == b""


def test_the_client_does_not_import_opentelemetry(server):
    program = "import gatecell, sys; gatecell.Client().list_tools(); print(*sys.modules)"
    env = server.env_for(server.agent)
    assert "opentelemetry" not in subprocess.check_output(
        [sys.executable, "-c", program], env=env, text=True
    )


def test_spans_go_over_http_if_asked_and_the_last_are_sent_on_stopping(monkeypatch):
    with over_http() as collector:
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", collector.endpoint)
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_PROTOCOL", "http/protobuf")
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        with outlets.opened() as send:
            send(Report("last", "agent", "echo", None, Outcome.OK, "", None, "", 0, None, []))
    assert collector.of_call("last")
    assert attributes(collector.batches[0].resource)["service.name"] == "gatecell"


def test_a_collector_that_never_answers_holds_up_neither_calls_nor_stopping():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        env = {
            "OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{silent.getsockname()[1]}",
            "OTEL_EXPORTER_OTLP_TIMEOUT": "600",
            "OTEL_BSP_SCHEDULE_DELAY": "1",
        }
        with Server(SETTINGS, env=env) as server:
            server.agent.execute("made_up")
            silent.settimeout(30)
            with silent.accept()[0]:
                assert server.agent.execute("echo", timeout=30).ok
                began = time.monotonic()
                server.stop()
                assert time.monotonic() - began < 15
            assert server.process.returncode == 0
