"""What explanations look like."""

from __future__ import annotations

import os
from collections.abc import Sequence
from math import exp
from typing import TYPE_CHECKING

import numpy as np

from lineagec.compiler.errors import Error
from lineagec.compiler.model.literals import Bools, Column, Floats
from lineagec.compiler.model.names import as_text
from lineagec.compiler.model.scaled import Scaled
from lineagec.frontends.analysis.plots import COLOURS, drawing, label
from lineagec.frontends.tables import ResultTable

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LEAST_LOG_OF_A_DOUBLE = -700
_TITLES = {"influence": "Influence on", "banzhaf": "Banzhaf values for", "shapley": "Shapley values for"}


class Explanation(ResultTable):
    """Rows of `fact, holds, probability`. `probability` and `log_probability` are those of all rows together."""

    def __init__(self, facts: Column, holds: Bools, chances: Floats, log_probability: float) -> None:
        super().__init__({"fact": facts, "holds": holds, "probability": chances})
        self.log_probability = log_probability

    @property
    def probability(self) -> float:
        return exp(self.log_probability)

    @property
    def present(self) -> list[str]:
        return list(self["fact"][self["holds"]].tolist())

    @property
    def absent(self) -> list[str]:
        return list(self["fact"][~self["holds"]].tolist())


def ranked_table(ranked: Sequence[Explanation]) -> ResultTable:
    """The rows of several explanations, each with its explanation's `rank` and `joint` probability."""
    sizes = np.array([len(each) for each in ranked], int)
    logs = np.repeat([each.log_probability for each in ranked], sizes)
    powers = np.where(logs < _LEAST_LOG_OF_A_DOUBLE, np.floor(logs / np.log(2)), 0)
    empty = Explanation(as_text([]), np.zeros(0, bool), np.zeros(0), 0)
    rows = {heading: np.concatenate([each[heading] for each in (empty, *ranked)]) for heading in empty.columns}
    joint = Scaled(np.exp(logs - powers * np.log(2)), powers)
    return ResultTable({"rank": np.repeat(np.arange(1, len(ranked) + 1), sizes), **rows, "joint": joint})


class Attribution(ResultTable):
    """Rows of `fact, value`, the largest in size first."""

    def __init__(self, facts: Column, values: Floats, measure: str, answer: str) -> None:
        order = np.argsort(-np.abs(values.astype(np.float32)), kind="stable")  # rounding must not break ties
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
