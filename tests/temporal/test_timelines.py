import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

import lineagec as lc

ROWS = st.tuples(st.sampled_from("ab"), st.sampled_from([10, 20]), st.integers(0, 4), st.integers(1, 4))


@settings(max_examples=settings().max_examples // 5)
@given(st.lists(ROWS, min_size=1, max_size=6))
def test_a_timeline_equals_the_sum_at_each_instant(rows):
    db = lc.Database()
    for who, (firm, pay, start, length) in enumerate(rows):
        db.add_rules(f"0.{who + 2}::job({who}, {firm}, {pay})@[{start or 'tmin'}, {start + length}).")
    answers = db.query("job(_, Firm, Pay)")
    expected, spread = answers.expected_sum("Pay", by="Firm"), answers.aggregate("sum", "Pay", by="Firm")
    assert spread.expectation() == pytest.approx(expected["expected_sum"])
    for instant in range(9):
        truth = {}
        for who, (firm, pay, start, length) in enumerate(rows):
            if start <= instant < start + length:
                truth[firm] = truth.get(firm, 0) + pay * (who + 2) / 10
        assert {firm: total for firm, start, end, total in expected if (start or 0) <= instant < end} == pytest.approx(
            truth
        )


def test_equal_rows_of_a_table_both_count_while_they_hold():
    db = lc.Database()
    db.add_table("job", {"pay": [10, 10], "valid_from": [0, 0], "valid_to": [1, 2], "p": [0.5, 0.25]})
    assert list(db.query("job(Pay)").expected_sum("Pay")) == [(0, 1, 7.5), (1, 2, 2.5)]


def test_dates_with_an_open_end_and_lines_that_coincide():
    db = lc.Database()
    db.add_rules("0.5::job(ann)@[2020-01-01, tmax). 0.5::job(bo)@[2020-01-01, 2021-06-01).")
    answers = db.query("job(Who)")
    headcount = answers.expected_sum()
    assert headcount["expected_count"].tolist() == [1, 0.5] and np.isnat(headcount["valid_to"][1])
    assert max(headcount.plot().lines[0].get_ydata()) == 1
    below, above = answers.plot().lines
    assert below.get_linewidth() > above.get_linewidth() + 1


def test_distributions_over_time_are_drawn_along_the_time_axis():
    db = lc.Database()
    db.add_rules("0.9::job(ann, 40)@[2000, 2010). 0.8::job(bo, 30)@[2005, tmax).")
    jobs = db.query("job(Who, Pay)")
    axes = jobs.aggregate("sum", "Pay").plot()
    (median,), (band,) = axes.lines, axes.collections
    assert median.get_xdata()[1:-1].tolist() == [2000, 2005, 2010]
    assert median.get_ydata().tolist() == [0, 40, 70, 30, 30]
    assert set(band.get_paths()[0].vertices[:, 1]) == {0, 30, 40, 70}
    assert [line.get_label() for line in jobs.aggregate("avg", "Pay", by="Who").plot().lines] == ["ann", "bo"]
    assert jobs.aggregate("sum", [1, 2], by=["valid_from", "valid_to"]).plot().get_ylabel() == "probability"


def test_the_days_of_a_histogram_are_dates():
    days = np.array(["2024-01-01", "2024-01-02"], "datetime64[ns]")
    summary = lc.histogram([[1, 0], [0, 1]], terms=4, metric="emd", items=days)
    assert summary.table()["first_item"].dtype == "datetime64[D]"
    assert summary.select(items=("2024-01-01T12:00", None)).count().expectation() == pytest.approx([1])
