"""A new user's first steps, with a gatecell that was installed with no extra.

`scripts/install-check` runs this with that installation's Python, in an empty home folder. It
fails at the first step that goes wrong, and if Python warns of anything in gatecell's code.
"""

import json
import os
import re
import socket
import subprocess
import sys
import time
import urllib.parse
import urllib.request
from contextlib import contextmanager
from pathlib import Path
from subprocess import PIPE

GATECELL = str(Path(sys.executable).with_name("gatecell"))
HOME = Path.home()
LOG = HOME / "stderr.log"
NEEDS_APPROVAL = 6
ONE_STEP = 600


def start(*command, key="", **streams):
    env = os.environ | {"PYTHONWARNINGS": "default", "GATECELL_API_KEY": key}
    with LOG.open("a") as log:
        return subprocess.Popen(command, env=env, text=True, **{"stderr": log} | streams)


def run(*command, key="", expect=0):
    process = start(*command, key=key, stdout=PIPE, stderr=PIPE)
    try:
        out, err = process.communicate(timeout=ONE_STEP)
    finally:
        process.kill()
    with LOG.open("a") as log:
        log.write(err)
    assert process.returncode == expect, f"{command} gave {process.returncode}:\n{out}{err}"
    return err if expect == 1 else out.strip()


def gatecell(*words, **options):
    return run(GATECELL, *words, **options)


def unused_address():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        return f"127.0.0.1:{taken.getsockname()[1]}"


def enter(name):
    (HOME / name).mkdir()
    os.chdir(HOME / name)


def every_command_loads():
    names = re.findall(r"^  ([a-z]+) ", gatecell("--help").partition("Commands:")[2], re.MULTILINE)
    assert "serve" in names
    for name in names:
        assert f"gatecell {name}" in gatecell(name, "--help")


def every_template_passes_its_cases():
    for template in ("data", "coding", "support", "eval"):
        enter(template)
        gatecell("init", "--template", template)
        gatecell("policy", "test", "gatecell.tests.yaml")


def a_missing_extra_is_named():
    enter("extras")
    gatecell("init")
    for extra in ("langchain", "openai-agents", "pydantic-ai"):
        code = f"import gatecell.integrations.{extra.replace('-', '_')}"
        assert f"gatecell[{extra}]" in run(sys.executable, "-c", code, expect=1)
    config = Path("gatecell.yaml")
    starter, secret = config.read_text(), {"file": "secret"}
    Path("secret").write_text(os.urandom(32).hex())
    Path("database").write_text(f"postgresql:///gatecell?host={Path.cwd()}")
    keys = {"id": secret, "secret": secret}
    blobs = {"bucket": "agents", "endpoint": f"http://{unused_address()}", "credentials": keys}
    for extra, section in (
        ("kubernetes", "kubernetes: {kubeconfig: absent}"),
        ("s3", f"store: { {'blobs': blobs} }"),
        (
            "postgres",
            f"store: { {'postgres': {'file': 'database'}, 'key': secret, 'blobs': blobs} }",
        ),
    ):
        config.write_text(f"{starter}\n{section}\n")
        said = gatecell("serve", "--listen", unused_address(), expect=1)
        assert f"gatecell[{extra}]" in said, said
        assert "Traceback" not in said, said


@contextmanager
def serving(admin):
    server = start(GATECELL, "serve")
    try:
        deadline = time.monotonic() + ONE_STEP
        while start(GATECELL, "status", key=admin, stdout=PIPE, stderr=PIPE).wait():
            assert server.poll() is None, LOG.read_text()
            assert time.monotonic() < deadline, LOG.read_text()
            time.sleep(1)
        yield
    finally:
        server.terminate()
        server.wait(ONE_STEP)
    assert server.returncode == 0, LOG.read_text()


def a_server_runs_a_call_and_one_that_is_approved():
    enter("café déjà vu")
    gatecell("init")
    address, console = unused_address(), unused_address()
    os.environ["GATECELL_ADDRESS"] = address
    config = Path("gatecell.yaml")
    asking = config.read_text().replace("run_shell,  tier: write", "run_shell")
    config.write_text(f"{asking}\nserver: {{listen: '{address}', http: '{console}'}}\n")
    gatecell("doctor")
    agent = gatecell("keys", "create", "agent", "--role", "caller")
    admin = gatecell("keys", "create", "operator", "--role", "admin")
    os.environ["OTEL_EXPORTER_OTLP_ENDPOINT"] = f"http://{unused_address()}"
    with serving(admin):
        assert gatecell("call", "run_python", "code=print(1 + 1)", key=agent) == "2"
        words = "call", "run_shell", "command=echo approved", "--json"
        call = json.loads(gatecell(*words, key=agent, expect=NEEDS_APPROVAL))["call_id"]
        _look_at_the_console(f"http://{console}", admin, call)
        gatecell("approvals", "approve", call, key=admin)
        assert gatecell("calls", "wait", call, key=agent) == "approved"
    gatecell("audit", "verify")
    assert "gatecell[otlp]" in LOG.read_text()
    del os.environ["GATECELL_ADDRESS"], os.environ["OTEL_EXPORTER_OTLP_ENDPOINT"]


def _look_at_the_console(url, key, call):
    browser = urllib.request.build_opener(urllib.request.HTTPCookieProcessor())
    browser.addheaders = [("Origin", url)]
    with browser.open(f"{url}/sign-in", urllib.parse.urlencode({"key": key}).encode()) as inbox:
        page = inbox.read().decode()
    assert call in page, page
    assets = re.findall(r'(?:href|src)="(/static/[^"]+)"', page)
    assert assets, page
    for asset in assets:
        with browser.open(url + asset) as answer:
            assert answer.read()


def an_mcp_client_makes_a_call():
    enter("mcp")
    door = start(GATECELL, "mcp", stdin=PIPE, stdout=PIPE)

    def send(method, **rest):
        print(json.dumps({"jsonrpc": "2.0", "method": method} | rest), file=door.stdin, flush=True)

    def ask(method, **params):
        send(method, id=method, params=params)
        replies = (reply for reply in map(json.loads, door.stdout) if reply.get("id") == method)
        reply = next(replies, {})
        assert "result" in reply, f"{reply}\n{LOG.read_text()}"
        return reply["result"]

    with door:
        client = {"name": "stranger", "version": "1"}
        hello = ask("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)
        assert hello["serverInfo"]["name"] == "gatecell"
        send("notifications/initialized")
        result = ask("tools/call", name="run_python", arguments={"code": "print(6 * 7)"})
        assert "42" in result["content"][0]["text"], result


def cells_are_contained():
    enter("verify")
    gatecell("init")
    gatecell("verify")


def nothing_of_ours_is_warned_of():
    warnings = sorted(set(re.findall(r"^.*\wWarning: .*", LOG.read_text(), re.MULTILINE)))
    for warning in warnings:
        print(f"    {warning}")
    assert not any("/gatecell/" in warning for warning in warnings)


if __name__ == "__main__":
    for step in (
        every_command_loads,
        every_template_passes_its_cases,
        a_missing_extra_is_named,
        a_server_runs_a_call_and_one_that_is_approved,
        an_mcp_client_makes_a_call,
        cells_are_contained,
        nothing_of_ours_is_warned_of,
    ):
        step()
        print(f"ok  {step.__name__.replace('_', ' ')}", flush=True)
