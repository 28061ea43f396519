"""Plans a safe query as parts that the compiler finds easy, and that combine without subtraction.

Components without an inversion have lineage of bounded width, in any Boolean combination (Jha and Suciu, ICDT 2011).
Where inclusion-exclusion would cancel the hard terms, the worlds are instead partitioned into events that each depend
on easy components alone, and on which the query is constant (Monet, PODS 2020).
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from .queries import BoundVariable, Components, Formula, Logic, Subgoal, components_of, independent

# Planning runs before every query, so it gives up after _STEPS steps, and the query is then compiled as usual. A split
# examines every subset of the components, which is why their number is limited.
_STEPS, _MAX_COMPONENTS = 100_000, 8


class Part(NamedTuple):
    """The worlds where the events in the bit set `read` are as one of `states` says. The query has this `value`."""

    value: bool
    read: int
    states: tuple[int, ...]


@dataclass(frozen=True)
class Split:
    """Every world is in exactly one of the parts."""

    events: tuple[Formula, ...]
    parts: tuple[Part, ...] = Part(True, 1, (1,)), Part(False, 1, (0,))


@dataclass(frozen=True)
class Independent:
    """The conjunction, or else the union, of steps that read no row in common."""

    conjunction: bool
    steps: tuple[Step, ...]


@dataclass(frozen=True)
class Projection:
    """The union of `step`, which computes `query`, over the values of a separator."""

    separator: BoundVariable
    query: Formula
    step: Step


Step = Split | Independent | Projection


class NoPartition(Exception):
    """The query is unsafe, or no way was found to split it."""


def plan_parts(conjunctions: list[list[Subgoal]]) -> Step | None:
    """The plan for a query, or None if the query is easy to compile as it is written.

    Redundant atoms are not removed for that test, since its lineage would have them too.
    """
    symbols = [subgoal.symbol for each in conjunctions for subgoal in each if subgoal.uncertain]
    if len(set(symbols)) == len(symbols):
        return None
    planner = _StepFinder()
    if planner.is_easy(components_of(planner.as_written.union(conjunctions))):
        return None
    return planner.step(planner.logic.union(conjunctions))


def splits_of(step: Step) -> Iterator[Split]:
    if isinstance(step, Split):
        yield step
    else:
        for inside in step.steps if isinstance(step, Independent) else (step.step,):
            yield from splits_of(inside)


class _StepFinder:
    def __init__(self) -> None:
        self.logic, self.as_written = Logic(_STEPS), Logic(_STEPS, minimising=False)
        self.is_easy = cache(self._is_easy)

    def step(self, query: Formula) -> Step:
        if self.is_easy(components_of(query)):
            return Split((query,))
        if len(groups := independent(query)) > 1:
            return Independent(False, tuple(map(self.step, groups)))
        clauses = self.logic.dual(query, False)
        if len(groups := independent(clauses)) > 1:
            return Independent(True, tuple(self.step(self.logic.dual(group, True)) for group in groups))
        if len(clauses) == 1 and (separated := self.logic.separated(clauses[0])):
            return Projection(*separated, self.step(separated[1]))
        return self._split(query)

    def _is_easy(self, components: Components) -> bool:
        """Whether the components have no inversion. Those without variables are ignored, since each is a single row."""
        for group in independent(tuple((component,) for component in components if component.variables)):
            separated = self.as_written.separated(components_of(group))
            if separated is None or not self.is_easy(components_of(separated[1])):
                return False
        return True

    def _split(self, query: Formula) -> Split:
        components = components_of(query)
        if len(components) > _MAX_COMPONENTS or not all(self.is_easy((each,)) for each in components):
            raise NoPartition
        bit = {component: 1 << position for position, component in enumerate(components)}
        implied = [(bit[a], bit[b]) for a in components for b in components if self.logic.implies(a, b)]
        subsets = range(1 << len(components))
        states = [state for state in subsets if all(state & b for a, b in implied if state & a)]
        holding = {state for state in states if any(all(state & bit[c] for c in each) for each in query)}
        widest: list[int] = []
        for read in reversed(subsets):
            if not any(read & wider == read for wider in widest):
                widest += [read] * self.is_easy(tuple(each for each in components if read & bit[each]))
        cells: dict[tuple[int, int], set[int]] = defaultdict(set)

        def entanglement(read: int) -> int:
            return sum(3 ** len(group) for group in independent(tuple((c,) for c in components if read & bit[c])))

        for read in sorted(widest, key=entanglement):
            for state in states:
                cells[read, state & read].add(state)
        parts: dict[tuple[bool, int], list[int]] = defaultdict(list)
        for value, side in (True, holding), (False, set(states) - holding):
            cover = self._cover(side, {key: cell for key, cell in cells.items() if cell <= side})
            if cover is None:
                raise NoPartition
            for read, state in cover:
                parts[value, read].append(state)
        events = tuple(((component,),) for component in components)
        return Split(events, tuple(Part(value, read, tuple(each)) for (value, read), each in parts.items()))

    def _cover(self, states: set[int], cells: dict[tuple[int, int], set[int]]) -> list[tuple[int, int]] | None:
        """Cells that hold each state exactly once, by Knuth's Algorithm X."""
        if not states:
            return []
        self.logic.spend(len(states))
        choices: dict[int, list[tuple[int, int]]] = {state: [] for state in sorted(states)}
        for key, cell in cells.items():
            for state in cell:
                choices[state].append(key)
        for key in min(choices.values(), key=len):
            apart = {other: cell for other, cell in cells.items() if cell.isdisjoint(cells[key])}
            if (rest := self._cover(states - cells[key], apart)) is not None:
                return [key, *rest]
        return None
