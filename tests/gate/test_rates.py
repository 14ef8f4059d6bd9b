import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gatecell.config.quantities import Pace
from gatecell.errors import RateLimited
from gatecell.gate.rates import Rates


class Clocked:
    def __init__(self):
        self.now = 0
        self._rates = Rates(lambda: self.now)

    def wait_for(self, key, pace):
        """Zero if the call is counted."""
        try:
            self._rates.count(key, pace, "This")
        except RateLimited as limited:
            return limited.retry_after
        return 0


@settings(derandomize=True, database=None, deadline=None)
@given(st.lists(st.tuples(st.sampled_from("ab"), st.integers(0, 70)), max_size=60))
def test_a_call_passes_exactly_when_its_own_window_has_room(arrivals):
    rates, passed = Clocked(), {"a": [], "b": []}
    for key, pause in arrivals:
        rates.now += pause
        recent = [time for time in passed[key] if time > rates.now - 100]
        expected = recent[0] + 100 - rates.now if len(recent) == 3 else 0
        assert rates.wait_for(key, Pace(3, 100)) == expected
        if not expected:
            passed[key].append(rates.now)


def test_a_lowered_rate_counts_the_calls_already_made():
    rates = Clocked()
    for second in range(5):
        rates.now = second
        assert not rates.wait_for("a", Pace(5, 60))
    rates.now += rates.wait_for("a", Pace(2, 60))
    assert rates.now == 63
    assert not rates.wait_for("a", Pace(2, 60))


def test_the_message_gives_the_rate():
    rates = Rates()
    rates.count("a", Pace(1, 3600), "This tool's")
    with pytest.raises(RateLimited, match="This tool's rate limit of 1 per 1h"):
        rates.count("a", Pace(1, 3600), "This tool's")
