import pytest

from gatecell.calls.live import require_label
from gatecell.integrations.tool_calls import ToolCall


def key(call_id, step=1, tool="readTheWholeCustomerRecord", arguments=None):
    return ToolCall.of(tool, arguments or {"a": 1, "b": 2}, "run", call_id, step).key


@pytest.mark.parametrize("call_id", ["call_0", "", "7", "functions.readTheWholeCustomerRecord:0"])
def test_an_id_that_may_come_again_is_told_apart_by_its_step(call_id):
    assert key(call_id) == key(call_id, arguments={"b": 2, "a": 1})
    assert key(call_id) != key(call_id, step=2)


@pytest.mark.parametrize(
    "call_id", ["call_Zk3qPw81LmXa0Ty5Ru7Bc2Nd", "5f0c2f6e-1b7d-4a39-9c55-0e8d2b7a61f4"]
)
def test_a_random_id_keeps_its_key_in_a_rebuilt_history(call_id):
    assert key(call_id) == key(call_id, step=2)
    assert key(call_id) != key(call_id, arguments={"a": 2})


@pytest.mark.parametrize("call_id", ["x" * 5000, "line\nbreak\0", "\ud800" * 300])
def test_the_server_takes_the_key_of_any_id(call_id):
    assert require_label("idempotency_key", key(call_id)) != key(call_id + "x")
