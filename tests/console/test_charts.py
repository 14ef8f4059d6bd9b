from gatecell.console import charts

SERIES = {"a": "good", "b": "bad"}


def test_stacked_counts_fit_under_a_round_top():
    chart = charts.counts(SERIES, {0: {"a": 450, "b": 60}, 60: {}})
    assert chart.levels == ["600", "300", "0"]
    assert [column.heights for column in chart.columns] == [{"a": 75, "b": 10}, {}]


def test_one_slow_call_leaves_quick_ones_apart():
    chart = charts.durations(SERIES, {0: {"a": 0.001, "b": 0.01}, 60: {"b": 10}})
    assert chart.levels == ["10 s", "1 s", "100 ms", "10 ms", "1 ms"]
    assert [column.heights for column in chart.columns] == [{"a": 0, "b": 25}, {"b": 100}]
