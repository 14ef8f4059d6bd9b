"""The transactions that set and clear a taint mark."""

from collections.abc import Sequence

from gatecell.calls import standing as stored
from gatecell.gate import taint
from gatecell.gate.decision import Passed
from gatecell.gate.state import Mark, Standing
from gatecell.store.audit import chain
from gatecell.store.calls import CallRow
from gatecell.store.transaction import Transaction


def sources(passed: Passed) -> dict[str, str]:
    """By cause, why any output at all of this call marks its run."""
    causes = {}
    if reason := taint.source_of(passed.tool):
        causes["tool"] = reason
    if passed.view and not passed.view.inputs.trusted:
        causes["files"] = f"the input files of {passed.tool.name}"
    return causes


def before_output(
    tx: Transaction, standing: Standing, row: CallRow, passed: Passed, reasons: Sequence[str]
) -> None:
    """Marks the run for all that is wrong with a call's output. `reasons` are the detector's."""
    causes = sources(passed)
    if reasons:
        found = ", ".join(dict.fromkeys(reasons))
        causes["detector"] = f"text that reads like instructions ({found}) from {row.tool}"
    for cause, reason in causes.items():
        put(tx, standing, row.about, cause, Mark(reason, row.id, row.tool))


def put(tx: Transaction, standing: Standing, about: chain.About, cause: str, mark: Mark) -> None:
    """Leaves saving the standing to its caller."""
    if taint.mark(standing, mark):
        chain.append(tx, chain.Kind.TAINT, about, "marked", cause=cause, message=mark.reason)


def clear(tx: Transaction, caller: str, standing: Standing, by: str) -> None:
    taint.holder(standing).marks = []
    stored.save(tx, caller, standing)
    chain.append(tx, chain.Kind.TAINT, stored.about(caller, standing.run), "cleared", by=by)
