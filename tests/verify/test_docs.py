import re
from pathlib import Path

from gatecell.verify.checks import CHECKS

ROOT = Path(__file__).parents[2]


def test_each_promise_names_tests_that_exist():
    promises = (ROOT / "docs/security.md").read_text().split("\n### ")[1:]
    assert len(promises) == 8
    for promise in promises:
        named = re.findall(r"`(tests/\S+)::(\w+)`", promise)
        assert named, promise
        for file, test in named:
            assert f"def {test}(" in (ROOT / file).read_text(), f"{file} has no {test}"


def test_the_checks_that_the_docs_name_exist():
    groups = "|".join({check.group for check in CHECKS})
    named = set(re.findall(rf"\b(?:{groups})\.\w+", (ROOT / "docs/verify.md").read_text()))
    assert named
    assert named <= {check.name for check in CHECKS}
