"""`gatecell doctor`."""

import typer

from gatecell.cli.options import CONFIG, STATE, Config, Listen, State, listen_address
from gatecell.cli.terminal import paint
from gatecell.display import escape
from gatecell.errors import GatecellError

app = typer.Typer()

_COLOURS = {"ok": "green", "warn": "yellow", "FAIL": "red"}


@app.command()
def doctor(config: Config = CONFIG, state: State = STATE, listen: Listen = None) -> None:
    """Check the config, secrets, engine, images, state folder and ports. Starts no container."""
    from gatecell.cli.doctor_checks import examine

    failures = 0
    for verdict, topic, text in examine(config, state, listen_address(listen)):
        failures += verdict == "FAIL"
        for line in text.splitlines():
            typer.echo(f"{paint(verdict.ljust(4), _COLOURS[verdict])}  {topic:8} {escape(line)}")
    if failures:
        raise GatecellError(f"A server could not start here. Failed checks: {failures}.")
