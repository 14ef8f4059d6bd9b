"""Findings as data and as JUnit XML."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from gatecell.display import escape
from gatecell.verify.check import Finding, Verdict

# A skipped case would leave a build green, so a check that could not run is an error.
_TAGS = {Verdict.FAIL: "failure", Verdict.COULD_NOT_RUN: "error"}


@dataclass(frozen=True)
class Report:
    profile: str
    image: str
    image_id: str
    findings: Sequence[Finding]


def tally(*reports: Report) -> dict[Verdict, int]:
    counts = Counter(finding.verdict for report in reports for finding in report.findings)
    return {verdict: counts[verdict] for verdict in Verdict}


def as_data(reports: Sequence[Report]) -> dict[str, Any]:
    profiles = [
        {
            "profile": report.profile,
            "image": report.image,
            "image_id": report.image_id,
            "checks": [
                {
                    "name": finding.check.name,
                    "claim": finding.check.claim,
                    "verdict": finding.verdict,
                    "detail": finding.detail,
                }
                for finding in report.findings
            ],
        }
        for report in reports
    ]
    return {"counts": tally(*reports), "profiles": profiles}


def as_junit(reports: Sequence[Report]) -> bytes:
    """Text is escaped as for a terminal, since XML cannot hold control characters at all."""
    root = Element("testsuites", _totals(*reports), name="gatecell verify")
    for report in reports:
        suite = SubElement(root, "testsuite", _totals(report), name=report.profile)
        for finding in report.findings:
            check, detail = finding.check, escape(finding.detail)
            where = f"{report.profile}.{check.group}"
            case = SubElement(suite, "testcase", classname=where, name=check.name)
            case.set("time", f"{finding.seconds:.3f}")
            if tag := _TAGS.get(finding.verdict):
                SubElement(case, tag, type=finding.verdict, message=detail).text = escape(
                    check.claim
                )
            else:
                SubElement(case, "system-out").text = detail
    indent(root)
    return bytes(tostring(root, "utf-8", xml_declaration=True)) + b"\n"


def _totals(*reports: Report) -> dict[str, str]:
    counts = tally(*reports)
    return {
        "tests": str(sum(counts.values())),
        "failures": str(counts[Verdict.FAIL]),
        "errors": str(counts[Verdict.COULD_NOT_RUN]),
    }
