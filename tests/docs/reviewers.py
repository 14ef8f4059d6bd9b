"""The pages for policy authors and security teams. Each function has the name of its page."""

import json
import os
import re
import secrets
import subprocess
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from xml.etree import ElementTree

from gatecell.preflight import scenarios
from gatecell.proof import checking
from gatecell.proof.cases import Call
from gatecell.proof.explain import explain
from tests.cli.pseudoterminal import Terminal
from tests.docs.markdown import ROOT
from tests.docs.page import offering, tool
from tests.harness import eventually, finish


def _decision(policy, name, **arguments):
    return explain(policy, Call(tool=name, arguments=arguments)).verdict.outcome


def validators(page):
    def check(piece, *place, passes, blocked):
        policy = page.config(piece, *place, given=offering(read_source=tool(file="string")))
        decisions = [_decision(policy, "read_source", file=text) for text in (passes, blocked)]
        assert decisions == ["allowed", "blocked"]

    place = "tools", "read_source", "validate", "file"
    check("read_source", passes="src/a.py", blocked="src/.env")
    check("hosts:", *place, passes="https://example.com/v1/a", blocked="https://example.com/v2")
    check("dialect:", *place, passes="SELECT name FROM users", blocked="SELECT pay FROM users")
    given = offering(sh=tool(line="string"))
    policy = page.config("otherwise:", "tools", "sh", "validate", "line", given=given)
    decisions = [_decision(policy, "sh", line=line) for line in ("git log -3 | wc", "rm a")]
    assert decisions == ["allowed", "needs_approval"]

    given = offering(pay=tool(amount="number", to="string"))
    policy = page.config("rules:", "tools", "pay", given=given)
    calls = (5, "a@example.com"), (500, "a@example.com"), (5, "a@example.org")
    decisions = [_decision(policy, "pay", amount=amount, to=to) for amount, to in calls]
    assert decisions == ["allowed", "needs_approval", "blocked"]


def egress(page):
    policy = page.config("get_ticket", given=offering(get_ticket=tool(id="integer")))
    grant = explain(policy, Call(tool="get_ticket", arguments={"id": 41})).given["grant"]
    assert "tickets.example.com/v1/tickets/41" in grant
    page.config("fetch_docs")
    page.config("tunnel:", "tools", "stream", "egress", given=offering(stream=tool()))
    page.write("company-ca.pem", "")
    page.config("extra_cas", given={"secrets": {"proxy_login": {"env": "PROXY_LOGIN"}}})


def credentials(page, server):
    page.config("oauth2:")
    page.config("token:", given=offering(get_order=tool(id="integer")))
    get_order = page.python(
        "Verifier(", {"127.0.0.1:7412": server.http}, find_order=lambda order, customer: customer
    )["get_order"]
    server.agent.open_run("orders", subject="kim")
    events = server.agent.stream("get_order", {"id": 7}, run_id="orders")
    printed = next(event for event in events if event.data)
    bearer = f"Bearer {printed.data.decode().strip()[::-1]}"
    assert get_order(bearer, 7) == (200, "kim")
    assert get_order(bearer, 8)[0] == 403
    server.agent.cancel(printed.call_id)
    finish(events)
    assert get_order(bearer, 7)[0] == 401


def taint(page):
    page.config("exempt:", given=offering(search_kb=tool(), install_packages=tool()))


def screening(page, server):
    page.config("on_injection", given=offering(get_ticket=tool(id="integer")))
    code = "import sys; print('token: ghp_' + 'a1B2c3' * 6); sys.exit(\"KeyError: 'id'\")"
    result = server.agent.execute("run_python", {"code": code})
    assert page.take("⟦end⟧", {"c1": result.call_id}) == result.for_model + "\n"


def policy(page, server):
    server.agent.execute("list_files", {"path": "../.."}, run_id="replayed")
    page.write("new.yaml", server.config.read_text())
    assert re.match(r"0 different, [1-9]", page.shell("--replay"))

    del page.env["GATECELL_CONFIG"]
    page.run("gatecell init --template support")
    assert "Decision: allowed" in page.shell("policy explain")
    page.write("gatecell.tests.yaml", page.take("cases:"))
    assert "1 passed, 0 failed" in page.run("gatecell policy test")


def preflight(page):
    page.not_run("--endpoint", because="it needs a live model")
    given = offering(get_ticket=tool(), refund=tool())
    page.write("gatecell.yaml", json.dumps(given | {"profiles": {"p": {"image": "any"}}}))
    suite = scenarios.load(
        checking.load(page.folder / "gatecell.yaml"),
        page.write("own.yaml", page.take("scenarios:")),
    )
    assert "poisoned-ticket" in suite.scenarios


def approvals(page, server):
    page.config("approvers:", given=offering(send_mail=tool()))
    page.config("webhook:")
    _review_at_a_terminal(page, server)
    _review_from_python(page, server)

    is_genuine = page.python("is_genuine")["is_genuine"]
    headers, body = eventually(lambda: server.notices)[-1]
    assert is_genuine(server.signing_secret, headers, body)
    assert not is_genuine(server.signing_secret, headers, body + b" ")


def _review_at_a_terminal(page, server):
    export, command = page.take("export GATECELL_API_KEY").splitlines()
    page.env["GATECELL_API_KEY"] = page.run(f"{export}; printenv GATECELL_API_KEY").strip()
    server.agent.open_run("review", subject="kim")
    server.agent.execute("run_shell", {"command": "ls"}, run_id="review")
    code = "import shutil\n# tidy up\rshutil.rmtree('data')"
    first = server.agent.execute("careful_python", {"code": code}, run_id="review").call_id
    with Terminal(*command.split()[1:], env=page.env) as terminal:
        shown = terminal.until("[q]uit?").strip().splitlines()
    stated = page.take("Time left").splitlines()
    varies = re.compile(r"(Call|Tool|Image|Run|Time left) {2}.*")
    assert [varies.sub(r"\1", line) for line in shown] == [varies.sub(r"\1", s) for s in stated]

    other = server.agent.execute("send_mail", {"to": "kim"}).call_id
    binding = server.admin.get_approval(first).binding
    page.shell("approvals show", {"CALL_ID": first, "DIGEST": binding, "OTHER_ID": other})
    assert [server.agent.wait(call).outcome for call in (first, other)] == ["failed", "denied"]


def _review_from_python(page, server):
    class Reviewer:
        """Leaves after one call, where a real one would go on watching."""

        def watch_approvals(self):
            return islice(server.admin.watch_approvals(), 1)

        def __getattr__(self, name):
            return getattr(server.admin, name)

    review = page.take("watch_approvals")
    with ThreadPoolExecutor(1) as thread:
        reviewing = thread.submit(exec, review, {"reviewer": Reviewer(), "input": lambda _: "y"})
        given = {"client": server.agent, "arguments": {"to": "kim"}, "tool_call_id": "call_1"}
        result = page.python("client.wait", **given)["result"]
        reviewing.result()
    assert (result.outcome, json.loads(result.stdout)) == ("ok", {"to": "kim"})


def audit(page, server):
    page.config("retain:")
    server.agent.execute("drop_tables", {"name": "users"})
    refused = json.loads(page.shell("jq ").splitlines()[-1])
    assert (refused["arguments"], refused["guardrail"]) == ({"name": "users"}, "allowlist")
    page.shell("audit checkpoint")
    page.shell("--public-key")


def verify(page):
    page.run("gatecell init")
    # One check in place of all, which tests/verify runs.
    fill = {"verify --junit": "verify privileges.filtered --junit"}
    assert "files.host_canary" in page.shell("--junit", fill)
    assert ElementTree.parse(page.folder / "verify.xml").getroot().get("tests") == "1"

    os.symlink(ROOT / "images", page.folder / "images")
    name = f"our-checks-{secrets.token_hex(4)}"
    try:
        assert re.search(
            r"pass .*image\.|image\..* pass", page.shell("--image", {"our-checks": name})
        )
    finally:
        subprocess.run(["docker", "rmi", name], capture_output=True, check=False)
