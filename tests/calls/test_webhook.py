import base64
import hashlib
import hmac
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from queue import Queue

import pytest

from tests.harness import Server, config, eventually

KEY = b"twenty-four bytes of key"
STRINGS = {"type": "object", "properties": {"note": {"type": "string"}, "pin": {"type": "string"}}}
PAY = {"command": ["true"], "parameters": STRINGS, "sensitive": ["pin"]}


class Chat(BaseHTTPRequestHandler):
    """Answers each request with the next status that the test gives it, and waits until then."""

    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        self.server.received.put((self.path, self.headers, body))
        self.send_response(self.server.statuses.get(timeout=60))
        self.send_header("location", "/elsewhere")
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def chat():
    with ThreadingHTTPServer(("127.0.0.1", 0), Chat) as chat:
        chat.received, chat.statuses = Queue(), Queue()
        threading.Thread(target=chat.serve_forever, daemon=True).start()
        yield chat
        chat.shutdown()


def settings(chat, path="/private-path", secret="HOOK"):
    webhook = {"url": f"http://127.0.0.1:{chat.server_port}{path}", "secret": "hook"}
    return config({"pay": PAY}, secrets={"hook": {"env": secret}}, approvals={"webhook": webhook})


@pytest.fixture(scope="module")
def server(chat):
    env = {"HOOK": f"whsec_{base64.b64encode(KEY).decode()}", "BROKEN": "whsec_not base64!"}
    with Server(settings(chat), env=env) as server:
        yield server


def answer(chat, status=200):
    request = chat.received.get(timeout=30)
    chat.statuses.put(status)
    return request


def given_up(server, call):
    return [entry for entry in server.events("webhook not delivered") if entry["call"] == call]


def test_a_notification_is_signed_and_masks_what_is_sensitive(server, chat):
    call = server.agent.execute("pay", {"note": "rent", "pin": "pin-4711"}).call_id
    _, headers, body = answer(chat)
    signed = f"{headers['webhook-id']}.{headers['webhook-timestamp']}.".encode() + body
    signature = base64.b64encode(hmac.new(KEY, signed, hashlib.sha256).digest()).decode()
    assert headers["webhook-signature"] == f"v1,{signature}"
    assert abs(int(headers["webhook-timestamp"]) - time.time()) < 60
    payload = json.loads(body)
    assert payload["data"]["call_id"] == call
    assert "rent" in payload["text"]
    assert b"pin-4711" not in body


def test_a_model_cannot_mention_link_or_break_out(server, chat):
    note = "` <!channel> @here https://a.example.com \u202e\n"
    server.agent.execute("pay", {"note": note}, run_id="<@U1>`")
    text = json.loads(answer(chat)[2])["text"]
    assert not [sign for sign in ("<", "@here", "://", "example.com", "\u202e") if sign in text]
    assert [line.count("`") for line in text.split("\n")] == [4, 2, 2, 2]


def test_an_outage_is_retried_under_the_same_id(server, chat):
    server.agent.execute("pay", {"note": "retried"})
    first, second = answer(chat, 503), answer(chat)
    assert (first[1]["webhook-id"], first[2]) == (second[1]["webhook-id"], second[2])


def test_a_redirect_is_not_followed_and_the_url_is_not_logged(server, chat):
    call = server.agent.execute("pay", {"note": "moved"}).call_id
    answer(chat, 307)
    eventually(lambda: given_up(server, call))
    assert chat.received.empty()
    assert "private-path" not in server.log


def test_a_receiver_that_hangs_holds_up_no_call(server, chat):
    call = server.agent.execute("pay", {"note": "slow"}).call_id
    chat.received.get(timeout=30)
    server.admin.approve(server.admin.get_approval(call))
    assert server.agent.wait(call, 30).ok
    chat.statuses.put(200)


def test_a_secret_that_cannot_sign_is_a_config_mistake(server, chat):
    assert "must be base64" in server.reload(settings(chat, secret="BROKEN"))["cause"]


def test_a_reload_moves_the_webhook(server, chat):
    server.reload(settings(chat, "/new"))
    server.agent.execute("pay", {"note": "after"})
    assert answer(chat)[0] == "/new"
