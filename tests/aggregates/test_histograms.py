from functools import cache
from itertools import combinations, pairwise, product

import numpy as np
import pandas
import pytest
from hypothesis import given, settings, strategies as st
from scipy.stats import wasserstein_distance

import lineagec as lc
from lineagec.frontends.analysis.histograms import histogram


def rectangle_error(cells, metric):
    """The least error of one height, by trying every height that could be the best under any metric."""
    cells = cells.ravel()
    heights = np.array([*cells, cells.mean(), np.sqrt(cells).mean() ** 2, (cells.min() + cells.max()) / 2])[:, None]
    if metric == "kl":  # the heights must keep the mass
        return sum(p * np.log2(p / cells.mean()) for p in cells if p)
    return {
        "squared": ((cells - heights) ** 2).sum(axis=1),
        "hellinger": ((np.sqrt(cells) - np.sqrt(heights)) ** 2).sum(axis=1) / 2,
        "variation": abs(cells - heights).sum(axis=1),
        "max": abs(cells - heights).max(axis=1),
    }[metric].min()


def runs(length):
    for count in range(length):
        for cuts in combinations(range(1, length), count):
            yield list(pairwise([0, *cuts, length]))


def exhaustive(cells, terms, metric):
    error = cache(lambda a, b, c, d: rectangle_error(cells[a:b, c:d], metric))

    def layouts(buckets, left):
        if not buckets:
            yield []
            return
        for pieces in runs(cells.shape[1]):
            if len(pieces) <= left:
                for rest in layouts(buckets[1:], left - len(pieces)):
                    yield [error(*buckets[0], *piece) for piece in pieces] + rest

    total = max if metric == "max" else sum
    return min(total(errors) for buckets in runs(len(cells)) for errors in layouts(buckets, terms))


@st.composite
def matrices(draw):
    rows, columns = draw(st.integers(1, 5)), draw(st.integers(1, 4))
    weights = st.lists(st.sampled_from([0, 0, 1, 2, 3, 7, 20]), min_size=columns + 1, max_size=columns + 1)
    cells = np.array([draw(weights) for _ in range(rows)], float)
    return (cells / np.maximum(1, cells.sum(axis=1, keepdims=True)))[:, :-1]


@pytest.mark.parametrize("metric", ["squared", "hellinger", "kl", "variation", "max"])
@settings(max_examples=settings().max_examples // 2)
@given(matrices(), st.integers(1, 7))
def test_no_histogram_is_better(metric, cells, terms):
    summary = histogram(cells, terms, metric)
    assert len(summary.heights) <= terms
    assert summary.error == pytest.approx(exhaustive(cells, terms, metric), abs=1e-12)
    assert summary.count().expectation()[0] == pytest.approx(cells.sum())


@settings(max_examples=settings().max_examples // 2)
@given(matrices(), st.integers(1, 7))
def test_no_histogram_that_keeps_the_mass_of_each_term_moves_less_earth(cells, terms):
    values = np.array([0, 1, 5, 6])[: cells.shape[1]]
    places = np.append(values, values[-1] + (np.diff(values).mean() if len(values) > 1 else 1))

    @cache
    def moved(a, b, pieces):
        summary = np.concatenate([[cells[a:b, c:d].mean()] * (d - c) for c, d in pieces])
        whole = lambda row: np.append(row, max(0, 1 - row.sum()))  # noqa: E731
        return sum(wasserstein_distance(places, places, whole(row), whole(summary)) for row in cells[a:b])

    @cache
    def least(a, left):
        options = product(range(a + 1, len(cells) + 1), map(tuple, runs(cells.shape[1])))
        errors = (moved(a, b, cut) + least(b, left - len(cut)) for b, cut in options if len(cut) <= left)
        return min(errors, default=np.inf if a < len(cells) else 0)

    assert histogram(cells, terms, "emd", values=values).error == pytest.approx(least(0, terms), abs=1e-12)


STEPS = np.array([[0.5, 0.5, 0, 0]] * 3 + [[0.1, 0.1, 0.4, 0.4]] * 2)


def test_steps_are_found_and_named():
    summary = histogram(STEPS, 4, items=[2001, 2002, 2003, 2004, 2005], values=[10, 20, 30, 40])
    assert list(summary.table()) == [
        (2001, 2003, 10, 20, 0.5),
        (2001, 2003, 30, 40, 0),
        (2004, 2005, 10, 20, 0.1),
        (2004, 2005, 30, 40, 0.4),
    ]
    assert "4 terms in 2 buckets" in repr(summary)


def test_queries_on_a_lossless_summary_equal_those_on_the_data():
    summary = histogram(STEPS, 4)
    chosen = summary.select(items=(2, None), values=(1, 2))
    np.testing.assert_allclose(chosen.matrix(), STEPS[2:, 1:3])
    np.testing.assert_allclose(chosen.count().probabilities, [1 / 8, 3 / 8, 3 / 8, 1 / 8])
    assert chosen.expected_sum() == pytest.approx(0.5 + 2 * 0.9)

    other = histogram(STEPS[::-1], 4, items=range(1, 6), values=range(1, 5))
    joined = summary.join(other)
    assert list(joined.items) == ["1", "2", "3", "4"]
    np.testing.assert_allclose(joined.matrix(), STEPS[1:, 1:] * STEPS[::-1][:-1, :-1])


@pytest.mark.parametrize("ranges", [{"items": (9, None)}, {"values": (9, None)}])
def test_an_empty_selection_counts_nothing(ranges):
    nothing = histogram(STEPS, 4).select(**ranges)
    assert list(nothing.count().table()) == [(0, 1.0)]
    assert nothing.expected_sum() == 0


def test_the_picture_has_a_rectangle_for_each_term(tmp_path):
    ax = histogram(STEPS, 4).plot(tmp_path / "summary.png")
    assert len(ax.collections[0].get_paths()) == 4
    assert (tmp_path / "summary.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ((STEPS, 0), {}, "from 1 up"),
        ((STEPS, 2, "cosine"), {}, "hellinger"),
        ((STEPS * 2, 2), {}, "row 0 sum to 2"),
        (([[0.5, np.nan]], 2), {}, "row 0, column 1"),
        (([0.5, 0.5], 2), {}, "shape"),
        ((STEPS, 2), {"values": [4, 3, 2, 1]}, "rising"),
        ((np.full((3000, 20), 0.05), 50), {"timeout": 0}, "time ran out"),
    ],
)
def test_refusals(arguments, options, message):
    with pytest.raises(lc.Error, match=message):
        histogram(*arguments, **options)


def test_medians_among_many_cells_with_ties():
    cells = np.random.default_rng(0).integers(0, 9, (60, 4)) / 32
    cuts = [(a, b) for a, b in product(range(1, 60), range(1, 4))]
    parts = [[cells[:a, :b], cells[:a, b:], cells[a:]] for a, b in cuts]
    parts += [[cells[:a], cells[a:, :b], cells[a:, b:]] for a, b in cuts]
    parts += [np.split(cells, cut, axis) for axis in (0, 1) for cut in combinations(range(1, cells.shape[axis]), 2)]
    least = min(sum(abs(part - np.median(part)).sum() for part in each) for each in parts)
    assert histogram(cells, 3, "variation").error == pytest.approx(least)


def test_a_frame_keeps_its_labels():
    summary = histogram(pandas.DataFrame([[1, 0], [1, 0]], index=[10, 20], columns=[3, 7]), 2)
    assert list(summary.table()) == [(10, 20, 3, 3, 1), (10, 20, 7, 7, 0)]
