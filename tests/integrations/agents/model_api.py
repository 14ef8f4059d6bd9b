"""A scripted model behind the HTTP APIs of OpenAI and Anthropic, on loopback."""

import json
import threading
import uuid
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import takewhile

from tests.integrations.agents.scripts import heard_in


def _script(message, request, name):
    """The calls that a user's message asks for. Each must be of a tool that the request offers."""
    script = json.loads(message["content"])
    offered = {name(tool) for tool in request["tools"]}
    assert offered >= {tool for _, tool, _ in script if tool != "unknown"}
    return script


def _text(given):
    return given if isinstance(given, str) else json.dumps(given)


def _answer(items, is_result, content):
    results = list(takewhile(is_result, reversed(items)))[::-1]
    return json.dumps([heard_in(one[content]) for one in results])


def _chat(request):
    messages, message = request["messages"], {"role": "assistant"}
    if messages[-1]["role"] == "user":
        message["tool_calls"] = [
            {"id": call, "type": "function", "function": {"name": tool, "arguments": _text(given)}}
            for call, tool, given in _script(messages[-1], request, lambda t: t["function"]["name"])
        ]
    else:
        message["content"] = _answer(messages, lambda one: one["role"] == "tool", "content")
    return {"choices": [{"index": 0, "message": message, "finish_reason": "stop"}]}


def _responses(request):
    items = request["input"]
    if items[-1].get("role") == "user":
        output = [
            {"type": "function_call", "call_id": call, "name": tool, "arguments": _text(given)}
            for call, tool, given in _script(items[-1], request, lambda tool: tool["name"])
        ]
    else:
        text = _answer(items, lambda one: "output" in one, "output")
        content = [{"type": "output_text", "text": text, "annotations": []}]
        output = [{"type": "message", "role": "assistant", "content": content}]
    return {"output": output}


def _messages(request):
    last = request["messages"][-1]
    if isinstance(last["content"], str):
        content = [
            {"type": "tool_use", "id": call, "name": tool, "input": given}
            for call, tool, given in _script(last, request, lambda tool: tool["name"])
        ]
    else:
        content = [{"type": "text", "text": _answer(last["content"], bool, "content")}]
    return {"type": "message", "role": "assistant", "content": content}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        api = {"completions": _chat, "responses": _responses, "messages": _messages}
        said = api[self.path.rsplit("/", 1)[1]](request)
        body = json.dumps({"id": uuid.uuid4().hex, **said}).encode()
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@cache
def address() -> str:
    server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}"
