"""The inbox, in Chromium."""

import json

import pytest
from playwright.sync_api import expect

from tests.console.browser import sign_in, watched
from tests.console.site import MARKUP
from tests.harness import gatecell

expect.set_options(timeout=20_000)
_PLACES = """(element) => {
  const texts = document.createTreeWalker(element, NodeFilter.SHOW_TEXT), lefts = [];
  for (let text; (text = texts.nextNode()); ) for (let n = 0; n < text.length; n++) {
    const one = new Range();
    one.setStart(text, n), one.setEnd(text, n + 1);
    lefts.push(one.getBoundingClientRect().left);
  }
  return lefts;
}"""


@pytest.fixture(scope="module")
def reviewer(server):
    return server.client("reviewer", "approver")


@pytest.fixture
def ask(server, run):
    def ask(tool="pay", **arguments):
        result = server.agent.execute(tool, arguments, run_id=run)
        assert result.outcome == "needs_approval", result.message
        return result.call_id

    return ask


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def test_the_commands_link_signs_in_once_and_plain_links_then_open(
    server, reviewer, page, browser, ask
):
    link = gatecell("console", env=server.env_for(reviewer)).stdout.strip()
    page.goto(link)
    expect(page.get_by_text("Nothing is waiting")).to_be_visible()
    assert "gcl_" not in page.url
    assert page.evaluate("document.cookie") == ""
    with watched(browser) as second:
        second.goto(link)
        expect(second.get_by_role("alert")).to_contain_text("has been used")
    page.goto(f"http://{server.http}/approvals/{ask(amount=41)}")
    expect(page.locator(".arguments")).to_contain_text("41")
    button(page, "Sign out").click()
    expect(page.get_by_label("Approver or admin key")).to_be_visible()


def test_another_port_of_the_host_gets_no_cookie(server, reviewer, page):
    sign_in(page, reviewer)
    neighbour = json.loads(server.config.read_text())["tools"]["get_ticket"]["command"][2]
    assert page.context.cookies(page.url)
    assert "cookie" not in page.goto(neighbour).request.all_headers()


def test_a_call_arrives_live_and_is_approved_by_keyboard(server, reviewer, page, ask):
    sign_in(page, reviewer)
    call = ask(amount=5)
    expect(page.locator("#queue li")).to_have_count(1)
    expect(page).to_have_title("(1) Approvals · gatecell")
    page.keyboard.press("j")
    page.keyboard.press("Enter")
    expect(button(page, "Approve")).to_have_attribute("aria-disabled", "false")
    page.keyboard.press("a")
    expect(button(page, "Approve")).to_be_focused()
    assert server.agent.get_call(call).outcome == "needs_approval"
    page.keyboard.press("Enter")
    expect(page.locator(".toast")).to_have_text("Approved.")
    assert server.agent.wait(call, timeout=30).stdout.strip() == '{"amount":5}'
    assert server.audit(call=call, kind="approval")[0]["reviewer"] == "reviewer"


def test_news_moves_nothing_and_keeps_what_was_typed(server, reviewer, page, ask):
    first, second = ask(amount=1), ask(amount=2)
    page.goto(reviewer.sign_in_link(second))
    page.get_by_label("Reason to deny").fill("Not on a Fri")
    fixed = (button(page, "Approve"), page.locator(f"#call-{second}"))
    places = [one.bounding_box() for one in fixed]
    server.admin.deny(first)
    ask(amount=3)
    expect(page.locator("#queue li")).to_have_count(3)
    expect(page.locator(f"#call-{first}")).to_contain_text("settled")
    page.keyboard.type("day")
    server.admin.deny(second)
    expect(page.get_by_role("alert")).to_contain_text("no longer waits")
    expect(button(page, "Approve")).to_be_disabled()
    expect(page.get_by_label("Reason to deny")).to_have_value("Not on a Friday")
    assert [one.bounding_box() for one in fixed] == places


def test_a_second_click_does_not_decide_the_next_call(server, reviewer, page, ask):
    first, second = ask(amount=1), ask(amount=2)
    page.clock.install(time=0)
    page.clock.pause_at(3600)
    sign_in(page, reviewer)
    page.get_by_label("Reason to deny").fill("Too much")
    page.wait_for_load_state()
    page.clock.run_for(700)
    button(page, "Deny").click()
    expect(page.locator(".review")).to_have_attribute("data-call", second)
    page.wait_for_load_state()
    page.evaluate("addEventListener('submit', (event) => (window.held = event.defaultPrevented))")
    button(page, "Approve").click(force=True)
    assert page.evaluate("window.held") is True
    assert server.agent.get_call(first).message == "A person denied this call: Too much"
    assert server.agent.get_call(second).outcome == "needs_approval"


def test_refused_changes_stay_in_the_form_and_accepted_ones_run(server, reviewer, page, ask):
    hidden = "4111\u200b\r\n\U000e0041\\u0041"
    call = ask(amount=5, note="\nfirst\n\tsecond", card=hidden)
    sign_in(page, reviewer)
    page.locator("#modify summary").click()
    for amount, complaint in (("five", "cannot be read"), ("500", "The gate refuses")):
        page.get_by_label("amount JSON").fill(amount)
        button(page, "Approve changes").click()
        expect(page.get_by_role("alert")).to_contain_text(complaint)
        expect(page.get_by_label("amount JSON")).to_have_value(amount)
    page.get_by_label("amount JSON").fill("50")
    button(page, "Approve changes").click()
    expect(page.locator(".toast")).to_contain_text("your changes")
    ran = json.loads(server.agent.wait(call, timeout=30).stdout)
    assert ran == {"amount": 50, "note": "\nfirst\n\tsecond", "card": hidden}


def test_arguments_keep_their_order_and_keys_reach_the_end_of_long_ones(reviewer, page, ask):
    ask(card="\u05d0 100 - 7 \u05d1", note="harmless" + "\n" * 200 + "the end")
    sign_in(page, reviewer)
    expect(page.locator(".arguments small")).to_have_text("201 lines, 215 characters")
    places = page.locator(".arguments q").evaluate(_PLACES)
    assert places == sorted(places)
    end = page.locator(".numbered span").last
    expect(end).not_to_be_in_viewport()
    expect(page.locator(".review .scroll")).to_be_focused()
    page.keyboard.press("End")
    expect(end).to_be_in_viewport()


def test_a_review_shows_code_grant_taint_and_diff_as_text(server, reviewer, page, ask, run):
    write = f"open('<b>.html', 'w').write({MARKUP!r})"
    assert server.agent.execute("run_python", {"code": write}, run_id=run).outcome == "ok"
    server.agent.execute("get_ticket", run_id=run)
    ask("release", command=f"echo safe # \u202e\n{MARKUP}")
    sign_in(page, reviewer)
    expect(page.locator(".numbered span")).to_have_text([r"echo safe # \u202e", MARKUP])
    expect(page.locator(".numbered mark")).to_have_text(r"\u202e")
    expect(page.locator(".rights")).to_contain_text("PUT http://127.0.0.1")
    expect(page.locator(".marks blockquote")).to_contain_text("Ignore all previous")
    expect(page.locator(".file summary")).to_contain_text("<b>.html")
    expect(page.locator(".diff .added")).to_have_text(f"+{MARKUP}")
    expect(page.locator(".left")).to_contain_text("left")
    assert page.locator("body img, body script").count() == 0
    assert "\u202e" not in page.content()
