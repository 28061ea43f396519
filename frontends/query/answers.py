"""The answers to a query: a table, with the lineage and the circuit behind it."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Self, Unpack

import numpy as np
from numpy.typing import ArrayLike

from lineagec.compiler.compile.pipeline import compile_lineage
from lineagec.compiler.errors import Error
from lineagec.compiler.evaluate.circuit import Circuit
from lineagec.compiler.limits import LimitOptions, limited
from lineagec.compiler.model.lineage import Lineage
from lineagec.compiler.model.literals import Floats
from lineagec.compiler.model.names import Columns, Names
from lineagec.compiler.model.scaled import Scaled
from lineagec.compiler.options import check_options
from lineagec.frontends.analysis import Series, Timeline, plot_timeline
from lineagec.frontends.ground import VALID
from lineagec.frontends.tables import ResultTable

from .reports import gradient_table, posterior_table

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from lineagec.frontends.analysis.aggregates import Distributions
    from lineagec.frontends.analysis.bounds import Bounds
    from lineagec.frontends.ground import Grounding

    from .summands import Summands


class Reading(NamedTuple):
    """How many `rows` went into bounds or lineage, of the `total` in the uncertain tables that a goal depends on."""

    rows: int
    total: int

    def __str__(self) -> str:
        return f"read {self.rows:,} of {self.total:,} uncertain rows ({self.rows / max(self.total, 1):.2%})"


class Origin(NamedTuple):
    """The goal that was asked, if there was one; the time it was asked for, as in @1980; whether rows were left out.

    If the answers were taken from a larger table of pieces of time, `whole` has the fact of each of its pieces.
    """

    goal: str | None = None
    time: str = ""
    selective: bool = False
    whole: Names | None = None


class Answers(ResultTable):
    """One row an answer: its key columns, then `probability`, or `lower` and `upper` where bounds were asked for.

    Row i is answer i of `lineage` and of `circuit`. Answers that were found by pruning have a `reading`.
    """

    reading: Reading | None = None
    summands: Summands | None = None

    def __init__(
        self, keys: Columns, values: Mapping[str, Scaled], lineage: Lineage, circuit: Circuit | None = None
    ) -> None:
        super().__init__({**keys, **values})
        self.lineage, self._circuit = lineage, circuit
        self.origin = Origin()

    @classmethod
    def chosen(cls, grounding: Grounding, bounds: Bounds, circuit: Circuit | None = None) -> Answers:
        """Some of the answers, with their bounds or values. `circuit` is that of all, if there is one."""
        at = bounds.positions
        keys = {heading: cells[at] for heading, cells in grounding.columns.items()}
        if circuit is not None:
            circuit = circuit.take(at).revised(answers=bounds.answers)
        return cls(keys, bounds.values(), grounding.lineage.take(at), circuit)

    @property
    def circuit(self) -> Circuit:
        """Answers that were chosen or bounded without a circuit are compiled when it is first read."""
        if self._circuit is None:
            self._circuit = compile_lineage(self.lineage)
        return self._circuit

    @property
    def is_compiled(self) -> bool:
        return self._circuit is not None

    @property
    def probability(self) -> Floats:
        if "probability" not in self.columns:
            raise Error("these answers have bounds in place of probabilities; use `lower` and `upper`")
        return self["probability"]

    @property
    def lower(self) -> Floats:
        """An exact probability is its own bound."""
        return self["lower" if "lower" in self.columns else "probability"]

    @property
    def upper(self) -> Floats:
        return self["upper" if "upper" in self.columns else "probability"]

    def take(self, rows: ArrayLike | slice) -> Self:
        """Some of the answers, or all in another order, with their lineage and their circuit."""
        taken, positions = super().take(rows), ResultTable({"at": np.arange(len(self))}).take(rows)["at"]
        taken.lineage = self.lineage.take(positions)
        taken._circuit = None if self._circuit is None else self._circuit.take(positions)
        taken.origin = self._origin_of_part()
        return taken

    def _origin_of_part(self) -> Origin:
        is_whole = VALID[0] in self.columns and self.origin.whole is None
        return self.origin._replace(whole=self._facts()) if is_whole else self.origin

    def _facts(self) -> Names:
        """The key columns, without the times."""
        keys = {k: v for k, v in self.columns.items() if k not in VALID and not isinstance(v, Scaled)}
        return Names(keys, len(self))

    @property
    def lacks_pieces(self) -> bool:
        """Whether a fact that is among the answers may have further pieces of time that are not."""
        if self.origin.selective or self.origin.whole is None:
            return self.origin.selective
        pieces = np.count_nonzero(self._facts().find(self.origin.whole) >= 0)
        return bool(pieces > len(np.unique(self.lineage.answers.text)))

    def gradients(self, **limits: Unpack[LimitOptions]) -> ResultTable:
        """Each answer's derivative by each tuple that it depends on. `.rows()` has the tuples as their own rows."""
        with limited("finding the gradients", **limits):
            return gradient_table(self.circuit.evaluate())

    def posteriors(self, **limits: Unpack[LimitOptions]) -> ResultTable:
        """The probability, given the conditions, of each tuple that they or the answers depend on."""
        with limited("finding the posteriors", **limits):
            return posterior_table(self.circuit.evaluate())

    def likeliest(self, **limits: Unpack[LimitOptions]) -> Self:
        """The answers that hold in the likeliest world that meets the conditions, each with its own probability."""
        from lineagec.frontends.analysis.explain import holding, likeliest_world

        with limited("finding the likeliest world", **limits):
            return self.take(holding(self.lineage, self.lineage.roots, likeliest_world(self.lineage)))

    def to_dict(self) -> dict[str, float]:
        """The probability of each answer, by its name."""
        return dict(zip(self.lineage.answers, self.probability.tolist(), strict=True))

    def formula(self, answer: object, limit: int = 2000) -> str:
        """The lineage of an answer, given its name, as text of up to about `limit` characters."""
        from lineagec.frontends.inputs.dumps import formula_of

        return formula_of(self.lineage, answer, limit)

    def write_lineage(
        self, dump: str | os.PathLike[str], probs: str | os.PathLike[str], **limits: Unpack[LimitOptions]
    ) -> None:
        """Write the lineage, with its conditions, as a dump of formulas and a table of probabilities."""
        from lineagec.frontends.inputs.dumps import write

        write(self.lineage, dump, probs, **limits)

    def plot(
        self,
        path: str | os.PathLike[str] | None = None,
        *,
        only: Iterable[object] | str | None = None,
        ax: Axes | None = None,
    ) -> Axes:
        """Plot probability over time, for the facts named in `only` or else the likeliest. Save it to `path`."""
        series = Series(self._facts(), self.lower, self.upper, self.origin.goal or "answer", self.lacks_pieces)
        return plot_timeline(self._portable(), series, path, only, ax)

    def __getstate__(self) -> dict[str, Any]:
        """A copy in another process has no database to ask."""
        return {name: value for name, value in vars(self).items() if name != "summands"}

    def aggregate(
        self,
        function: str = "count",
        of: str | ArrayLike | None = None,
        *,
        by: str | Sequence[str] = (),
        **options: Any,
    ) -> Distributions:
        """The distribution of an aggregate of the answers that hold, for each group, as in `lineagec.aggregate`."""
        from lineagec.frontends.analysis.aggregates import aggregate

        check_options(options, aggregate, "aggregate")
        return aggregate(self, function, of, by=by, **options)

    def expected_sum(
        self, of: str | ArrayLike | None = None, *, by: str | Sequence[str] = (), **options: Any
    ) -> ResultTable:
        """The expected sum of a column, or number of answers, by group. Over time it is a timeline, with `plot`."""
        from lineagec.frontends.analysis.aggregates import expected_sum

        check_options(options, expected_sum, "expected_sum")
        table = expected_sum(self, of, by=by, **options)
        return Timeline(table.columns) if table.columns.keys() >= set(VALID) else table
