"""The config that the console's tests share, and a person who uses it without a browser."""

import html
import re

import httpx

from tests.console.scene import schema
from tests.harness import config

MARKUP = '</textarea></pre>"><img src=x onerror=alert(1)><script>alert(1)</script>{{7*7}}'


def settings(desk: str, **server: object) -> dict:
    pay = schema(note="string", amount="integer", card="string")
    pay["properties"]["amount"]["maximum"] = 100
    tools = {
        "pay": {"parameters": pay, "command": ["cat"], "sensitive": ["card"]},
        "release": {
            "builtin": "run_shell",
            "egress": [{"allow": f"PUT {desk}/a", "private": True}],
        },
        "get_ticket": {
            "tier": "read",
            "command": ["curl", "-sS", f"{desk}/ticket", f"{desk}/customers"],
            "egress": [{"allow": f"GET {desk}/ticket", "private": True}],
        },
    }
    return config(
        tools,
        agent={"budget": {"steps": 20}},
        callers={"other": {"tools": ["pay"]}},
        approvers={"reviewer": {"callers": ["agent"]}, "payer": {"tools": ["pay"]}},
        server={"http": "127.0.0.1:0", **server},
    )


class Person:
    def __init__(self, address: str, key: str) -> None:
        origin = f"http://{address}"
        self.http = httpx.Client(
            base_url=origin,
            headers={"Origin": origin},
            trust_env=False,
            timeout=60,
            limits=httpx.Limits(max_keepalive_connections=0),
        )
        self.answer = self.http.post("/sign-in", data={"key": key})
        self.root = self.answer.headers.get("location", "").removesuffix("/approvals")

    @property
    def is_signed_in(self) -> bool:
        return bool(self.root) and self.get("/pulse").json()["signedIn"]

    def get(self, path: str, **options) -> httpx.Response:
        return self.http.get(self.root + path, **options)

    def field(self, path: str, name: str) -> str:
        return html.unescape(re.search(f'name="{name}" value="([^"]*)"', self.get(path).text)[1])

    def post(self, path: str, headers: dict | None = None, **form: object) -> httpx.Response:
        data = {"csrf": self.field("/runs", "csrf"), **form}
        return self.http.post(self.root + path, data=data, headers=headers)
