import pytest

from gatecell.config.base import Mistake
from gatecell.config.rules import Rule
from gatecell.gate.arguments import Schema
from gatecell.gate.refusal import Guardrail, Refusal
from gatecell.gate.rules import Rules
from gatecell.outcomes import Outcome

NUMBER, STRING = {"type": "number"}, {"type": "string"}
LINE = {"type": "object", "properties": {"price": NUMBER}}
SCHEMA = Schema(
    {
        "properties": {
            "amount": NUMBER,
            "count": {"type": "integer"},
            "to": STRING,
            "tip": {"anyOf": [NUMBER, {"type": "null"}]},
            "note": {"type": ["string", "null"], "default": None},
            "lines": {"type": "array", "items": LINE},
            "first": {"anyOf": [LINE, {"type": "null"}]},
            "tags": {"type": "object", "additionalProperties": STRING},
            "x-id": STRING,
            "extra": {},
        }
    }
)
RUN = {"id": "r1", "subject": "ann", "scope": {"ids": (41,)}, "steps": 3, "cost": 0}


def check(*rules, **arguments):
    rules = [Rule(when=rule, then="ask") if isinstance(rule, str) else rule for rule in rules]
    return Rules(rules, SCHEMA).check(arguments, {"name": "agent"}, RUN)


@pytest.mark.parametrize(
    ("when", "true", "false"),
    [
        ("args.amount > 100", {"amount": 100.5}, {"amount": 100}),
        ("args.amount > 100", {"amount": 10**30}, {"amount": -(10**30)}),
        ("args.amount == 2 && args.amount in [2, 3]", {"amount": 2.0}, {"amount": 3}),
        ("args.amount / 2.0 > 1", {"amount": 3}, {"amount": 2}),
        ("args.count > 1.5", {"count": 2}, {"count": 1}),
        ("args.count == 9007199254740993", {"count": 2**53 + 1}, {"count": 2**53}),
        ("has(args.to) && !args.to.lowerAscii().endsWith('@a')", {"to": "b"}, {}),
        ("args.tip != null && args.tip > 1", {"tip": 2}, {"tip": None}),
        ("args.first != null && args.first.price > 1", {"first": {"price": 2}}, {"first": None}),
        ("args.lines.exists(l, l.price * 2.0 > 9)", {"lines": [{"price": 5}]}, {"lines": []}),
        ("'env' in args.tags && args.tags.env == 'a'", {"tags": {"env": "a"}}, {"tags": {}}),
        ("'x-id' in args && args['x-id'].matches('^a')", {"x-id": "a"}, {}),
        ("!has(args.note)", {"note": None}, {"note": ""}),
        ("has(args.tip)", {"tip": None}, {}),
        ("args.to == 'has(args.note)'", {"to": "has(args.note)"}, {"to": ""}),
        ("size(args) > 1", {"to": "", "count": 1}, {"to": ""}),
        ("args.count in run.scope.ids", {"count": 41}, {"count": 42}),
        ("args.to == subject + run.id + caller.name", {"to": "annr1agent"}, {"to": ""}),
        ("run.cost + args.amount > run.steps", {"amount": 4}, {"amount": 3}),
    ],
)
def test_a_rule_asks_exactly_when_it_holds(when, true, false):
    assert check(when, **true) == f"A rule asks for approval where `{when}`."
    assert check(when, **false) is None


def test_a_refusing_rule_wins_over_an_asking_one():
    with pytest.raises(Refusal, match=r"^Too much\.$") as caught:
        check("true", Rule(when="args.amount > 9", then="refuse", message="Too much."), amount=10)
    assert (caught.value.outcome, caught.value.guardrail) == (Outcome.BLOCKED, Guardrail.RULE)


@pytest.mark.parametrize(
    ("when", "arguments", "cause"),
    [
        ("args.amount > 1", {}, "needs a value for args.amount"),
        ("1 / args.count > 1", {"count": 0}, "out of range"),
        ("args.count > 1", {"count": 10**30}, "out of range"),
        ("args.extra", {"extra": "hunter2"}, "another type"),
        ("args.tags[args.to] == ''", {"tags": {}, "to": "hunter2"}, "missing"),
        ("args.to != 'a'", {"to": "a\0hunter2"}, "NUL"),
        ("size(args.extra) > 1", {"extra": {"a\0": 1, "a\0b": 2}}, "NUL"),
        ("args.extra.all(a, args.extra.all(b, a == b))", {"extra": [1] * 999}, "too long"),
        ("args.extra.all(a, args.to.contains(a))", {"extra": [""] * 999, "to": "a" * 9999}, "long"),
    ],
)
def test_a_rule_that_cannot_be_decided_refuses_and_quotes_no_value(when, arguments, cause):
    with pytest.raises(Refusal, match=cause) as caught:
        check(when, **arguments)
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize(
    ("when", "problem"),
    [
        ("args.amout > 1", "no 'amout' here: use one of amount, count"),
        ("args.amount > 1 && has(args.amout)", "no 'amout'"),
        ("args['amout'] > 1", "no 'amout'"),
        ("args.lines.all(l, l.prize > 1)", "no 'prize'"),
        ("args.first.prize > 1", "no 'prize'"),
        ("run.stepz > 1", "no 'stepz'"),
        ("amount > 1", "the variables are"),
        ("args.to > 100", r"'>' does not apply to \(string, int\)"),
        ("args.amount == '100'", "does not apply"),
        ("args.tags.env == 1", "does not apply"),
        ("run.scope.ids == 41", "does not apply"),
        ("args.amount * 2 > 1", "write 2.0"),
        ("args.amount", "true or false"),
        ("args.amount >", "column"),
        ("args.amount > 1 and true", "&&"),
        ("len(args.to) > 1", "such as size"),
        ("args.to.matches('(')", "regular expression"),
    ],
)
def test_a_rule_that_cannot_work_is_a_mistake_at_load(when, problem):
    with pytest.raises(Mistake, match=problem) as caught:
        check("true", when)
    assert caught.value.place == (1, "when")
