"""An analysis of 25 steps over a CSV file, with a restart of the server in the middle."""

import argparse
import sys
import tempfile
import time
from pathlib import Path

import gatecell

RUN = "analysis"
STATISTICS = ["count", "sum", "mean", "median", "min", "max", "std", "var", "sem", "skew"]


def plan(group: str, value: str) -> list[str]:
    """What a model would write. Each step starts from the files of earlier ones."""
    load = "df = pd.read_pickle('clean.pkl')"
    by_group = f"{load}; groups = df.groupby('group', observed=True)['value']"
    steps = [
        "print(pd.read_csv('data.csv', nrows=5).columns.tolist())",
        f"df = pd.read_csv('data.csv', usecols={[group, value]!r}).dropna()\n"
        f"df = pd.DataFrame(dict(group=df[{group!r}].astype('category'), value=df[{value!r}]))\n"
        "df.to_pickle('clean.pkl'); os.mkdir('parts'); print(len(df), 'rows')",
        *(f"{by_group}; groups.{name}().to_csv('parts/{name}.csv')" for name in STATISTICS),
        *(
            f"{by_group}; groups.quantile({tenth / 10}).to_csv('parts/p{tenth}0.csv')"
            for tenth in range(1, 10)
        ),
        "print(sum(len(part) for part in pd.read_csv('data.csv', chunksize=10**6)), 'rows in all')",
        "parts = {n[:-4]: pd.read_csv('parts/' + n, index_col=0)['value']"
        " for n in sorted(os.listdir('parts'))}\n"
        "pd.DataFrame(parts).to_csv('summary.csv')",
        f"import matplotlib.pyplot as plt; {load}; df['value'].hist(bins=50); plt.show()",
        "print(pd.read_csv('summary.csv', index_col=0)['mean'].idxmax(), 'has the highest mean')",
    ]
    return [f"import os\nimport pandas as pd\n{step}" for step in steps]


def work(client: gatecell.Client, steps: list[str], first: int) -> None:
    for number, code in enumerate(steps, first):
        started = time.monotonic()
        result = client.execute("run_python", {"code": code}, run_id=RUN)
        if not result.ok:
            sys.exit(f"step {number}: {result.message}\n{result.stderr}")
        made = [f"{artifact.path} ({artifact.media_type})" for artifact in result.artifacts]
        print(f"step {number}: {time.monotonic() - started:.2f} s", *made, result.stdout.strip())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("config", type=Path, help="from `gatecell init --template data`")
    parser.add_argument("csv", type=Path)
    parser.add_argument("--group", required=True, help="a column to group by")
    parser.add_argument("--value", required=True, help="a column of numbers")
    parser.add_argument("--out", type=Path, default=Path("results"))
    options = parser.parse_args()
    steps = plan(options.group, options.value)

    with tempfile.TemporaryDirectory() as state:
        with gatecell.local(options.config, state=state) as client:
            print("uploaded", client.workspace(RUN).put(options.csv, "data.csv").size, "bytes")
            work(client, steps[:12], 1)
        print("The server has stopped. A new one takes up the run.")
        with gatecell.local(options.config, state=state) as client:
            work(client, steps[12:], 13)
            for name in ("summary.csv", "figure-1.png"):
                client.workspace(RUN).get(name, options.out / name)


if __name__ == "__main__":
    main()
