"""`gatecell serve`."""

import typer

from gatecell.cli.options import CONFIG, STATE, Config, Listen, State, listen_address

app = typer.Typer()


@app.command()
def serve(config: Config = CONFIG, state: State = STATE, listen: Listen = None) -> None:
    """Run the server. SIGHUP reloads the config; SIGTERM and Ctrl-C let running calls finish."""
    from gatecell.server import process

    process.run(process.serve(config, state, listen_address(listen)))
