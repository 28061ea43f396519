"""The likeliest assignments of a network's variables, and samples of them."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from lineagec.compiler.errors import ImpossibleError
from lineagec.compiler.limits import current
from lineagec.compiler.model.literals import Column, Ints
from lineagec.compiler.model.names import as_text
from lineagec.compiler.worlds import own_worlds, world_costs
from lineagec.frontends.inputs.networks import FactorGraph, Network
from lineagec.frontends.tables import ResultTable

from .question import compiled
from .results import Assignment
from .search import BestFirstSearch

_BYTES_A_CELL = 32  # a state's name, and its position


def likeliest_assignments(network: Network, search: BestFirstSearch) -> Iterator[Assignment]:
    lineage, log_normaliser = network.assignments()
    costs, graph = world_costs(lineage.tuples), network.factor_graph
    for world in search.worlds(lineage):
        states = np.flatnonzero(world[: len(network.state_literals)])
        columns = {heading: cells[states] for heading, cells in graph.state_columns.items()}
        yield Assignment(columns, log_normaliser - costs.of_world(lineage.tuples, world))


def sampled_assignments(network: Network, count: int, seed: int) -> ResultTable:
    """A column for each variable, and a row for each draw."""
    graph, states = network.factor_graph, len(network.state_literals)
    current().reserve(count * (states + _BYTES_A_CELL * len(graph.sizes)))
    if graph.order is not None and not len(network.observations()[0]):
        drawn = _drawn_forwards(graph, graph.order, count, np.random.default_rng(seed))
    else:
        lineage, worlds = network.assignments()[0], np.zeros((count, states), np.uint8)
        if not own_worlds(compiled(lineage), states).sample(worlds, seed):
            raise ImpossibleError("the evidence is impossible: it has probability 0")
        drawn = np.flatnonzero(worlds).reshape(count, len(graph.sizes)).T % states
    headings = as_text(graph.variable_column).tolist()
    return ResultTable(dict(zip(headings, graph.state_columns["state"][drawn], strict=True)))


def _drawn_forwards(graph: FactorGraph, order: Ints, count: int, random: np.random.Generator) -> Column:
    """[variables, count]: positions among all states. Drawing parents before children needs no circuit."""
    drawn = np.zeros((len(graph.sizes), count), np.intp)
    for table in order.tolist():
        scope = graph.scopes[graph.scope_offsets[table] : graph.scope_offsets[table + 1]]
        entries = graph.entries[graph.entry_offsets[table] : graph.entry_offsets[table + 1]]
        sums = entries.reshape(graph.sizes[scope]).cumsum(axis=-1)[tuple(drawn[scope[:-1]])]
        drawn[scope[-1]] = (sums <= random.random((count, 1)) * sums[..., -1:]).sum(axis=-1)
    return drawn + graph.state_offsets[:-1, None]
