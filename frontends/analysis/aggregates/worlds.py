"""Samples whole possible worlds, with the aggregates and the comparisons of them that hold in each."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import count
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from lineagec.compiler.compile.pipeline import compile_lineage
from lineagec.compiler.errors import Error
from lineagec.compiler.evaluate.weights import weights_of
from lineagec.compiler.limits import current, parallel_map
from lineagec.compiler.model.lineage import Lineage
from lineagec.compiler.model.literals import Floats, Ints, as_ints
from lineagec.compiler.model.steps import Steps, Totals
from lineagec.kernels.base.overlap import conjuncts
from lineagec.kernels.bounds import world_words

from .parts import components

Words = NDArray[np.uint64]
Seen = TypeVar("Seen")

WORLDS_A_WORD = 64
_WORDS_A_TASK = 8  # More would share the work among threads worse, and fewer would pay for starting tasks.
_RAREST_CONDITIONS, _DRAWS_TO_JUDGE = 1e-3, 1 << 17  # Below this rate, the usual accuracy needs 10^8 worlds.


class Worlds:
    """Worlds in which the conditions hold. They depend on the seed alone, whatever the number of threads."""

    def __init__(self, lineage: Lineage, steps: Steps, seed: int) -> None:
        self._lineage, self._steps, self._seed = lineage, steps, seed
        present, _, none = weights_of(lineage.tuples, None)[0]
        self._chances = present[0], *lineage.tuples.members, np.empty(0) if none is None else none[0]
        self._conditions = _conditions_that_matter(lineage, steps)
        self._numbers = sum(len(step.offsets) - 1 for step in steps if isinstance(step, Totals))
        self._tasks, self._drawn, self.count = count(), 0, 0
        current().reserve(8 * WORLDS_A_WORD * self._numbers * current().threads)

    def draw(self, wanted: int, look: Callable[[Words, Floats, int], Seen]) -> Iterator[Seen]:
        """Go on until `count` reaches `wanted`, and yield what `look` makes of each 64 worlds.

        It gets the words of the nodes, the numbers, and a mask of the worlds that meet the conditions.
        """
        limits, graph = current(), self._lineage.graph

        def task(number: int) -> list[tuple[int, Seen]]:
            words, numbers = (
                np.empty(graph.first_gate + len(graph), np.uint64),
                np.empty((self._numbers, WORLDS_A_WORD)),
            )
            seen = []
            for seed in np.random.SeedSequence([self._seed, number]).generate_state(_WORDS_A_TASK, np.uint64).tolist():
                limits.check()
                mask = self._fill(words, numbers, seed)
                seen.append((mask.bit_count(), look(words, numbers, mask)))
            return seen

        while self.count < wanted:
            tasks = [
                next(self._tasks) for _ in range(min(8, -((self.count - wanted) // (_WORDS_A_TASK * WORLDS_A_WORD))))
            ]
            for seen in parallel_map(task, tasks, limits.threads, limits.budget(), "sampling"):
                for accepted, result in seen:
                    self._drawn, self.count = self._drawn + WORLDS_A_WORD, self.count + accepted
                    yield result
            if self._drawn >= _DRAWS_TO_JUDGE and self.count < _RAREST_CONDITIONS * self._drawn:
                raise Error(
                    f"the evidence and constraints held in {self.count:,} of {self._drawn:,} sampled worlds, which is "
                    "too few to sample the aggregate; ask for its exact value, or drop the unlikely conditions"
                )

    def _fill(self, words: Words, numbers: Floats, seed: int) -> int:
        graph, first = self._lineage.graph, 0
        world_words.draw(words, *self._chances, seed)
        world_words.set_gates(words, graph)
        for step in self._steps:
            if isinstance(step, Totals):
                function, rows = world_words.FUNCTIONS.index(step.function), (step.literals, step.values, step.operands)
                world_words.set_totals(words, numbers, first, function, step.offsets, *rows)
                first += len(step.offsets) - 1
            else:
                sides = step.left, step.right, step.left_factor, step.right_factor
                world_words.set_comparisons(words, numbers, step.leaves, *sides, step.bound, step.strict)
                world_words.set_gates(words, graph)
        return int(np.bitwise_and.reduce(words_of(words, self._conditions)))


def words_of(words: Words, literals: Ints) -> Words:
    return np.asarray(words[literals >> 1] ^ -(literals & 1).astype(np.uint64))


def _conditions_that_matter(lineage: Lineage, steps: Steps) -> Ints:
    """Worlds are rejected only for the conditions that share tuples with what is asked."""
    if not len(conditions := conjuncts(lineage.graph, as_ints(lineage.conditions))):
        return conditions
    asked = [lineage.roots, *(step.literals if isinstance(step, Totals) else step.leaves for step in steps)]
    own, others = np.split(components(lineage, as_ints(np.concatenate([conditions, *asked]))), [len(conditions)])
    matters = np.isin(own, others)
    compile_lineage(replace(lineage.take([]), conditions=conditions[~matters])).probability()  # They must be possible.
    return as_ints(conditions[matters])
