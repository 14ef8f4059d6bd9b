"""Audit records and findings as lines for people."""

from collections.abc import Iterable
from itertools import groupby

from gatecell.cli.terminal import moment, say
from gatecell.display import escape
from gatecell.store.audit.export import details
from gatecell.store.audit.reading import Record
from gatecell.store.audit.refusals import Tally
from gatecell.store.audit.verification import Report

_HEADER = ("caller", "run", "subject", "tool", "call")
_LEFT_TO_EXPORT = {
    *("subject", "config", "image", "cell", "seal", "body", "cpu_time", "peak_memory"),
    *("arguments_cut", "arguments_digest", "output_digest", "stdout_bytes", "stderr_bytes"),
}
_LONGEST_VALUE = 200


def readable(record: Record) -> str:
    facts = {name: record[name] for name in _HEADER}
    facts |= {name: fact for name, fact in details(record).items() if name not in _LEFT_TO_EXPORT}
    words = [f"{name}={_clip(fact)}" for name, fact in facts.items() if fact not in (None, "")]
    if record["payload"] is None:
        words.append("(erased)")
    what = f"{record['kind']:<10} {record['outcome'] or '-':<14}"
    return escape(f"{moment(record['time'])} {what} {' '.join(words)}".rstrip())


def print_refusals(tallies: Iterable[Tally]) -> None:
    found = False
    for (caller, run), group in groupby(tallies, lambda tally: (tally.caller, tally.run)):
        found, rows = True, sorted(group, key=lambda tally: -tally.calls)
        total, last = sum(row.calls for row in rows), moment(max(row.last for row in rows))
        where = f"run {run}" if run else "no run"
        print(escape(f"{caller}, {where}: {total:,} refused, the last at {last}"))
        for row in rows:
            how = f"{row.outcome} ({row.guardrail})" if row.guardrail else row.outcome
            print(escape(f"{row.calls:>7,}  {row.tool}  {how}  {_clip(row.message or '')}"))
    if not found:
        say("No call was refused.")


def print_report(report: Report, trusted: bool, given: int) -> None:
    for chain, seq, problem in report.faults:
        print(escape(f"Bad record {seq} of chain {chain}: {problem}."))
    if report.faults:
        return
    print(
        f"The log is intact: {report.records:,} records, of which {report.erased:,} are erased."
        f" Retention removed {report.removed:,} earlier ones."
    )
    if report.unsigned:
        print(f"No checkpoint covers the last {report.unsigned:,} yet.")
    if given:
        print(f"It agrees with {report.matched:,} of the {given:,} given checkpoints.")
    if not report.matched:
        say("A cut end shows only against a recent checkpoint that was kept elsewhere.", "yellow")
    if not trusted:
        keys = ", ".join(sorted(report.keys)) or "nobody"
        say(f"No key was given, so anyone could have signed it. It is signed by {keys}.", "yellow")


def _clip(fact: object) -> str:
    text = str(fact)
    return text if len(text) <= _LONGEST_VALUE else f"{text[:_LONGEST_VALUE]}..."
