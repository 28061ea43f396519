"""The strategy of greatest expected utility, by branch and bound on one circuit.

A decision is a tuple whose probability is set to 0 or 1, so a batch of strategies is one batch for the evaluator. The
search settles one choice at a time for all partial strategies together, and drops them in two ways:

- Of those that agree on every decision that can still matter, only the best is kept. This is variable elimination, and
  makes chains and independent parts cheap.
- A strategy is dropped if it cannot beat one that a narrow first search has found. Its bound sets the open decisions
  all to 1, or all to 0, whichever favours each utility; a utility with no such order gets its best conceivable value.
"""

from __future__ import annotations

import numpy as np

from lineagec.compiler.compile.pipeline import compile_lineage
from lineagec.compiler.errors import ImpossibleError
from lineagec.compiler.limits import current
from lineagec.compiler.model.builder import copied
from lineagec.compiler.model.lineage import Lineage
from lineagec.compiler.model.literals import Bools, Floats, Ints, as_ints, tuple_literals
from lineagec.compiler.model.names import Names
from lineagec.compiler.progress import report
from lineagec.frontends.tables import ResultTable
from lineagec.kernels.analyse.polarity import literals_reached

# The first search keeps this many strategies. A wider one finds a better strategy to prune with, and takes longer.
_BEAM = 16
_CELLS_PER_BATCH = 1 << 22  # Strategies are evaluated in batches of this many probabilities (32 MB).
_ROUNDING = 1e-13  # Strategies that differ by less than this share of all the amounts count as equally good.


class Strategy(ResultTable):
    """A row for each decision that matters, with whether it is `taken`."""

    def __init__(self, decisions: Names, taken: Bools, expected_utility: float) -> None:
        utility = np.full(len(taken), expected_utility)
        super().__init__({"decision": decisions.text, "taken": taken, "expected_utility": utility})
        self.expected_utility = expected_utility

    def to_dict(self) -> dict[str, bool]:
        return dict(zip(self["decision"].tolist(), self["taken"].tolist(), strict=True))


def best_strategy(lineage: Lineage, amounts: Floats, choices: Ints) -> Strategy:
    """Maximise the sum of the amounts of the answers that hold, in expectation and given the conditions.

    The first tuples are the decisions, and `choices` numbers the choice that each belongs to. Of a choice with several,
    exactly one is taken. A strategy under which the conditions cannot hold is not allowed.
    """
    search = _Search(lineage, amounts, choices)
    taken, utility = search.run(_BEAM, -np.inf)
    if search.was_cut:
        better, more = search.run(None, utility + _ROUNDING * float(np.abs(amounts).sum()))
        taken, utility = (better, more) if more > utility else (taken, utility)
    if utility == -np.inf:
        raise ImpossibleError("no strategy meets the evidence and constraints")
    return Strategy(lineage.variables.take(np.arange(len(choices))), taken, utility)


class _Search:
    """The circuit's answers are the *terms* of the objective: the utilities, and then the conditions on decisions.

    A condition is worth 0 where it can hold, and otherwise minus infinity. The last one joins those that also depend
    on chance. It is part of each utility's answer, and divides it.
    """

    def __init__(self, lineage: Lineage, amounts: Floats, choices: Ints) -> None:
        self.amounts, self.choices, self.was_cut = amounts, choices, False
        self.names, count = list(lineage.variables.take(np.arange(len(choices)))), len(choices)
        uses = np.zeros((len(lineage.conditions), 2), bool)
        for position, condition in enumerate(lineage.conditions):
            signs = _signs(lineage, condition)
            uses[position] = signs[:, :count].any(), signs[:, count:].any()
        decided, random = uses.T
        builder, utilities, conditions = copied(lineage, lineage.roots)
        divisor = builder.all_of([conditions[decided & random]])
        utilities = builder.all_of(np.column_stack([utilities, np.repeat(divisor, len(amounts))]))
        roots = np.concatenate([utilities, conditions[decided & ~random], divisor])
        terms = builder.finish(Names({"term": np.arange(len(roots))}), roots, conditions[~decided])
        self.circuit = compile_lineage(terms)
        # For each term and decision, whether taking the decision may raise the term, and whether it may lower it.
        self.raises, self.lowers = np.stack([_signs(terms, root)[:, :count] for root in terms.roots], axis=1)
        losses, divides = np.flatnonzero(amounts < 0), self.raises[-1] | self.lowers[-1]
        self.raises[losses], self.lowers[losses] = self.lowers[losses], self.raises[losses]
        self.raises[: len(amounts)] |= divides
        self.lowers[: len(amounts)] |= divides

    def run(self, width: int | None, floor: float) -> tuple[Bools, float]:
        """The best strategy above the floor and its utility, or minus infinity. At most `width` are kept at a time."""
        rows, is_open, order = np.zeros((1, len(self.choices)), bool), np.ones(len(self.choices), bool), self._order()
        bounds, depends = self._bounds(rows, is_open), self.raises | self.lowers
        for done, choice in enumerate(order):
            report("deciding", done, len(order))
            members = np.flatnonzero(self.choices == choice)
            options = np.eye(len(members), dtype=bool) if len(members) > 1 else np.array([[False], [True]])
            current().reserve(len(options) * len(rows) * (3 * len(self.choices) + 40))
            rows, is_open[members] = np.repeat(rows, len(options), axis=0), False
            rows[:, members] = np.tile(options, (len(rows) // len(options), 1))
            bounds = self._bounds(rows, is_open)
            best_first = np.argsort(-bounds, kind="stable")[: np.count_nonzero(bounds > floor)]
            matters = depends[depends[:, is_open].any(axis=1)].any(axis=0)
            keys = np.packbits(rows[best_first] & matters, axis=1)
            kept = best_first[np.sort(np.unique(keys.view(f"V{keys.shape[1]}"), return_index=True)[1])]
            self.was_cut |= width is not None and len(kept) > width
            rows, bounds = rows[kept[:width]], bounds[kept[:width]]
            if not len(rows):
                return is_open, -np.inf
        return rows[0], float(bounds[0])

    def _order(self) -> list[int]:
        """Put choices that share terms near each other, so that few decisions matter at any one time."""
        from scipy.sparse import csr_array
        from scipy.sparse.csgraph import reverse_cuthill_mckee

        if not len(self.choices):
            return []
        terms, decisions = np.nonzero(self.raises | self.lowers)
        uses = csr_array(
            (np.ones(len(terms)), (terms, self.choices[decisions])), (len(self.raises), self.choices.max() + 1)
        )
        return list(reverse_cuthill_mckee((uses.T @ uses).tocsr(), symmetric_mode=True))

    def _bounds(self, rows: Bools, is_open: Bools) -> Floats:
        """For each strategy, an upper bound on the utility of its completions. It is exact if nothing is open."""
        raises, lowers = self.raises[:, is_open].any(axis=1), self.lowers[:, is_open].any(axis=1)
        conceivable = np.append(self.amounts.clip(min=0), np.zeros(len(raises) - len(self.amounts)))
        bounds = np.full(len(rows), conceivable[raises & lowers].sum())
        step = max(16, _CELLS_PER_BATCH // max(len(self.circuit.tuples), len(raises)))
        for corner, terms in (True, ~lowers), (False, lowers & ~raises):
            for start in range(0, len(rows) if terms.any() else 0, step):
                current().check()
                values = self._values(np.where(is_open, corner, rows[start : start + step]))
                bounds[start : start + step] += values[:, terms].sum(axis=1)
        return bounds

    def _values(self, strategies: Bools) -> Floats:
        """The value of each term under each of these complete strategies."""
        decided = dict(zip(self.names, strategies.T.astype(float), strict=True))
        logs = np.atleast_2d(self.circuit.evaluate(decided or None).log_probability)
        divisor = np.where(logs[:, -1:] > -np.inf, logs[:, -1:], 0)
        utilities = np.exp(logs[:, : len(self.amounts)] - divisor) * self.amounts
        return np.hstack([utilities, np.where(logs[:, len(self.amounts) :] > -np.inf, 0, -np.inf)])


def _signs(lineage: Lineage, root: int) -> Bools:
    """Two rows that say for each tuple whether the formula has it plainly, and whether it has it negated."""
    reached, literals = literals_reached(lineage.graph, as_ints([root])), tuple_literals(np.arange(len(lineage.tuples)))
    return np.stack([reached[literals], reached[literals ^ 1]])
