"""A network as tables and rules, so that other rules can join its variables."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from lineagec.compiler.limits import LimitOptions, limited
from lineagec.compiler.model.literals import Column, Ints
from lineagec.frontends.store import check_plain

from .factor_graph import FactorGraph

if TYPE_CHECKING:
    from lineagec.frontends.store import Store


def add_network(
    database: Store, name: str, graph: FactorGraph, observed: Column, holds: Column, limits: LimitOptions
) -> None:
    """Tables with the same number of variables share one table of the database, and one rule."""
    check_plain(name)
    with database.transaction(), limited(f"adding {name}", **limits):
        rules = (_add_bayesian if graph.is_bayesian else _add_markov)(database, name, graph)
        for truth, suffix, negation in (True, "seen", "\\+ "), (False, "ruled_out", ""):
            if len(states := observed[holds == truth]):
                database.add_table(f"{name}_{suffix}", _cells(graph, states))
                rules.append(f":- {name}_{suffix}(V, S), {negation}{name}(V, S).")
        database.add_rules("\n".join(rules), f"the rules of {name}")


def _add_bayesian(database: Store, name: str, graph: FactorGraph) -> list[str]:
    """Each row of a table chooses a state, which the child takes if its parents have the states of that row."""
    entries, starts = np.flatnonzero(graph.entries), graph.row_offsets[:-1]
    rows, children = np.searchsorted(starts, entries, "right") - 1, graph.states_of(entries)[1][:, 0]
    choice = {"p": graph.entries[entries], "one_of": rows}
    database.add_table(f"{name}_choice", {"row": rows, **_cells(graph, children), **choice})
    rules, parents = [], graph.states_of(starts)[1][:, 1:]
    for count, chosen in _by_count(parents):
        table = f"{name}_parents{count}"
        database.add_table(table, {"row": chosen, **_scope_cells(graph, parents[chosen, :count])})
        arguments, atoms = _scope_atoms(name, count)
        rules.append(f"{name}(V, S) :- {table}(R{arguments}){atoms}, {name}_choice(R, V, S).")
    return rules


def _add_markov(database: Store, name: str, graph: FactorGraph) -> list[str]:
    """Each variable starts out uniform, and each entry is a factor."""
    variables = np.arange(len(graph.sizes)).repeat(graph.sizes)
    database.add_table(name, {**graph.state_columns, "p": 1 / graph.sizes[variables], "one_of": variables})
    rules, (tables, states) = [], graph.states_of(np.arange(len(graph.entries)))
    for count, chosen in _by_count(states):
        table, cells = f"{name}_factors{count}", _scope_cells(graph, states[chosen, :count])
        database.add_table(table, {"factor": tables[chosen], **cells, "weight": graph.entries[chosen]})
        arguments, atoms = _scope_atoms(name, count)
        rules.append(f"world_weight(W) :- {table}(F{arguments}, W){atoms}.")
    return rules


def _by_count(states: Ints) -> list[tuple[int, Column]]:
    counts = (states >= 0).sum(axis=1)
    return [(count, np.flatnonzero(counts == count)) for count in np.unique(counts).tolist()]


def _cells(graph: FactorGraph, states: Column, suffix: object = "") -> dict[str, Column]:
    return {f"{heading}{suffix}": column[states] for heading, column in graph.state_columns.items()}


def _scope_cells(graph: FactorGraph, states: Ints) -> dict[str, Column]:
    return {heading: cells for i, own in enumerate(states.T) for heading, cells in _cells(graph, own, i).items()}


def _scope_atoms(name: str, count: int) -> tuple[str, str]:
    return "".join(f", V{i}, S{i}" for i in range(count)), "".join(f", {name}(V{i}, S{i})" for i in range(count))
