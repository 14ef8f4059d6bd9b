"""The latency of a small pandas job with a warm pool, normal exit included."""

from collections.abc import Iterator

from benchmarks.harness import Figure, Options, latency
from benchmarks.harness.load import Job

# The last line of output appears only if the interpreter exits normally.
_CODE = """\
import atexit
import pandas as pd

atexit.register(print, "done")
sales = pd.DataFrame({"shop": [n % 4 for n in range(1000)], "amount": range(1000)})
print(sales.groupby("shop")["amount"].sum().tolist())
"""
_JOB = Job("gatecell/data", _CODE, "[124500, 124750, 125000, 125250]\ndone\n")


def measure(options: Options) -> Iterator[Figure]:
    found = latency.compare(_JOB, ["pandas"], rounds=options.count(4), ours=6, theirs=3)
    yield from found.figures()
    yield found.lead_over_fastest(at_least=15)
