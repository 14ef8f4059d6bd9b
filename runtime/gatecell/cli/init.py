"""`gatecell init`."""

import os
import shlex
from enum import StrEnum
from importlib.resources import files
from typing import Annotated

import typer

from gatecell.cli import schema
from gatecell.cli.options import CONFIG, Config
from gatecell.errors import GatecellError

app = typer.Typer()

_SCHEMA = "gatecell.schema.json"
_FOR_EDITORS = f"# yaml-language-server: $schema=./{_SCHEMA}\n".encode()
_NEXT = """
Next:
  gatecell doctor{option}
  gatecell serve{option}

Then, in another terminal:
  export GATECELL_API_KEY=$(gatecell keys create agent --role caller)
  gatecell {first}

After each change to the config:
  gatecell policy test {cases}{option}"""


class Template(StrEnum):
    DATA = "data"
    CODING = "coding"
    SUPPORT = "support"
    EVAL = "eval"


@app.command()
def init(
    template: Annotated[
        Template | None, typer.Option(help="A config with the tools and limits for such work.")
    ] = None,
    config: Config = CONFIG,
) -> None:
    """Write a starter config with its policy cases and a schema for editors. Overwrites nothing."""
    cases = config.parent / f"{config.stem}.tests.yaml"
    stem = f"templates/{template}" if template else "starter"
    starters = {config: f"{stem}.yaml", cases: f"{stem}.tests.yaml"}
    for target in starters:
        if os.path.lexists(target):
            raise GatecellError(f"{target} exists, so nothing was written. Move it away first.")
    contents = {
        target: (files("gatecell") / "config" / name).read_bytes()
        for target, name in starters.items()
    }
    contents[config] = _FOR_EDITORS + contents[config]
    if not os.path.lexists(schema_file := config.parent / _SCHEMA):
        contents[schema_file] = schema.text().encode()
    for target, content in contents.items():
        try:
            with target.open("xb") as file:
                file.write(content)
        except OSError as error:
            raise GatecellError(f"{target} cannot be written: {error.strerror}.") from None
        print(f"Wrote {target}")
    option = "" if config == CONFIG else f" --config {shlex.quote(str(config))}"
    if "CHANGE" in config.read_text("utf-8"):
        print(
            f"\nFirst edit the lines marked CHANGE in {config}: example.com stands for your host."
        )
    first = "tools" if template is Template.SUPPORT else "call run_python code='print(1 + 1)'"
    print(_NEXT.format(first=first, option=option, cases=shlex.quote(str(cases))))
