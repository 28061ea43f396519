"""Proves with a SAT solver that a circuit says what its lineage says."""

from __future__ import annotations

from dataclasses import dataclass, replace
from time import monotonic

import numpy as np

from lineagec.compiler.errors import Error
from lineagec.compiler.evaluate.circuit import Circuit
from lineagec.compiler.evaluate.unfolding import as_lineage
from lineagec.compiler.limits import current
from lineagec.compiler.model.builder import Builder
from lineagec.compiler.model.cone import cone_of, variables_of
from lineagec.compiler.model.lineage import Lineage
from lineagec.compiler.model.literals import TRUE, Ints, as_ints, tuple_literals
from lineagec.compiler.model.names import Names
from lineagec.compiler.model.tuples import Role
from lineagec.kernels.base.budget import Budget

from .solver import Solver, clauses_of, first_possible

_LONG = 5_000  # Below this many edges for each answer, the solver was measured to need about 0.1 s on chains.
_SECONDS_AN_EDGE = 2e-5  # OBDDs get about ten times what they took on chains, and then the solver takes over.


@dataclass(frozen=True, repr=False)
class Verdict:
    """True if the circuit is right. Otherwise `fault` says what is wrong in the world of the tuples `present`."""

    fault: str | None = None
    answer: str | None = None
    present: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return self.fault is None

    def __repr__(self) -> str:
        if self.fault is None:
            return "<Verdict: equivalent>"
        return f"<Verdict: {self.fault} when just {Names.of('id', self.present)!r} are present>"


def compare(circuit: Circuit, lineage: Lineage) -> Verdict:
    """Look for a possible world in which the circuit and the lineage differ."""
    budget = current().budget()
    is_single = len(circuit.answers) == len(lineage.answers) == 1  # A lone answer is named after its file.
    answers = lineage.roots if is_single else lineage.roots[_matched(circuit.answers, lineage.answers, "answer")]
    count = len(answers)
    builder = Builder()
    leaves = builder.add_tuples(lineage.tuples)
    said = builder.include(lineage, np.append(answers, lineage.conditions), _unweighted(leaves, lineage, circuit))
    holds = builder.all_of([said[count:]])
    unfolded = as_lineage(replace(circuit, roots=np.r_[circuit.roots, circuit.divisors, circuit.condition]), budget)
    compiled = builder.include(unfolded, unfolded.roots, leaves[_matched_tuples(circuit, lineage)])
    roots, divisors, condition = np.split(compiled, [count, 2 * count])

    expected = builder.all_of(np.column_stack([said[:count], divisors]))
    pairs = [(condition, holds ^ 1), (condition ^ 1, holds), (roots, expected ^ 1), (roots ^ 1, expected)]
    pairs.append((divisors ^ 1, holds.repeat(count)))
    faults = builder.all_of(np.concatenate([np.column_stack(pair) for pair in pairs]))
    literals = np.concatenate([faults, roots, divisors, holds])
    both = builder.finish(Names({"answer": np.arange(len(literals))}), literals)

    faults, roots, divisors, holds = np.split(both.roots, np.cumsum([len(faults), count, count]))
    if not _shown_by_diagrams(circuit, both, budget) and (found := first_possible(both, faults, budget)):
        kind, answer = divmod(found[0] - 2, count) if found[0] >= 2 else (found[0] - 2, None)
        name = None if answer is None else circuit.answers[answer]
        return Verdict(_FAULTS[kind].format(repr(name)), name, tuple(found[1]))
    return _check_divisors(both, circuit.answers, roots, divisors, int(holds[0]), budget)


_FAULTS = {
    -2: "the conditions hold in the circuit and not in the lineage",
    -1: "the conditions hold in the lineage and not in the circuit",
    0: "{} holds in the circuit and not in the lineage",
    1: "{} holds in the lineage and not in the circuit",
    2: "{} is conditioned on more than the conditions, which hold",
}


def _shown_by_diagrams(circuit: Circuit, both: Lineage, budget: Budget) -> bool:
    """A SAT solver takes quadratic time on long, narrow lineage. There OBDDs in the circuit's own order stay small."""
    edges, count = len(both.graph.arrays()[2]), len(circuit.answers)
    if edges < _LONG * count:
        return False
    from lineagec.compiler.obdd import never_hold, variable_order

    brief = Budget(min(budget.deadline - monotonic(), _SECONDS_AN_EDGE * edges), budget.memory)
    return never_hold(both.take(np.arange(2 + 3 * count)), variable_order(circuit), brief)


def _unweighted(leaves: Ints, lineage: Lineage, circuit: Circuit) -> Ints:
    """Another tool's circuit knows the clauses of a DIMACS file, and not the tuples that we add for its weights."""
    if lineage.tuples.scale is None or len(circuit.tuples) == len(lineage.tuples):
        return leaves
    return as_ints(np.where(lineage.tuples.have(Role.LITERAL_WEIGHT), TRUE, leaves))


def _matched(names: Names, among: Names, kind: str) -> Ints:
    if names is among or np.array_equal(names.text, among.text):
        return np.arange(len(names), dtype=np.int32)
    return among.positions(names, f"{kind} of the lineage named")


def _matched_tuples(circuit: Circuit, lineage: Lineage) -> Ints:
    positions = _matched(circuit.variables, lineage.variables, "tuple")
    pairs = np.column_stack([variables_of(circuit.tuples), variables_of(lineage.tuples)[positions]])
    if not len(np.unique(pairs, axis=0)) == len(np.unique(pairs[:, 0])) == len(np.unique(pairs[:, 1])):
        raise Error("the circuit and the lineage differ in which tuples exclude each other")
    return positions


def _check_divisors(both: Lineage, answers: Names, roots: Ints, divisors: Ints, holds: int, budget: Budget) -> Verdict:
    """An answer may be conditioned on a part of the conditions only if the rest have no bearing on it.

    Then any world of that part, put into a world of all the conditions, keeps them true.
    """
    for divisor in np.unique(divisors[divisors != holds]).tolist() if holds != TRUE else ():
        sharing = np.flatnonzero(divisors == divisor)
        near = cone_of(both.tuples, both.graph, np.append(roots[sharing], [divisor]))
        builder = Builder()
        one, other = builder.add_tuples(both.tuples), builder.add_tuples(near.tuples)
        mixed = one.copy()
        mixed[near.positions] = other
        before = builder.include(both, [holds], one)
        after, part = builder.include(both, [holds, divisor], mixed)
        question = builder.finish(Names.of("answer", [""]), builder.all_of([[*before, part, after ^ 1]]))
        if not question.roots[0]:
            continue
        with Solver(clauses_of(question, question.roots), budget) as solver:
            if solver.solve(solver.clauses.roots):
                present = np.isin(mixed, tuple_literals(solver.clauses.positions[solver.world()]))
                name = answers[int(sharing[0])]
                fault = f"{name!r}, or an answer conditioned like it, ignores conditions that bear on it, and they fail"
                return Verdict(fault, name, tuple(both.variables.take(np.flatnonzero(present))))
    return Verdict()
