"""Figures as a table and as data, with the machine that they were taken on."""

import dataclasses
import os
import platform
from collections.abc import Mapping, Sequence
from typing import Any

from rich import box
from rich.table import Table
from rich.text import Text

from benchmarks.harness.figures import Figure
from gatecell.cells import engine

_VERDICTS = {True: Text("met", "green"), False: Text("missed", "bold red"), None: Text()}


def machine() -> dict[str, Any]:
    with engine.connect() as api, engine.translated("describe itself"):
        info = api.info()
    return {
        "cores": info["NCPU"],
        "architecture": info["Architecture"],
        "docker": info["ServerVersion"],
        "cgroup": info.get("CgroupVersion"),
        "python": platform.python_version(),
        "load before": round(os.getloadavg()[0], 2),
    }


def table(figures: Sequence[Figure]) -> Table:
    rows = Table(box=box.SIMPLE_HEAD, show_edge=False)
    rows.add_column("figure")
    for heading in ("measured", "target", ""):
        rows.add_column(heading, justify="right", no_wrap=True)
    for figure in figures:
        target = ""
        if figure.at_least is not None:
            target = f">= {_amount(figure.at_least, figure.unit)}"
        elif figure.at_most is not None:
            target = f"<= {_amount(figure.at_most, figure.unit)}"
        rows.add_row(figure.name, _amount(figure.value, figure.unit), target, _VERDICTS[figure.met])
    return rows


def summary(results: Mapping[str, Sequence[Figure]]) -> str:
    verdicts = [figure.met for figures in results.values() for figure in figures]
    return f"Targets: {verdicts.count(True)} met, {verdicts.count(False)} missed."


def as_data(results: Mapping[str, Sequence[Figure]]) -> dict[str, Any]:
    return {
        "figures": [
            {"benchmark": name, **dataclasses.asdict(figure), "met": figure.met}
            for name, figures in results.items()
            for figure in figures
        ]
    }


def _amount(value: float, unit: str) -> str:
    number = f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
    return number + unit if unit in ("x", "%") else f"{number} {unit}"
