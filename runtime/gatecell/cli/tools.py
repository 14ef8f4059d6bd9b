"""`gatecell tools`."""

from typing import Any

import typer

from gatecell.cli import terminal
from gatecell.cli.options import ADDRESS, Address, Json, connect

app = typer.Typer()


@app.command()
def tools(address: Address = ADDRESS, as_json: Json = False) -> None:
    """List the tools that the key in GATECELL_API_KEY may call. --json adds their schemas."""
    with connect(address) as client:
        listed = client.list_tools()
    if as_json:
        terminal.print_json([tool._asdict() for tool in listed])
        return
    terminal.table(
        ("tool", "tier", "arguments", "description"),
        ((t.name, t.tier, _usage(t.parameters), " ".join(t.description.split())) for t in listed),
        empty="This key may call no tool. List some under its name in the config's `callers:`.",
    )


def _usage(schema: dict[str, Any]) -> str:
    required = schema.get("required", ())
    return " ".join(n if n in required else f"[{n}]" for n in schema.get("properties", ()))
