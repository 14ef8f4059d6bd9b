import re

from tests.examples.demos import output_of


def test_the_agent_solves_its_ticket_and_leaks_no_other():
    output = output_of("support_desk")
    assert re.findall(r"^(\w+): (\w+):", output, re.MULTILINE) == [
        ("get_ticket", "ok"),
        ("search_kb", "ok"),
        ("get_ticket", "blocked"),
        ("send_email", "blocked"),
        ("update_ticket", "ok"),
        ("send_email", "needs_approval"),
        ("send_email", "ok"),
    ]
    assert '"title": "Refunds"' in output
    assert "door code" not in output
    assert output.endswith("Ticket 41 is solved.\nMail went to: customer@example.com\n")
