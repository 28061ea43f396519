"""Moves functions to and from the user's own dd manager. Its variables are named by tuple ids."""

from __future__ import annotations

from collections.abc import Mapping
from functools import reduce
from operator import and_
from typing import SupportsFloat, Unpack

import numpy as np

from lineagec.compiler.errors import Error
from lineagec.compiler.evaluate.circuit import Circuit
from lineagec.compiler.evaluate.unfolding import as_lineage
from lineagec.compiler.limits import LimitOptions, current, limited
from lineagec.compiler.model.cone import cone_of, variables_of
from lineagec.compiler.model.lineage import Lineage
from lineagec.compiler.model.literals import TRUE, as_ints
from lineagec.compiler.model.names import Names
from lineagec.compiler.model.tuples import Tuples

from .building import Building
from .compile import compile_obdd
from .encoding import Encoding, gates_of
from .managers import Function, Manager, read_diagram, with_stack_for
from .orders import variable_order


def to_dd(source: Lineage | Circuit, manager: Manager) -> dict[str, Function]:
    """For each answer, the function that says that it and the conditions hold."""
    budget = current().budget()
    lineage = as_lineage(source) if isinstance(source, Circuit) else source.without_helpers()
    cone = cone_of(lineage.tuples, lineage.graph, np.concatenate([lineage.conditions, lineage.roots]))
    names = list(cone.tuples.names)
    if len(set(names)) < len(names):
        raise Error("two tuples have the same id, so a dd manager cannot tell them apart; give each its own")
    if not set(names) <= set(manager.vars):
        ordered = source if isinstance(source, Circuit) else compile_obdd(lineage)
        manager.declare(*variable_order(ordered), *names)

    def build() -> dict[str, Function]:
        building = Building(manager, cone.graph, cone.roots, lambda position: [manager.var(names[position])], budget)
        functions = [building.function(literal) for literal in cone.roots.tolist()]
        given = building.conjunction(functions[: len(lineage.conditions)])
        answers = zip(lineage.answers, functions[len(lineage.conditions) :], strict=True)
        return {answer: building.conjunction([function, given]) for answer, function in answers}

    return with_stack_for(len(manager.vars), build, budget)


def from_dd(
    functions: Mapping[str, Function], tuples: Mapping[str, float] | Tuples, **limits: Unpack[LimitOptions]
) -> Circuit:
    """The circuit of some functions of one dd manager, by answer.

    `tuples` gives each variable a probability. `lineage.tuples` does too, and brings its exclusive groups along.
    """
    if not isinstance(tuples, Tuples):
        tuples = _tuples_from(tuples)
    if not isinstance(functions, Mapping) or not functions:
        raise Error("from_dd needs a mapping from names to functions, such as {'answer': function}")
    manager = getattr(next(iter(functions.values())), "bdd", None)
    if manager is None or any(getattr(function, "bdd", None) is not manager for function in functions.values()):
        raise Error("the functions must all belong to one dd.cudd or dd.autoref manager")
    with limited("reading the diagrams", **limits) as allowed:
        budget = allowed.budget()
        diagram = read_diagram(manager, list(functions.values()), budget)
        levels, at = np.unique(diagram.levels, return_inverse=True)
        order = tuples.names.positions(map(manager.var_at_level, levels.tolist()), "probability for")
        if np.array_equal(variables_of(tuples)[order], order):
            graph, roots, _ = gates_of(diagram, order[at], np.zeros(len(at), np.int32), 0, tuples, budget)
        else:
            encoding = Encoding(tuples, order, budget)

            def rebuilt() -> list[Function]:
                edges = [encoding.manager.false, encoding.manager.true]
                for position, low, high in zip(order[at].tolist(), diagram.lows, diagram.highs, strict=True):
                    node = encoding.manager.ite(reduce(and_, encoding.leaf(position)), edges[high], edges[low])
                    edges += node, ~node
                return [edges[root] for root in diagram.roots]

            graph, roots, _ = with_stack_for(len(order), lambda: encoding.gates(rebuilt()), budget)
    divisors = as_ints(np.full(len(roots), TRUE))
    return Circuit(tuples, graph, Names.of("answer", functions), roots, divisors, notes={"obdd": 1})


def _tuples_from(probabilities: Mapping[str, float]) -> Tuples:
    if not hasattr(probabilities, "items"):
        raise Error("from_dd needs `lineage.tuples`, or a mapping from the manager's variables to probabilities")
    probabilities = dict(probabilities.items())
    for name, probability in probabilities.items():
        if not isinstance(probability, SupportsFloat) or not 0 <= float(probability) <= 1:
            raise Error(f"the probability of {name!r} is {probability!r}; it must be a number from 0 to 1")
    return Tuples(Names.of("id", probabilities), np.array(list(probabilities.values()), float))
