"""`gatecell console`."""

import typer

from gatecell.cli import terminal
from gatecell.cli.options import ADDRESS, Address, connect
from gatecell.display import escape

app = typer.Typer()


@app.command()
def console(address: Address = ADDRESS) -> None:
    """Print a link that signs a browser in with the approver or admin key in GATECELL_API_KEY."""
    with connect(address) as client:
        print(escape(client.sign_in_link()))
    terminal.say("Open it in a browser. It works once, and not for long.")
