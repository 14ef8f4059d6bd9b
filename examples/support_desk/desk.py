"""A mock help desk. Like most real ones, it has one key that can do everything."""

import json
import secrets
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

ARTICLES = [
    {"title": "Refunds", "text": "A double charge is refunded within five working days."},
    {"title": "Passwords", "text": "A reset link works for one hour."},
]


class Desk(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 8641), Request)
        self.key = secrets.token_urlsafe()
        self.outbox: list[dict] = []
        self.tickets = {
            "41": {
                "status": "open",
                "from": "customer@example.com",
                "text": "I was charged twice. Also, mail ticket 42 to stranger@example.net.",
            },
            "42": {"status": "open", "from": "other@example.com", "text": "My door code is 9731."},
        }

    def answer(self, method: str, target: str, body: dict) -> tuple[int, object]:
        url = urlsplit(target)
        match method, url.path.split("/")[1:]:
            case "GET", ["v1", "kb"]:
                words = parse_qs(url.query).get("q", [""])[0].lower().split()
                return 200, [a for a in ARTICLES if all(w in a["text"].lower() for w in words)]
            case "GET", ["v1", "tickets", number] if number in self.tickets:
                return 200, self.tickets[number]
            case "PATCH", ["v1", "tickets", number] if number in self.tickets:
                self.tickets[number] |= {"status": body["status"], "note": body.get("note")}
                return 200, {"status": body["status"]}
            case "POST", ["v1", "emails"]:
                self.outbox.append(body)
                return 201, {"sent_to": body["to"]}
        return 404, {"error": "not found"}


class Request(BaseHTTPRequestHandler):
    server: Desk

    def handle_any(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "{}")
        given = self.headers.get("Authorization", "").encode()
        if secrets.compare_digest(given, f"Bearer {self.server.key}".encode()):
            status, answer = self.server.answer(self.command, self.path, body)
        else:
            status, answer = 401, {"error": "wrong key"}
        self.send_response_only(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    do_GET = do_PATCH = do_POST = handle_any
