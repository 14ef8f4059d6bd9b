import pytest

from gatecell.config.document import ConfigError
from gatecell.proof import cases, checking
from tests.proof import desk


@pytest.fixture
def failures(tmp_path):
    policy = checking.load(desk.write(tmp_path, desk.settings()))

    def run(*entries):
        file = tmp_path / "cases.yaml"
        file.write_text("cases:\n" + "".join(f"  - {{{entry}}}\n" for entry in entries))
        return [finding.failure for finding in cases.run(policy, file) if finding.failure]

    return run


def test_cases_give_the_gate_their_subject_scope_and_spend(failures):
    assert not failures(
        "tool: ticket, arguments: {id: 4}, run: {scope: {tickets: [4]}}, expect: allowed",
        "tool: ticket, arguments: {id: 4}, expect: blocked, guardrail: scope",
        "tool: refund, arguments: {id: 4}, run: {subject: guest}, expect: blocked, message: Guests",
        "tool: refund, arguments: {id: 4}, run: {spent: {cost: 2}}, expect: allowed",
        "tool: refund, arguments: {id: 4}, run: {spent: {cost: 2.5}}, expect: over_budget",
        "tool: refund, arguments: {id: 4}, run: {spent: {time: 8h}}, expect: over_budget",
        """tool: refund, arguments: '{"id": 101}', expect: needs_approval, guardrail: rule""",
        """tool: refund, arguments: '{"id": 1, "id": 2}', expect: invalid, message: duplicate""",
    )


def test_cases_declare_files_and_links(failures):
    call = "tool: read, arguments: {path: notes}"
    assert not failures(
        f"{call}, run: {{files: [a.txt], links: {{notes: a.txt}}}}, expect: allowed",
        f"{call}, run: {{links: {{notes: /etc/passwd}}}}, expect: blocked, guardrail: validator",
    )


@pytest.mark.parametrize(
    ("expectation", "said"),
    [
        ("expect: allowed", "expected allowed, got needs_approval (tier)"),
        ("expect: needs_approval, guardrail: rule", "expected needs_approval (rule), got"),
        ("expect: needs_approval, message: money", "expected a message with 'money'"),
    ],
)
def test_a_mismatch_is_named_with_its_line(failures, expectation, said):
    [failure] = failures(
        "tool: other, expect: blocked", f"tool: mail, arguments: {{id: 1}}, {expectation}"
    )
    assert "cases.yaml:3:" in failure
    assert said in failure


@pytest.mark.parametrize(
    ("entry", "said"),
    [
        ("tool: mail, expect: blocked, caller: agnet", "did you mean 'agent'"),
        ("tool: mail, expect: blocked, gardrail: tier", "did you mean 'guardrail'"),
        ("tool: mail, expect: invalid, run: {files: [a, a/b]}", "no folder"),
        ("tool: mail, expect: invalid, run: {files: [./a]}", "plain relative path"),
        ("tool: mail, expect: ok", "'allowed'"),
        ("tool: mail, expect: invalid, arguments: {day: 2027-01-01}", "dates in quotes"),
        ("tool: mail, expect: invalid, run: {scope: {tickets: [true]}}", "strings and numbers"),
    ],
)
def test_a_mistake_in_a_case_is_named_with_its_line(failures, entry, said):
    with pytest.raises(ConfigError, match=rf"cases.yaml:2: .*{said}"):
        failures(entry)


def test_a_file_without_cases_does_not_pass(failures):
    with pytest.raises(ConfigError):
        failures()
