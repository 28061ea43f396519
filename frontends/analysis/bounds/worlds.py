"""Samples whole possible worlds, with the aggregates and the comparisons of them that hold in each."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import count
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from lineagec.compiler.compile.pipeline import compile_lineage
from lineagec.compiler.errors import Error
from lineagec.compiler.limits import Limits, current, parallel_map
from lineagec.compiler.model.cone import Cone, cone_of
from lineagec.compiler.model.lineage import Lineage
from lineagec.compiler.model.literals import FIRST_LEAF, Floats, Ints, as_ints
from lineagec.compiler.model.steps import Steps, Totals
from lineagec.compiler.model.tuples import Tuples
from lineagec.compiler.model.weights import own_chances
from lineagec.kernels.bounds import world_words

from ..components import Components, components

Words = NDArray[np.uint64]
Seen = TypeVar("Seen")

WORLDS_A_WORD = 64
_WORDS_A_TASK = 8  # More would share the work among threads worse, and fewer would pay for starting tasks.
# Sampling is refused if it would draw more worlds than this, which takes minutes. That is judged after the first few.
_MOST_DRAWS, _DRAWS_TO_JUDGE = 10**8, 1 << 17
_RARE = 1e-3  # Conditions that hold more often than this are never to blame for that.
_MOST_DRAWN_APART = 2000  # Each component that is drawn by itself costs some Python for every 64 worlds.
_GATES_A_CALL = 1 << 22  # This takes about ten milliseconds, after which the limits are checked again.


class WorldSampler:
    """Worlds in which the conditions hold. They depend on the seed alone, whatever the number of threads."""

    def __init__(self, lineage: Lineage, steps: Steps, seed: int) -> None:
        self._lineage, self._steps, self._seed = lineage, steps, seed
        self._chances, self._conditions = _chances(lineage.tuples), _conditions_that_matter(lineage, steps)
        self._apart = _components_to_draw(lineage, self._conditions, steps)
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
            seen, seeds = [], np.random.SeedSequence([self._seed, number])
            rng = np.random.default_rng(seeds.spawn(1)[0])
            met = [each.accepted(rng, limits, wanted) for each in self._apart]
            for at, seed in enumerate(seeds.generate_state(_WORDS_A_TASK, np.uint64).tolist()):
                limits.check()
                world_words.draw(words, *self._chances, seed)
                for each, leaves in zip(self._apart, met, strict=True):
                    words[FIRST_LEAF + each.cone.positions] = leaves[:, at]
                mask = self._decide(words, numbers)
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
            _refuse_if_rare(self.count, self._drawn, wanted)

    def _decide(self, words: Words, numbers: Floats) -> int:
        """Set the gates and the numbers from the tuples, and return the mask of the worlds that meet the conditions."""
        graph, first = self._lineage.graph, 0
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


class _Component:
    """Some conditions and their tuples. Drawn alone, they are met far more often than all the conditions together."""

    def __init__(self, cone: Cone) -> None:
        self.cone, self._chances = cone, _chances(cone.tuples)

    def accepted(self, rng: np.random.Generator, limits: Limits, in_all: int) -> Words:
        """For each tuple, one task's words of worlds that meet the conditions. All tasks want `in_all`."""
        cone, count, drawn = self.cone, 0, 0
        found = np.zeros((len(cone.tuples), _WORDS_A_TASK), np.uint64)
        tries = 1 + _GATES_A_CALL // (len(cone.graph) + WORLDS_A_WORD + len(cone.tuples))
        while count < _WORDS_A_TASK * WORLDS_A_WORD:
            limits.check()
            _refuse_if_rare(count, drawn, in_all)
            seed = int(rng.integers(1 << 63))
            count, tried = world_words.draw_accepted(found, count, cone.graph, cone.roots, *self._chances, seed, tries)
            drawn += WORLDS_A_WORD * tried
        return found


class RareConditions(Error):
    """Too few sampled worlds meet the conditions."""


def words_of(words: Words, literals: Ints) -> Words:
    return np.asarray(words[literals >> 1] ^ -(literals & 1).astype(np.uint64))


def _chances(tuples: Tuples) -> tuple[Any, Ints, Ints, Any]:
    present, _, none = own_chances(tuples)
    return present, *tuples.members, none


def _refuse_if_rare(count: int, drawn: int, wanted: int) -> None:
    if drawn >= _DRAWS_TO_JUDGE and count < drawn * min(wanted / _MOST_DRAWS, _RARE):
        raise RareConditions(
            f"the evidence and constraints held in {count:,} of {drawn:,} sampled worlds, which is "
            "too few to sample the aggregate; ask for its exact value, or drop the unlikely conditions"
        )


def _conditions_that_matter(lineage: Lineage, steps: Steps) -> Ints:
    """Worlds are rejected for the conditions that share tuples with what is asked, and for those that do not compile.

    The others need only be possible.
    """
    if not len(lineage.conditions):
        return as_ints([])
    asked = [lineage.roots, *(step.literals if isinstance(step, Totals) else step.leaves for step in steps)]
    parts = Components(replace(lineage, roots=as_ints(np.concatenate(asked))))
    matters = parts.having(parts.of_answer)
    matters = (matters | parts.dense(~matters & parts.having(parts.of_condition)))[parts.of_condition]
    compile_lineage(replace(lineage.take([]), conditions=parts.conditions[~matters])).probability()
    return as_ints(parts.conditions[matters])


def _components_to_draw(lineage: Lineage, conditions: Ints, steps: Steps) -> list[_Component]:
    """A tuple that stands for a comparison is decided by the others, and so ties their components together."""
    if not len(conditions) or not all(isinstance(step, Totals) for step in steps):
        return []
    whole = cone_of(lineage.tuples, lineage.graph, conditions)
    labels = components(replace(lineage, conditions=as_ints([])), conditions)
    if len(distinct := np.unique(labels)) > _MOST_DRAWN_APART:
        return []
    cones = (cone_of(whole.tuples, whole.graph, whole.roots[labels == label]) for label in distinct)
    return [_Component(replace(cone, positions=whole.positions[cone.positions])) for cone in cones]
