"""`gatecell schema`."""

import json

import typer

app = typer.Typer()


@app.command()
def schema() -> None:
    """Print the JSON Schema of gatecell.yaml, with which an editor checks and completes it."""
    print(text(), end="")


def text() -> str:
    from gatecell.config.schema import json_schema

    return json.dumps(json_schema(), indent=2) + "\n"
