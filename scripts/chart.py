"""Draws docs/images/peers.svg from the figures that `python -m benchmarks --json FILE` wrote.

usage: python -m scripts.chart FILE

The drawing is done in a cell, whose image has matplotlib.
"""

import json
import sys
from pathlib import Path

import gatecell

_PICTURE = Path(__file__).parents[1] / "docs/images/peers.svg"
_PANELS = {
    "warm": ("print(1+1), p50 in ms\nshorter is better", "ms"),
    "dataframe": ("a small pandas job, p50 in ms\nshorter is better", "ms"),
    "sustained": ("fresh containers a second\nlonger is better", "calls/s"),
}
_CONFIG = {
    "profiles": {"data": {"image": "gatecell/data", "warm": 0}},
    "tools": {"run_python": {"builtin": "run_python", "tier": "write"}},
    "callers": {"agent": {"tools": ["run_python"]}},
}
_DRAW = """
import json, sys
import matplotlib.pyplot as plt

plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "", "font.size": 9})
panels = json.load(sys.stdin)
figure, axes = plt.subplots(1, len(panels), figsize=(10, 2.2), layout="constrained")
for axis, (title, bars) in zip(axes, panels.items()):
    colours = ["#4b4fdb" if name == "gatecell" else "#b4b8c5" for name in bars]
    axis.barh(list(bars), list(bars.values()), 0.6, color=colours)
    axis.set_title(title, loc="left", fontsize=9)
    axis.invert_yaxis()
    axis.spines[["top", "right"]].set_visible(False)
figure.savefig(sys.stdout, format="svg", metadata=dict.fromkeys(["Creator", "Date"]))
plt.close()
"""


def main(file: Path) -> None:
    panels: dict[str, dict[str, float]] = {title: {} for title, _ in _PANELS.values()}
    for figure in json.loads(file.read_text())["figures"]:
        title, unit = _PANELS.get(figure["benchmark"], ("", ""))
        if figure["unit"] == unit:
            # Of gatecell's several figures, the first is the paced p50.
            who = figure["name"].partition(",")[0].replace(" (", "\n(")
            panels[title].setdefault(who, figure["value"])
    with gatecell.local(_CONFIG) as client:
        result = client.execute("run_python", {"code": _DRAW, "stdin": json.dumps(panels)})
    if not result.ok:
        sys.exit(result.stderr or result.message)
    _PICTURE.write_bytes(result.stdout_bytes)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
