"""`gatecell init`."""

import shlex
from importlib.resources import files

import typer

from gatecell.cli.options import CONFIG, Config
from gatecell.errors import GatecellError

app = typer.Typer()

_NEXT = """
Next:
  gatecell doctor{option}
  gatecell serve{option}

Then, in another terminal:
  export GATECELL_API_KEY=$(gatecell keys create agent --role caller)
  gatecell call run_python code='print(1 + 1)'

After each change to the config:
  gatecell policy test {cases}{option}"""


@app.command()
def init(config: Config = CONFIG) -> None:
    """Write a starter config and, beside it, its policy cases. Overwrites nothing."""
    cases = config.parent / f"{config.stem}.tests.yaml"
    starters = {config: "starter.yaml", cases: "starter.tests.yaml"}
    for target in starters:
        if target.exists() or target.is_symlink():
            raise GatecellError(f"{target} exists, so nothing was written. Move it away first.")
    for target, name in starters.items():
        content = (files("gatecell") / "config" / name).read_bytes()
        try:
            with target.open("xb") as file:
                file.write(content)
        except OSError as error:
            raise GatecellError(f"{target} cannot be written: {error.strerror}.") from None
        print(f"Wrote {target}")
    option = "" if config == CONFIG else f" --config {shlex.quote(str(config))}"
    print(_NEXT.format(option=option, cases=shlex.quote(str(cases))))
