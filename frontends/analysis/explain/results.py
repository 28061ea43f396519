"""The tables that explanations come in."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from lineagec.compiler.errors import Error
from lineagec.compiler.model.literals import Bools, Column, Floats
from lineagec.compiler.model.names import Names, as_text
from lineagec.compiler.model.scaled import Scaled
from lineagec.frontends.analysis.plots import COLOURS, drawing, label
from lineagec.frontends.tables import ResultTable

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LARGEST_LOG_OF_A_DOUBLE = 700  # The exponential overflows a little above this.
_TITLES = {
    "influence": "Influence on",
    "banzhaf": "Banzhaf values for",
    "shapley": "Shapley values for",
    "information": "Bits of information on",
}


class Explanation(ResultTable):
    """Rows of `fact, holds, probability`. `probability` and `log_probability` are those of all rows together."""

    def __init__(self, facts: Column, holds: Bools, chances: Floats, log_probability: float) -> None:
        super().__init__({"fact": facts, "holds": holds, "probability": chances})
        self.log_probability = log_probability

    @property
    def probability(self) -> float:
        with np.errstate(over="ignore"):  # The weight of an assignment of a Markov network may pass any double.
            return float(np.exp(self.log_probability))

    @property
    def present(self) -> list[str]:
        return list(self["fact"][self["holds"]].tolist())

    @property
    def absent(self) -> list[str]:
        return list(self["fact"][~self["holds"]].tolist())


class Assignment(Explanation):
    """Rows of `variable, state` for a network. `probability` is the product of the entries that they select."""

    def __init__(self, columns: Mapping[str, Column], log_probability: float) -> None:
        ResultTable.__init__(self, columns)
        self.log_probability = log_probability

    @property
    def present(self) -> list[str]:
        return list(Names(self.plain()))

    @property
    def absent(self) -> list[str]:
        return []

    def to_dict(self) -> dict[Any, Any]:
        return dict(iter(self))


def ranked_table(ranked: Sequence[Explanation]) -> ResultTable:
    """The rows of several explanations, each with its explanation's `rank` and `joint` probability."""
    offsets, logs = np.cumsum([0, *map(len, ranked)]), np.array([each.log_probability for each in ranked])
    parts = ranked or [Explanation(as_text([]), np.zeros(0, bool), np.zeros(0), 0)]
    columns = {heading: np.concatenate([each[heading] for each in parts]) for heading in parts[0].columns}
    if isinstance(parts[0], Assignment):
        return _with_ranks(np.diff(offsets), columns, logs)
    table = ranked_facts(offsets, columns["fact"], columns["holds"], columns["probability"], logs)
    return table.about(parts[0].tuples or Names.of("id", []))


def ranked_facts(offsets: Column, facts: Column, holds: Bools, chances: Floats, logs: Floats) -> ResultTable:
    """`ranked_table` from runs of rows. An explanation that needs no fact gets the row `true`, so that it is seen."""
    sizes = np.diff(offsets)
    if len(empty := offsets[:-1][sizes == 0]):
        facts, holds, chances = (
            np.insert(facts, empty, "true"),
            np.insert(holds, empty, 1),
            np.insert(chances, empty, 1),
        )
    return _with_ranks(sizes.clip(min=1), {"fact": facts, "holds": holds, "probability": chances}, logs)


def _with_ranks(sizes: Column, columns: Mapping[str, Column], logs: Floats) -> ResultTable:
    powers = np.where(np.abs(logs) > _LARGEST_LOG_OF_A_DOUBLE, np.floor(logs / np.log(2)), 0)
    joint = Scaled(np.exp(logs - powers * np.log(2)).repeat(sizes), powers.repeat(sizes))
    return ResultTable({"rank": np.arange(1, len(sizes) + 1).repeat(sizes), **columns, "joint": joint})


class Attribution(ResultTable):
    """Rows of `fact, value`, the largest in size first."""

    def __init__(self, facts: Column, values: Floats, measure: str, answer: str) -> None:
        order = np.argsort(-np.abs(values.astype(np.float32)), kind="stable")  # Rounding must not break ties.
        super().__init__({"fact": facts[order], "value": values[order] + 0.0})
        self.measure, self.answer = measure, answer

    def to_dict(self) -> dict[str, float]:
        return dict(zip(self["fact"].tolist(), self["value"].tolist(), strict=True))

    def plot(self, path: str | os.PathLike[str] | None = None, *, top: int = 20, ax: Axes | None = None) -> Axes:
        """A bar for each of the `top` facts, saved to `path` if there is one."""
        if top < 1:
            raise Error(f"top must be at least 1, not {top}")
        facts, values = self["fact"][:top].tolist(), self["value"][:top]
        with drawing(path, ax, (6.4, 1.1 + 0.26 * max(len(values), 2))) as axes:
            bars = axes.barh(range(len(values)), values, 0.7, color=[COLOURS[int(value < 0)] for value in values])
            axes.bar_label(bars, fmt="%.3g", padding=3, fontsize=8)
            axes.set_yticks(range(len(values)), [label(fact) for fact in facts])
            axes.set_ylim(max(len(values), 1) - 0.4, -0.6)
            axes.margins(x=0.15)
            axes.axvline(0, color="black", linewidth=0.8)
            axes.grid(False, axis="y")
            axes.set_title(f"{_TITLES[self.measure]} {label(self.answer)}")
            if len(self) > top:
                axes.set_xlabel(f"the {top} largest of {len(self):,} facts")
        return axes
