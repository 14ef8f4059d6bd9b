"""Runs, calls, the audit log and the overview, in Chromium."""

import base64

import pytest
from playwright.sync_api import expect

from tests.console.browser import sign_in, watched
from tests.console.site import MARKUP

expect.set_options(timeout=20_000)
RUN = "../a run?<b>#1"
PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)
DRAW = f"""print({MARKUP!r}, "\\x1b[31m", "AKIA" + "Q7ZX" * 4)
open("a.png", "wb").write({PNG!r})
open("b.png", "w").write({MARKUP!r})
open("c.svg", "w").write("<svg xmlns='http://www.w3.org/2000/svg'/>")
open("d.png", "wb").write({PNG[:-12]!r} + bytes(2**20) + {PNG[-12:]!r})"""


@pytest.fixture(scope="module")
def calls(server):
    agent = server.agent
    agent.open_run(RUN, subject="<i>user</i>")
    made = {
        "drawn": agent.execute("run_python", {"code": DRAW}, run_id=RUN),
        "slow": agent.execute(
            "run_shell", {"command": "sleep 9"}, run_id=RUN, limits={"timeout": 0.1}
        ),
        "fetched": agent.execute("get_ticket", run_id=RUN),
        "blocked": agent.execute(MARKUP, "[" * 500 + MARKUP, run_id=RUN),
        "waiting": agent.execute("pay", {"note": "x" * 3000, "card": "4111-1111"}, run_id=RUN),
    }
    return {name: result.call_id for name, result in made.items()}


def open_run(page, server):
    page.goto(f"{sign_in(page, server.admin)}/runs")
    page.get_by_role("link", name=RUN).click()


def test_a_timeline_unfolds_to_output_pictures_and_egress(server, page, calls):
    open_run(page, server)
    expect(page.get_by_label("steps used")).to_have_attribute("value", "0.2")
    outcomes = ["needs approval", "blocked", "ok", "limit exceeded", "ok"]
    expect(page.locator(".step .badge")).to_have_text(outcomes)
    page.locator("summary", has_text="run_python").click()
    expect(page.locator(".output")).to_contain_text(rf"{MARKUP} \u001b[31m ****")
    expect(page.locator("img")).to_have_count(2)
    expect(page.locator("img").first).to_have_js_property("naturalWidth", 1)
    page.locator("summary", has_text="get_ticket").click()
    egress = page.locator(".card .card", has_text="Egress")
    expect(egress.locator(".badge")).to_have_text(["allowed", "refused"])


def test_an_open_run_shows_new_calls(server, page):
    server.agent.open_run("live")
    page.goto(f"{sign_in(page, server.admin)}/run?caller=agent&id=live")
    expect(page.get_by_role("heading", name="No calls")).to_be_visible()
    server.agent.execute("absent", run_id="live")
    expect(page.locator(".step .badge")).to_have_text("blocked")


def test_only_raster_pictures_are_served(server, page, calls):
    root = sign_in(page, server.admin)
    names = [made.path for made in server.agent.get_call(calls["drawn"]).artifacts]
    served = {
        name: page.request.get(f"{root}/calls/{calls['drawn']}/pictures/{number}")
        for number, name in enumerate(names)
    }
    statuses = {name: answer.status for name, answer in served.items()}
    assert statuses == {"a.png": 200, "b.png": 404, "c.svg": 404, "d.png": 200}
    assert served["a.png"].body() == PNG
    assert len(served["d.png"].body()) == len(PNG) + 2**20
    assert served["a.png"].headers["content-type"] == "image/png"
    assert "sandbox" in served["a.png"].headers["content-security-policy"]


def test_audit_search_finds_text_and_pages_on(server, page, calls):
    for n in range(60):
        server.agent.execute("absent", {"n": n})
    sign_in(page, server.admin)
    page.wait_for_load_state()
    page.keyboard.press("3")
    rows = page.locator("summary.record")
    expect(rows).to_have_count(50)
    page.get_by_role("link", name="Older records").click()
    expect(rows).to_have_count(len(server.audit()))
    page.keyboard.press("/")
    page.keyboard.type('OPEN("c.svg\n')
    expect(rows).to_have_count(1)
    rows.click()
    expect(page.locator(".unfolded .numbered")).to_contain_text('open("c.svg"')
    page.get_by_role("searchbox").fill("4111-1111")
    page.keyboard.press("Enter")
    expect(page.get_by_text("No record matches")).to_be_visible()
    page.get_by_text("More filters").click()
    page.get_by_label("From").fill("lately")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("'lately' is not a time")


def test_the_charts_show_limit_hits_latency_and_pools(server, page, calls):
    page.goto(f"{sign_in(page, server.admin)}/overview")
    expect(page.locator(".tile", has_text="Limit hits").locator("b")).to_have_text("1")
    expect(page.locator(".tile", has_text="Median latency")).to_contain_text("95% within")
    expect(page.get_by_role("img", name="python: 0 busy")).to_be_visible()
    page.locator("#limits summary").click()
    expect(page.locator("#limits").get_by_role("cell")).to_have_text("1")


def test_every_page_fits_a_phone_and_follows_the_theme(server, browser, calls):
    with watched(browser, viewport={"width": 360, "height": 700}, color_scheme="dark") as page:
        root = sign_in(page, server.admin)
        paths = ["/runs", "/audit", "/audit/1", "/overview?period=7d", "/calls/none"]
        paths += [f"/calls/{calls['blocked']}", f"/approvals/{calls['waiting']}"]
        for path in paths:
            page.goto(root + path)
            assert page.evaluate("document.documentElement.scrollWidth") == 360, path
            assert page.locator("body img, body script").count() == 0
        expect(page.get_by_role("button", name="Approve")).to_be_in_viewport(ratio=1)
        expect(page.locator("body")).to_have_css("background-color", "rgb(13, 15, 20)")
        page.get_by_role("button", name="Switch between").click()
        page.reload()
        expect(page.locator("body")).to_have_css("background-color", "rgb(247, 248, 250)")


def test_an_admin_extends_clears_stops_and_resumes_a_run(server, page, calls):
    def state():
        return next(run for run in server.admin.list_runs() if run.run_id == RUN)

    def act(opener, confirmation, news):
        page.get_by_role("button", name=opener, exact=True).click()
        if confirmation:
            page.get_by_role("button", name=confirmation).click()
        expect(page.locator(".toast")).to_contain_text(news)

    open_run(page, server)
    act("Extend budget", "Extend the budget", "extended")
    assert state().left.steps == 36
    act("Clear mark", "Clear the mark", "cleared")
    assert not state().marks
    act("Stop run", "Stop the run", "stopped")
    assert server.agent.get_call(calls["waiting"]).outcome == "cancelled"
    act("Resume run", None, "resumed")
    assert not state().stopped
