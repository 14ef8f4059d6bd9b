"""The command line."""

from pathlib import Path

import typer

from gatecell.addresses import Address

app = typer.Typer()


@app.callback()
def gatecell() -> None:
    """Lets AI agents use tools safely."""


@app.command()
def serve(
    config: Path = Path("gatecell.yaml"), state: Path = Path(".gatecell"), listen: str = ""
) -> None:
    """Run the server."""
    from gatecell.server import process

    process.run(process.serve(config, state, Address.parse(listen) if listen else None))


def main() -> None:
    app()
