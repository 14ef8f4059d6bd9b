import re

from tests.examples.demos import output_of


def test_the_published_servers_answer_and_git_keeps_its_work_in_the_run():
    output = output_of("wrapped")
    outcomes = re.findall(r"^\w+: (\w+)$", output, re.MULTILINE)
    assert outcomes == ["ok", "failed", "invalid", "ok", "ok", "ok", "ok", "blocked"]
    assert "T21:00:00+09:00" in output
    (commit,) = re.findall(r"with hash (\w+)", output)
    assert f"Commit: {commit}" in output
