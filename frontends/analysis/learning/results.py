"""What learning found."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from lineagec.compiler.caching import cached_property
from lineagec.compiler.model.literals import Bools, Floats
from lineagec.compiler.model.names import Names
from lineagec.compiler.options import phrase
from lineagec.frontends.analysis.plots import drawing
from lineagec.frontends.tables import ResultTable

if TYPE_CHECKING:
    import pandas
    from matplotlib.axes import Axes

SATISFIED_WITHIN = 0.01  # A label counts as met if its answer is this near. It affects only the report.


@dataclass(frozen=True, eq=False, repr=False)
class Learned:
    """`values` has the probability of each of `parameters`, and `learned[name]` is one of them.

    `p` has that of every tuple, ready for `circuit.probability`. `history` is the loss at the start and after each
    iteration. `dropped` and `made_certain` count the rows that cleaning changed.
    """

    parameters: Names
    values: Floats
    p: Floats
    history: Floats
    converged: bool
    method: str
    objective: str
    touched: Bools
    _labels: Callable[[], ResultTable]
    dropped: int = 0
    made_certain: int = 0

    @property
    def loss(self) -> float:
        return float(self.history[-1])

    @property
    def untouched(self) -> Names:
        """The parameters that no label could move, which keep their start values."""
        return self.parameters.take(np.flatnonzero(~self.touched))

    @cached_property
    def labels(self) -> ResultTable:
        """Each label beside its answer's probability now; or each distinct example with its log-likelihood."""
        return self._labels()

    @property
    def unsatisfied(self) -> ResultTable:
        """The labels that are missed by more than 0.01, the worst first; or the examples that are impossible."""
        if self.objective == "likelihood":
            return self.labels.take(np.isinf(self.labels["log_likelihood"]))
        errors = np.abs(self.labels["probability"] - self.labels["label"])
        missed = np.flatnonzero(errors > SATISFIED_WITHIN)
        return self.labels.take(missed[np.argsort(-errors[missed], kind="stable")])

    @property
    def log_likelihood(self) -> float:
        """The log-likelihood of the examples, without the impossible ones."""
        logs = self.labels["log_likelihood"]
        return float(self.labels["count"] @ np.where(np.isinf(logs), 0, logs))

    @property
    def table(self) -> ResultTable:
        table = ResultTable({**self.parameters.columns, "probability": self.values})
        return table.about(self.parameters, list(table.columns)[-2])

    def rows(self, source: str | None = None) -> ResultTable:
        """The learned probabilities beside the source of each row and its own columns."""
        return self.table.rows(source)

    def df(self) -> pandas.DataFrame:
        return self.table.df()

    def to_dict(self) -> dict[str, float]:
        return dict(zip(self.parameters, self.values.tolist(), strict=True))

    def plot(self, path: str | os.PathLike[str] | None = None, ax: Axes | None = None) -> Axes:
        """Draw the loss against the iterations."""
        with drawing(path, ax) as axes:
            axes.plot(self.history, marker="." if len(self.history) < 60 else "", label=self.method)
            axes.set(xlabel="iteration", ylabel=f"loss ({self.objective})")
            axes.locator_params(axis="x", integer=True)
            if self.history[0] > 10 * self.loss and self.history[0] > 0:
                axes.set_yscale("log", nonpositive="mask")
        return axes

    def summary(self) -> str:
        ending = "converged" if self.converged else "stopped without converging"
        work = (
            f"{self.method} {ending} at iteration {len(self.history) - 1:,}" if self.method else "nothing was learned"
        )
        lines = [f"{work}; the loss is {self.loss:.3g}"]
        if self.objective != "prediction" and (missed := len(self.unsatisfied)):
            what = "examples are impossible, and left out" if self.objective == "likelihood" else "labels are not met"
            lines.append(f"{missed:,} of {len(self.labels):,} {what}")
            if self.objective == "likelihood":
                flag = phrase(python="normalize=False", command_line="--no-normalize")
                lines.append(f"if they show none of the t(...) alternatives of a clause, allow that with {flag}")
            elif never := int((self.unsatisfied["probability"] == 0).sum()):
                lines.append(f"the answer cannot hold at all for {never:,} of them; check how it is spelt")
        if len(self.untouched):
            lines.append(f"no label touches {self.untouched!r}")
        if self.dropped or self.made_certain:
            lines.append(f"cleaning dropped {self.dropped:,} rows and made {self.made_certain:,} certain")
        return "\n".join(lines)

    def __getitem__(self, name: object) -> float:
        return float(self.values[self.parameters.positions([name], "parameter")[0]])

    def __repr__(self) -> str:
        return f"{self.table!r}\n{self.summary()}"

    def _repr_html_(self) -> str:
        from html import escape

        return f"{self.table._repr_html_()}<pre>{escape(self.summary())}</pre>"
