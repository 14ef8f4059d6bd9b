import pytest

from gatecell.units import (
    DAY,
    GIB,
    MIB,
    format_duration,
    format_size,
    parse_duration,
    parse_rate,
    parse_size,
)


@pytest.mark.parametrize(
    "text", ["512MiB", "512m", "512M", "512 MB", "512Mi", " 512 mib ", "0.5GiB", ".5g", 536870912]
)
def test_the_spellings_of_a_size_agree(text):
    assert parse_size(text) == 512 * MIB


@pytest.mark.parametrize(
    "text", [5400, 5400.0, "5400", "5400s", "90m", "90 minutes", "1.5h", "1h30m", "1H 30 min"]
)
def test_the_spellings_of_a_duration_agree(text):
    assert parse_duration(text) == 5400


@pytest.mark.parametrize(
    ("text", "rate"),
    [
        ("600/min", (600, 60)),
        ("600 / Minute", (600, 60)),
        ("10 per 5s", (10, 5)),
        ("1/day", (1, DAY)),
        ("2/500ms", (2, 0.5)),
    ],
)
def test_a_rate_is_a_count_and_a_period(text, rate):
    assert parse_rate(text) == rate


@pytest.mark.parametrize("text", ["", "big", "-1m", "1,5GB", "1 000", "5 bits", "1g1m", True, None])
def test_a_doubtful_size_is_refused_with_an_example(text):
    with pytest.raises(ValueError, match="512MiB"):
        parse_size(text)


@pytest.mark.parametrize(
    "text", ["", "-5s", -5, "1,5h", "1:30", "1h30", "2 months", True, float("inf"), float("nan")]
)
def test_a_doubtful_duration_is_refused_with_an_example(text):
    with pytest.raises(ValueError, match="30s"):
        parse_duration(text)


def test_a_capital_m_is_not_taken_for_minutes_since_it_may_mean_months():
    with pytest.raises(ValueError, match="6M"):
        parse_duration("6M")


@pytest.mark.parametrize("text", [600, "0/min", "1.5/s", "5/0s", "1,000/min", "5/", "5/month"])
def test_a_doubtful_rate_is_refused(text):
    with pytest.raises(ValueError, match="write it like"):
        parse_rate(text)


def test_what_a_message_shows_can_be_pasted_into_the_config():
    for size in (100, 1536, 512 * MIB, 2 * GIB):
        assert parse_size(format_size(size)) == size
    for seconds in (0.25, 30, 60, 90, 5400, 30 * DAY):
        assert parse_duration(format_duration(seconds)) == seconds
