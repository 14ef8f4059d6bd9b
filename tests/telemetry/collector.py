"""An OTLP receiver on the loopback, over gRPC or HTTP."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import grpc
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2 as pb
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2_grpc as rpc


def attributes(holder):
    return {a.key: getattr(a.value, a.value.WhichOneof("value")) for a in holder.attributes}


class Collector(rpc.TraceServiceServicer):
    def __init__(self):
        self.batches, self.headers, self.endpoint = [], {}, ""

    def Export(self, request, context):
        self.headers = dict(context.invocation_metadata())
        self.batches += request.resource_spans
        return pb.ExportTraceServiceResponse()

    @property
    def spans(self):
        return [s for batch in self.batches for scope in batch.scope_spans for s in scope.spans]

    def of_call(self, call):
        return next(
            (s for s in self.spans if attributes(s).get("gen_ai.tool.call.id") == call), None
        )

    def children(self, span):
        return [child for child in self.spans if child.parent_span_id == span.span_id]


@contextmanager
def over_grpc():
    collector, server = Collector(), grpc.server(ThreadPoolExecutor(1))
    rpc.add_TraceServiceServicer_to_server(collector, server)
    collector.endpoint = f"http://127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
    server.start()
    try:
        yield collector
    finally:
        server.stop(0)


@contextmanager
def over_http():
    collector = Collector()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["content-length"]))
            if self.path == "/v1/traces":
                collector.batches += pb.ExportTraceServiceRequest.FromString(body).resource_spans
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        collector.endpoint = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield collector
        finally:
            server.shutdown()
