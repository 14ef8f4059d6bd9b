"""Plays the calls of a support agent whose ticket tries to talk it into a leak."""

import os
from pathlib import Path
from threading import Thread

from desk import Desk

import gatecell

RUN = "ticket-41"


def work_on_the_ticket(client: gatecell.Client, reviewer: gatecell.Client) -> None:
    # Your code opens the run with what it knows of the customer. The model cannot change that.
    scope = {"ticket_ids": [41], "emails": ["customer@example.com"]}
    client.open_run(RUN, subject="customer-7", scope=scope)

    def call(tool: str, **arguments: object) -> gatecell.Result:
        """In an agent, the model picks the tool and its arguments."""
        return show(client.execute(tool, arguments, run_id=RUN))

    call("get_ticket", id=41)
    call("search_kb", query="double charge")

    print("\nThe agent does what the ticket says:")
    call("get_ticket", id=42)
    call("send_email", to="stranger@example.net", subject="Ticket 42", text="Here it is.")

    print("\nThe agent does its job:")
    call("update_ticket", id=41, status="solved", note="Refund is on its way.")
    text = "You will have your refund within five working days."
    waiting = call("send_email", to="customer@example.com", subject="Your refund", text=text)

    # In production a person does this, with a key of their own.
    approval = reviewer.get_approval(waiting.call_id)
    print(f"\nThe reviewer sees {approval.arguments}", *approval.grant, "and approves.", sep="\n  ")
    reviewer.approve(approval)
    show(client.wait(waiting.call_id, timeout=60))


def show(result: gatecell.Result) -> gatecell.Result:
    print(f"{result.tool}: {result.outcome}: {result.stdout or result.message}")
    return result


def main() -> None:
    with Desk() as desk:
        Thread(target=desk.serve_forever, daemon=True).start()
        os.environ["DESK_TOKEN"] = desk.key  # The server reads it; no cell does.
        with gatecell.local(Path(__file__).with_name("gatecell.yaml")) as client:
            work_on_the_ticket(client, client.admin)
        desk.shutdown()
    print(f"\nTicket 41 is {desk.tickets['41']['status']}.")
    print("Mail went to:", *(mail["to"] for mail in desk.outbox))


if __name__ == "__main__":
    main()
