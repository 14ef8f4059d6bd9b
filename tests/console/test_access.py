"""Who gets in, and what each may see and do."""

import re
import ssl

import httpx
import pytest
import trustme

from gatecell.credentials.keys import digest_of
from gatecell.errors import Forbidden
from tests.console import scene
from tests.console.site import Person, settings
from tests.fleet import Fleet
from tests.harness import approve


@pytest.fixture(scope="module")
def admin(server):
    return Person(server.http, server.admin.api_key)


@pytest.fixture(scope="module")
def reviewer(server):
    return Person(server.http, server.key("reviewer", "approver"))


@pytest.fixture
def call(server, run):
    return server.agent.execute("pay", {"amount": 5, "card": "4111-1111"}, run_id=run).call_id


def waits(server, call):
    return server.agent.get_call(call).outcome == "needs_approval"


def test_only_the_key_of_a_person_signs_in(server, admin):
    token = next(iter(admin.http.cookies.values()))
    for key in (
        "",
        "gck_unknown",
        "gcl_unknown",
        token,
        server.agent.api_key,
        server.key("late", "admin", 0),
    ):
        answer = Person(server.http, key).answer
        assert (answer.status_code, answer.cookies.keys()) == (403, set())
    with pytest.raises(Forbidden):
        server.agent.sign_in_link()
    assert server.audit(outcome="signed_in")[0]["name"] == "root"


def test_without_a_session_a_page_shows_nothing(server, admin, call):
    for path in ("/approvals", f"{admin.root}/approvals", f"{admin.root}/calls/{call}"):
        text = httpx.get(f"http://{server.http}{path}", trust_env=False).text
        assert "Sign in to the console" in text
        assert "amount" not in text


def test_revoking_a_key_ends_its_sessions_and_links(server):
    leaver = server.client("leaver", "admin")
    person, link = Person(server.http, leaver.api_key), leaver.sign_in_link()
    colleague = Person(server.http, server.key("leaver", "admin"))
    assert person.is_signed_in
    with server.writing() as database:
        database.execute(
            "UPDATE keys SET revoked = 1 WHERE digest = ?", [digest_of(leaver.api_key)]
        )
    assert not person.is_signed_in
    assert not Person(server.http, link.partition("#")[2]).is_signed_in
    assert colleague.is_signed_in


def test_a_session_ends_by_signing_out_and_by_age(server):
    leaving, old = (Person(server.http, server.key("brief", "admin")) for _ in range(2))
    kept = httpx.Cookies(leaving.http.cookies)
    leaving.post("/sign-out")
    leaving.http.cookies = kept
    assert (leaving.is_signed_in, old.is_signed_in) == (False, True)
    with server.writing() as database:
        theirs = "key IN (SELECT digest FROM keys WHERE name = 'brief')"
        database.execute(f"UPDATE sessions SET expires = expires - 12 * 3600 WHERE {theirs}")
    assert not old.is_signed_in


@pytest.mark.parametrize("wanted", ["//example.com", "https://example.com", "/../..//example.com"])
def test_signing_in_leads_only_to_the_console(server, admin, wanted):
    answer = admin.http.post("/sign-in", data={"key": server.admin.api_key, "wanted": wanted})
    assert re.fullmatch(r"/s/\w+/approvals", answer.headers["location"])


def test_a_decision_needs_the_sessions_token_our_origin_and_what_was_shown(
    server, admin, reviewer, call
):
    path = f"/approvals/{call}"
    form = {"verdict": "approved", "binding": reviewer.field(path, "binding")}
    for csrf in ("", "é", admin.field(path, "csrf")):
        assert reviewer.post(path, csrf=csrf, **form).status_code == 403
    for headers in (
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "same-site"},
    ):
        assert reviewer.post(path, headers, **form).status_code == 403
    assert reviewer.post(path, verdict="approved", binding="0" * 64).status_code == 409
    assert waits(server, call)
    assert reviewer.post(path, **form).status_code == 303
    late = admin.post(path, verdict="denied", reason="A long thought")
    assert (late.status_code, "A long thought" in late.text) == (409, True)


def test_a_call_whose_files_moved_on_is_shown_again(server, reviewer, run):
    call = server.agent.execute("release", {"command": "git push"}, run_id=run).call_id
    binding = reviewer.field(f"/approvals/{call}", "binding")
    hook = "mkdir -p .git/hooks; echo surprise > .git/hooks/pre-push"
    server.agent.execute("run_shell", {"command": hook}, run_id=run)
    answer = reviewer.post(f"/approvals/{call}", verdict="approved", binding=binding)
    assert (answer.status_code, "+surprise" in answer.text) == (409, True)
    assert waits(server, call)


def test_an_approver_sees_only_what_it_oversees(server, reviewer, call, run):
    hidden = server.client("other").execute("pay", {"amount": 77}, run_id="theirs").call_id
    assert list(reviewer.get("/pulse").json()["waiting"]) == [call]
    assert run in reviewer.get("/runs").text
    assert "theirs" not in reviewer.get("/runs").text + reviewer.get("/approvals").text
    assert reviewer.get(f"/approvals/{hidden}").status_code == 404
    assert reviewer.post(f"/approvals/{hidden}", verdict="denied").status_code == 404
    assert reviewer.get("/run?caller=other&id=theirs").status_code == 404
    assert reviewer.post("/run?caller=other&id=theirs", action="extended").status_code == 403
    payer = Person(server.http, server.key("payer", "approver"))
    assert payer.get(f"/approvals/{call}").status_code == 200
    assert payer.get(f"/run?caller=agent&id={run}").status_code == 404


def test_bulk_does_not_hide_a_changed_script(server, reviewer, run):
    bulk = "head -c 400000 /dev/urandom > a.png; seq 9000 > b.csv; mkdir c; cd c"
    script = "touch $(seq 300); cd ..; echo surprise > zé; chmod +x zé; ln -s /etc y"
    server.agent.execute("run_shell", {"command": f"{bulk}; {script}"}, run_id=run)
    call = server.agent.execute("release", {"command": "./zé"}, run_id=run).call_id
    page = reviewer.get(f"/approvals/{call}").text
    notes = dict(re.findall(r'<b class="mono">([^<]*)</b><span class="muted">([^<]*)', page))
    assert (notes["zé"], notes["y"], notes["a.png"]) == ("new executable", "new link", "new file")
    for told in ("+surprise", "+/etc", "only its start is shown", "104 more files"):
        assert told in page


def test_output_audit_charts_and_stopping_are_for_admins(server, reviewer, call, run):
    for path in ("/audit", "/audit/1", "/overview", f"/calls/{call}", f"/calls/{call}/pictures/0"):
        assert reviewer.get(path).status_code == 403
    for action in ("stopped", "resumed"):
        assert reviewer.post(f"/run?caller=agent&id={run}", action=action).status_code == 403
    assert waits(server, call)


def test_a_sensitive_argument_is_only_in_the_review(admin, call, run):
    assert "4111-1111" in admin.get(f"/approvals/{call}").text
    for path in ("/queue", f"/run?caller=agent&id={run}", f"/calls/{call}"):
        text = admin.get(path).text
        assert ("4111-1111" in text, "[sensitive]" in text) == (False, True)


def test_a_foreign_host_name_is_refused_and_every_answer_has_the_policy(admin):
    foreign = admin.get("/runs", headers={"Host": "example.com"})
    assert foreign.status_code == 421
    for answer in (foreign, admin.get("/runs"), admin.get("/absent"), admin.answer):
        policy = answer.headers["content-security-policy"]
        assert "default-src 'none'" in policy
        assert "frame-ancestors 'none'" in policy
        assert "unsafe" not in policy
        assert answer.headers["cache-control"] == "no-store"


def test_bad_requests_get_a_reason_and_change_nothing(server, admin, call):
    for path in ("/audit?before=x", f"/audit/{'9' * 30}", "/runs?after=1", "/audit?q=%00"):
        assert admin.get(path).status_code == 400
    for path in ("/audit?call=x&tool=%00&until=9999-01-01", "/runs?after=[1e999,1,1]"):
        assert admin.get(path).status_code == 200
    assert admin.post("/run?caller=agent", action="stopped").status_code == 400
    for form in (
        {},
        {"verdict": "modified", "name": "1", "value": "1"},
        {"verdict": "modified", "added": "[]"},
    ):
        assert admin.post(f"/approvals/{call}", **form).status_code == 400
    assert admin.post(f"/approvals/{call}", reason="x" * 2**22).status_code == 413
    assert admin.http.post("/sign-in", content=b"key=" + b"x" * 40_000).status_code == 413
    assert admin.http.post("/sign-in", content=b"key=%ff").status_code == 400
    assert waits(server, call)


def test_servers_behind_one_address_share_sessions_and_pages_over_tls(database, bucket, tmp_path):
    public, authority, trust = (
        "https://gatecell.example.com",
        trustme.CA(),
        ssl.create_default_context(),
    )
    authority.configure_trust(trust)
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(tmp_path / "pem")
    tls = dict.fromkeys(("cert", "key"), str(tmp_path / "pem"))
    with (
        scene.desk() as desk,
        Fleet(settings(desk, console_url=public, tls=tls), database, bucket, size=2) as (
            one,
            other,
        ),
    ):
        call = one.agent.execute("pay", {"note": "needle"}, run_id="shared").call_id
        approve(one.admin, call)
        assert one.agent.wait(call, timeout=60).outcome == "ok"
        link, _, token = one.admin.sign_in_link().partition("#")
        assert link == f"{public}/"
        proxied = {"Host": "gatecell.example.com", "Origin": public}
        with httpx.Client(headers=proxied, verify=trust, trust_env=False) as proxy:
            first, again = (
                proxy.post(f"https://{s.http}/sign-in", data={"key": token}) for s in (other, one)
            )
            assert (first.status_code, again.status_code) == (303, 403)
            cookie, *attributes = first.headers["set-cookie"].split("; ")
            assert {"Secure", "HttpOnly", "SameSite=strict"} <= set(attributes)
            root = first.headers["location"].removesuffix("/approvals")
            pages = {
                "/runs": "shared",
                "/run?caller=agent&id=shared": "needle",
                f"/calls/{call}": "Approved by",
                "/audit?q=NEEDLE&since=1h": "note: needle",
                "/overview": "95% within",
            }
            for server in (one, other):
                for path, proof in pages.items():
                    page = proxy.get(
                        f"https://{server.http}{root}{path}", headers={"Cookie": cookie}
                    )
                    assert proof in page.text, (path, server.log)
