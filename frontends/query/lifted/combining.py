"""Runs a plan: the grounder finds the lineage of each component, the compiler the circuits of the parts, and a few
gates on top of those combine them. The result is an ordinary circuit.

A *scope* is the set of bindings at which steps are computed: the answers, or those with the values of a separator.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import count

import numpy as np

from lineagec.compiler.compile.extending import UNFINISHED, Extension
from lineagec.compiler.compile.pipeline import compile_lineage, unfinished_error
from lineagec.compiler.errors import BudgetError
from lineagec.compiler.evaluate.circuit import Circuit
from lineagec.compiler.model.builder import Builder
from lineagec.compiler.model.literals import AND, DECISION, FALSE, SUM, TRUE, UNDEFINED, Ints, as_ints
from lineagec.compiler.model.names import Names
from lineagec.frontends.ground import Grounding
from lineagec.frontends.language import And, Atom, Clause, Definitions, Goal, Head, Or, Predicate, Target, Variable

from .queries import BoundVariable, Component, Formula, components_of
from .steps import Independent, Projection, Split, Step
from .unfolding import as_goal


@dataclass
class _Scope:
    """The probe numbered `probe` lists the atoms of the scope, each beside its atom in the enclosing scope.

    `components` has the number of the probe for each component.
    """

    atom: Atom
    probe: int
    components: dict[Component, int] = field(default_factory=dict)
    inner: dict[BoundVariable, _Scope] = field(default_factory=dict)


class Lifting:
    """Ground `program` with `probes`, and give the grounding to `compile`."""

    def __init__(self, definitions: Definitions, plans: Sequence[tuple[Target, Step]]) -> None:
        self.probes: list[tuple[Atom, ...]] = []
        self._clauses: list[Clause] = []
        self._atoms: dict[Component, Atom] = {}
        self._numbers = count(1)
        self._plans: list[tuple[Step, _Scope]] = []
        for target, step in plans:
            atom = self._define(target.shown, target.goal, target)
            self._plans.append((step, _Scope(atom, self._probe(atom))))
            self._ask(*self._plans[-1], target)
        self.program = definitions.program.extended(self._clauses)

    def _ask(self, step: Step, scope: _Scope, target: Target) -> None:
        match step:
            case Split(events):
                for component in (each for event in events for each in components_of(event)):
                    scope.components[component] = self._probe(scope.atom, self._atom(component, target))
            case Independent(_, steps):
                for inside in steps:
                    self._ask(inside, scope, target)
            case Projection(separator, query, inside):
                union = Or(tuple(And(tuple(self._atom(c, target) for c in each)) for each in query))
                variables = [v for v in scope.atom.arguments if isinstance(v, Variable)] + [separator.variable]
                atom = self._define(variables, And((scope.atom, union)), target)
                scope.inner[separator] = _Scope(atom, self._probe(scope.atom, atom))
                self._ask(inside, scope.inner[separator], target)

    def _atom(self, component: Component, target: Target) -> Atom:
        if component not in self._atoms:
            given = (
                term.variable for each in component.subgoals for term in each.terms if isinstance(term, BoundVariable)
            )
            body = And(tuple(as_goal(subgoal, target) for subgoal in component.subgoals))
            self._atoms[component] = self._define(list(dict.fromkeys(given)), body, target)
        return self._atoms[component]

    def _define(self, variables: Sequence[Variable], body: Goal, target: Target) -> Atom:
        atom = Atom(Predicate("", len(variables)).helper("lifted", next(self._numbers)), tuple(variables), target.place)
        self._clauses.append(Clause((Head(atom),), body, target.place))
        return atom

    def _probe(self, *atoms: Atom) -> int:
        self.probes.append(atoms)
        return len(self.probes) - 1

    def compile(self, grounding: Grounding) -> Circuit:
        """An answer whose lineage is that of a planned goal takes the plan's circuit.

        Any other is compiled as it is.
        """
        lineage, run = grounding.lineage, _Run(grounding)
        combiners = [run.prepare(step, scope) for step, scope in self._plans]
        lifted = np.concatenate([run.rows(scope)[1] for _, scope in self._plans])
        plain = np.flatnonzero(~np.isin(lineage.roots, lifted))
        others = run.output(run.copied(lineage.roots[plain]))
        roots, conditions = np.concatenate(run.outputs), run.copied(lineage.conditions)
        names = Names(lambda: {"part": np.arange(len(roots))}, len(roots))
        try:
            parts, lacking = compile_lineage(run.builder.finish(names, roots, conditions)), None
        except BudgetError as error:
            if error.circuit is None:
                raise unfinished_error(lineage, error.resource, as_ints(range(len(lineage.roots))), None) from None
            parts, lacking = error.circuit, error.resource
        compiled = np.full((2, len(roots)), UNFINISHED, np.int32)
        compiled[:, parts.answers.columns["part"] if lacking else slice(None)] = parts.roots, parts.divisors
        gates, order = Extension(parts), np.argsort(lifted)
        combined = np.concatenate([combine(gates, compiled[0]) for combine in combiners])
        roots, divisors = np.zeros_like(lineage.roots), np.full_like(lineage.roots, TRUE)
        planned = np.setdiff1d(np.arange(len(roots)), plain, assume_unique=True)
        roots[planned] = combined[order[np.searchsorted(lifted, lineage.roots[planned], sorter=order)]]
        roots[plain], divisors[plain] = compiled[:, others]
        notes = {name: count for name, count in parts.notes.items() if name != "unfinished answers"}
        circuit = gates.circuit(lineage.answers, roots, divisors, {**notes, "lifted answers": len(planned)})
        if lacking and (roots < 0).any():
            finished = circuit.take(np.flatnonzero(roots >= 0))
            raise unfinished_error(lineage, lacking, as_ints(np.flatnonzero(roots < 0)), finished)
        return circuit


_Combiner = Callable[[Extension, Ints], Ints]  # Given the circuits of all outputs, gives a step's circuit for each row.


class _Run:
    """Gathers the lineage of the parts as `outputs`."""

    def __init__(self, grounding: Grounding) -> None:
        self.builder, self.outputs = Builder(), list[Ints]()
        self._lineage, self._probed = grounding.lineage, grounding.probed
        self._leaves = self.builder.add_tuples(self._lineage.tuples)

    def copied(self, literals: Ints) -> Ints:
        return self.builder.include(self._lineage, literals, self._leaves)

    def output(self, literals: Ints) -> slice:
        start = sum(map(len, self.outputs))
        self.outputs.append(literals)
        return slice(start, start + len(literals))

    def rows(self, scope: _Scope) -> tuple[Ints, Ints, Ints]:
        """The atoms of a scope in rising order, their lineage, and the atoms of the scope around."""
        atoms, literals = self._probed[scope.probe]
        order = np.argsort(atoms[-1])
        return atoms[-1][order], literals[-1][order], atoms[0][order]

    def prepare(self, step: Step, scope: _Scope) -> _Combiner:
        rows = self.rows(scope)[0]
        match step:
            case Split(_, parts):
                outputs = [self.output(literals) for literals in self._parts(step, scope, rows)]

                def summed(gates: Extension, roots: Ints) -> Ints:
                    cases = (
                        (roots[at], TRUE if part.value else FALSE) for at, part in zip(outputs, parts, strict=True)
                    )
                    return gates.by_row(SUM, [gates.by_row(DECISION, [*case, UNDEFINED]) for case in cases])

                return summed
            case Independent(conjunction, steps):
                combiners, sign = [self.prepare(inside, scope) for inside in steps], int(not conjunction)
                return lambda gates, roots: gates.by_row(AND, [each(gates, roots) ^ sign for each in combiners]) ^ sign
            case Projection(separator, _, inside):
                combine = self.prepare(inside, scope.inner[separator])
                owners = as_ints(np.searchsorted(rows, self.rows(scope.inner[separator])[2]))
                return lambda gates, roots: gates.all_by(owners, combine(gates, roots) ^ 1, len(rows)) ^ 1

    def _parts(self, split: Split, scope: _Scope, rows: Ints) -> list[Ints]:
        def component(probe: int) -> Ints:
            (atoms, _), (_, literals) = self._probed[probe]
            column = np.full(len(rows), FALSE, np.int32)
            column[np.searchsorted(rows, atoms)] = self.copied(as_ints(literals))
            return column

        def event(formula: Formula) -> Ints:
            return self._any_of([[component(scope.components[c]) for c in each] for each in formula], len(rows))

        events = [event(formula) for formula in split.events]
        return [self._decided(events, set(states), read, len(rows)) for _, read, states in split.parts]

    def _decided(self, events: list[Ints], states: set[int], read: int, rows: int) -> Ints:
        """Whether the events are as one of the states says. An event that makes no difference is left out."""
        if not (states and read):
            return np.full(rows, TRUE if states else FALSE, np.int32)
        bit = read & -read
        unless, given = ({state & ~bit for state in states if state & bit == side} for side in (0, bit))
        low, high = (self._decided(events, side, read ^ bit, rows) for side in (unless, given))
        if unless == given:
            return low
        holds = events[bit.bit_length() - 1]
        # Where one side implies the other, it needs no test of its own.
        sides = [[high] if given < unless else [holds, high], [low] if unless < given else [holds ^ 1, low]]
        return self._any_of(sides, rows)

    def _any_of(self, conjunctions: list[list[Ints]], rows: int) -> Ints:
        def all_of(columns: list[Ints]) -> Ints:
            return self.builder.all_of(np.stack([np.full(rows, TRUE), *columns], axis=1))

        return all_of([all_of(each) ^ 1 for each in conjunctions]) ^ 1
