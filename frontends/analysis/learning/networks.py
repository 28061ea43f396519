"""The likelihood of examples for a network: each gives the states of some variables, and leaves the others unseen."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from lineagec.compiler.compile.pipeline import compile_lineage
from lineagec.compiler.errors import Error
from lineagec.compiler.limits import current
from lineagec.compiler.model.builder import copied
from lineagec.compiler.model.literals import Floats, Ints
from lineagec.compiler.model.names import Names
from lineagec.frontends.inputs.factors import MISSING, codes_of, distinct_texts
from lineagec.frontends.inputs.networks import Network
from lineagec.frontends.tables import ResultTable, Table, connect, open_table

from .objectives import Likelihood
from .parameters import Parameters
from .problem import Problem


def network_likelihood(network: Network, examples: Any, parameters: Parameters) -> Problem:
    """One circuit serves all examples, each of which is a row of values for the network's indicators.

    `parameters` are over the tuples before the indicators.
    """
    seen, first, counts = np.unique(_observed(network, examples), axis=0, return_index=True, return_counts=True)
    order, states = first.argsort(), len(network.state_literals)
    current().reserve(16 * len(seen) * states)
    own = seen[order].repeat(network.factor_graph.sizes, axis=1)
    indicators = ((own == MISSING) | (own == np.arange(states))).astype(float)

    builder, _, conditions = copied(network, network.roots)
    lineage = builder.finish(
        Names.of("answer", ["examples"]), builder.all_of([conditions[:states]]), conditions[states:]
    )
    term = Likelihood(compile_lineage(lineage), indicators, counts[order].astype(float))

    def describe(p: Floats) -> ResultTable:
        return ResultTable(
            {"example": first[order] + 1, "count": counts[order], "log_likelihood": term.log_likelihoods(p)}
        )

    return Problem(term, parameters, network.tuples.take(np.arange(len(parameters.of_tuple))), describe, "likelihood")


def _observed(network: Network, examples: Any) -> Ints:
    """[examples, variables]: the position of each state among all states, or MISSING."""
    if isinstance(examples, Sequence) and not isinstance(examples, str):
        if not all(isinstance(example, Mapping) for example in examples):
            raise Error("each example must map variables to their states")
        named = dict.fromkeys(variable for example in examples for variable in example)
        examples = {variable: np.array([each.get(variable) for each in examples], object) for variable in named}
    variables = Names.of("variable", map(str, network.factor_graph.variables))
    with connect() as connection:
        table = open_table(examples, connection, label="the examples", expect=variables)
        columns = [_states_in(network, table, column) for column in table.columns]
    if not any((column != MISSING).any() for column in columns):
        raise Error("the examples hold no observation")
    observed = np.full((len(columns[0]), len(variables)), MISSING, np.int32)
    observed[:, variables.positions(table.columns, "variable")] = np.column_stack(columns)
    return observed


def _states_in(network: Network, table: Table, column: str) -> Ints:
    texts, states = distinct_texts(table, column), []
    codes, indicators = codes_of(table, column, texts), network.indicators
    for code, text in enumerate(texts):
        try:
            states.append(indicators.states_in({column: text})[0][0])
        except Error as error:
            table.refuse(int((codes == code).argmax()), f"{error}; a state that was not seen is an empty cell")
    return np.array([*states, MISSING], np.int32)[codes]
