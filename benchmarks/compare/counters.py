"""How each tool in compilers.py is given lineage, and what is timed.

A tool is a function from lineage to a job. Encoding happens outside the job and is not timed. The job returns the
probability of each answer, or a function that finds them off the clock.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, reduce
from itertools import pairwise
from operator import and_

import numpy as np

import lineagec as lc
from lineagec.compiler.model.cone import cone_of
from lineagec.compiler.sat.solver import clauses_of

Job = Callable[[], list[float] | Callable[[], list[float]]]


def lineagec(lineage: lc.Lineage, **options: object) -> Job:
    return lambda: lc.compile(lineage, threads=1, **options).probability().tolist()


@dataclass
class Problem:
    clauses: list[list[int]]
    variables: int
    weights: dict[int, float]
    negated: bool


def _gates(graph: object) -> dict[int, list[int]]:
    _, offsets, inputs = graph.arrays()
    return {graph.first_gate + i: inputs[start:end].tolist() for i, (start, end) in enumerate(pairwise(offsets))}


def _problem(lineage: lc.Lineage, root: int) -> Problem:
    """A CNF as it is, and a DNF negated, with no further variables. Any other formula gets a variable a gate."""
    cone = cone_of(lineage.tuples, lineage.graph, [root])
    gates, top = _gates(cone.graph), int(cone.roots[0])
    weights = {}
    for variable, p in enumerate(cone.tuples.probability.tolist(), 1):
        weights[variable], weights[-variable] = p, 1 - p
    terms = [
        gates.get(part >> 1, []) if part >> 1 in gates and part & 1 else [part ^ 1] for part in gates.get(top >> 1, [])
    ]
    if terms and not any(literal >> 1 in gates for term in terms for literal in term):
        clauses = [[((literal >> 1) - 1) * (1 if literal & 1 else -1) for literal in term] for term in terms]
        return Problem(clauses, len(cone.tuples), weights, negated=bool(top & 1))
    encoded = clauses_of(lineage, [root])
    weights = {sign * variable: 1.0 for variable in range(1, encoded.count + 1) for sign in (1, -1)} | weights
    return Problem([*encoded, encoded.roots.tolist()], encoded.count, weights, negated=False)


def _counting(count: Callable[[Problem], float], lineage: lc.Lineage) -> Job:
    problems = [_problem(lineage, root) for root in lineage.roots.tolist()]
    return lambda: [1 - count(problem) if problem.negated else count(problem) for problem in problems]


def _d4(problem: Problem) -> float:
    import py_d4

    solver = py_d4.Solver(problem.clauses, problem.variables)
    solver.setWeights({literal: repr(weight) for literal, weight in problem.weights.items()}, py_d4.WeightType.FLOAT)
    return float(solver.count().getResult())


def _ganak(problem: Problem) -> float:
    import pyganak

    counter = pyganak.WeightedCounter()
    counter.new_vars(problem.variables)
    counter.add_clauses(problem.clauses)
    for literal, weight in problem.weights.items():
        counter.set_lit_weight(literal, weight)
    return float(counter.count())


def _tididi(problem: Problem) -> float:
    import tididi_cnf

    return float(
        tididi_cnf.count(problem.clauses, mode="wmc", num_vars=problem.variables, weights=problem.weights).count
    )


def _first_use(gates: dict[int, list[int]], roots: list[int], leaves_first: bool) -> list[int]:
    order: dict[int, None] = {}
    stack = [root >> 1 for root in reversed(roots)]
    while stack:
        if (node := stack.pop()) not in order:
            order[node] = None
            below = [literal >> 1 for literal in reversed(gates.get(node, []))]
            stack += below if leaves_first else sorted(below, key=gates.__contains__)
    return [node for node in order if node > 1 and node not in gates]


def cudd(lineage: lc.Lineage, leaves_first: bool, balanced: bool) -> Job:
    """Builds the formula itself, in first-use order. Neither making the manager nor evaluating is timed."""
    import dd.cudd

    cone = cone_of(lineage.tuples, lineage.graph, lineage.roots)
    gates, roots = _gates(cone.graph), cone.roots.tolist()
    order = _first_use(gates, roots, leaves_first)
    manager = dd.cudd.BDD()
    manager.configure(reordering=False)
    manager.declare(*map(str, order))

    def build() -> Callable[[], list[float]]:
        built = {0: manager.false} | {node: manager.var(str(node)) for node in order}

        def function(literal: int) -> object:
            return ~built[literal >> 1] if literal & 1 else built[literal >> 1]

        for node, inputs in gates.items():
            parts = [function(literal) for literal in inputs]
            while balanced and len(parts) > 2:
                parts = [reduce(and_, parts[i : i + 2]) for i in range(0, len(parts), 2)]
            built[node] = reduce(and_, parts)
        return partial(_weigh, manager, [function(root) for root in roots], cone.tuples.probability)

    return build


def _weigh(manager: object, functions: list[object], probability: np.ndarray) -> list[float]:
    weights = {int(manager.true): 1.0, int(manager.false): 0.0}
    stack = list(functions)
    while stack:
        node = stack[-1]
        if int(node) in weights:
            stack.pop()
            continue
        low, high = (~node.low, ~node.high) if node.negated else (node.low, node.high)
        if missing := [child for child in (low, high) if int(child) not in weights]:
            stack += missing
        else:
            p = probability[int(node.var) - 2]
            weights[int(node)] = float(p * weights[int(high)] + (1 - p) * weights[int(low)])
    return [weights[int(function)] for function in functions]


# A tool with several ways to do the job is credited with its best.
TOOLS: dict[str, list[Callable[[lc.Lineage], Job]]] = {
    "lineagec": [lineagec],
    "lineagec-obdd": [partial(lineagec, target="obdd")],
    "d4": [partial(_counting, _d4)],
    "cudd": [partial(cudd, leaves_first=True, balanced=True), partial(cudd, leaves_first=False, balanced=False)],
    "tididi": [partial(_counting, _tididi)],
    "ganak": [partial(_counting, _ganak)],
}
PEERS = ["d4", "cudd", "tididi", "ganak"]
