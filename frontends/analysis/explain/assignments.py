"""The likeliest assignments of a network's variables, and samples of them."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from lineagec.compiler.errors import ImpossibleError
from lineagec.compiler.limits import current
from lineagec.compiler.model.names import as_text
from lineagec.compiler.worlds import world_costs, worlds_of
from lineagec.frontends.inputs.networks import Network
from lineagec.frontends.tables import ResultTable

from .question import compiled
from .results import Assignment
from .search import Search

_BYTES_A_CELL = 32  # a state's name, and its position


def likeliest_assignments(network: Network, search: Search) -> Iterator[Assignment]:
    lineage, log_normaliser = network.assignments()
    costs, graph = world_costs(lineage.tuples), network.factor_graph
    for world in search.worlds(lineage):
        states = np.flatnonzero(world[: len(network.state_literals)])
        columns = {heading: cells[states] for heading, cells in graph.state_columns.items()}
        yield Assignment(columns, log_normaliser - costs.of_world(lineage.tuples, world))


def sampled_assignments(network: Network, count: int, seed: int) -> ResultTable:
    """A column for each variable, and a row for each draw."""
    lineage, graph, states = network.assignments()[0], network.factor_graph, len(network.state_literals)
    current().reserve(count * (states + _BYTES_A_CELL * len(graph.sizes)))
    worlds = np.zeros((count, states), np.uint8)
    if not worlds_of(compiled(lineage).with_own_probabilities(), world_costs(lineage.tuples), states).sample(
        worlds, seed
    ):
        raise ImpossibleError("the evidence is impossible: it has probability 0")
    drawn = np.flatnonzero(worlds).reshape(count, len(graph.sizes)).T % states
    headings = as_text(graph.variable_column).tolist()
    return ResultTable(dict(zip(headings, graph.state_columns["state"][drawn], strict=True)))
