"""Runs the benchmarks and prints each figure beside its target."""

import argparse
import importlib
import json
import os
import pkgutil
import sys
from pathlib import Path

from rich.console import Console

import benchmarks
from benchmarks.harness import Figure, Options, Skipped, WrongOutput, report
from gatecell.errors import GatecellError


def parse() -> argparse.Namespace:
    known = [
        module.name
        for module in pkgutil.iter_modules(benchmarks.__path__)
        if not module.ispkg and not module.name.startswith("_")
    ]
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of: {', '.join(known)}")
    parser.add_argument("--quick", action="store_true", help="few samples: a trial, not a result")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the figures here")
    parser.add_argument(
        "--humaneval",
        type=Path,
        default=os.environ.get("HUMANEVAL") or None,
        metavar="FILE",
        help="the path of HumanEval.jsonl.gz (default: $HUMANEVAL)",
    )
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.names if name not in known]:
        parser.error(f"there is no benchmark {unknown[0]!r}; choose from {', '.join(known)}")
    if arguments.humaneval and not arguments.humaneval.is_file():
        parser.error(f"there is no file {arguments.humaneval}")
    if arguments.json and not arguments.json.parent.is_dir():
        parser.error(f"there is no folder {arguments.json.parent}")
    arguments.names = arguments.names or known
    return arguments


def main() -> int:
    """A missed target is a finding. Only a wrong output or an error is a failure."""
    arguments = parse()
    options = Options(quick=arguments.quick, humaneval=arguments.humaneval)
    console = Console(markup=False, highlight=False, width=None if sys.stdout.isatty() else 100)
    machine = report.machine()
    console.print("; ".join(f"{key}: {value}" for key, value in machine.items()))

    results: dict[str, list[Figure]] = {}
    failed = False
    for name in arguments.names:
        module = importlib.import_module(f"benchmarks.{name}")
        console.print(f"\n{name}: {str(module.__doc__).splitlines()[0]}", style="bold")
        try:
            results[name] = list(module.measure(options))
        except Skipped as reason:
            console.print(f"Not measured: {reason}")
        except (WrongOutput, GatecellError) as error:
            console.print(f"Failed: {error}", style="red")
            failed = True
        else:
            console.print(report.table(results[name]))

    console.print(f"\n{report.summary(results)}")
    if arguments.json:
        document = {"machine": machine, "quick": options.quick, **report.as_data(results)}
        arguments.json.write_text(json.dumps(document, indent=2) + "\n")
    return int(failed)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except GatecellError as error:
        sys.exit(str(error))
