"""`Network`: the lineage of a Bayesian or Markov network."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from lineagec.compiler.errors import Error
from lineagec.compiler.evaluate.indicators import Indicators, indicator_names
from lineagec.compiler.limits import LimitOptions
from lineagec.compiler.model.builder import Builder
from lineagec.compiler.model.lineage import Lineage
from lineagec.compiler.model.literals import TRUE, Column, Floats, Ints, as_ints
from lineagec.compiler.model.names import Names, as_text
from lineagec.compiler.model.tuples import Role, Tuples
from lineagec.compiler.model.weights import weights_of

from .arrays import States, Tables, graph_of
from .encoding import encode_bayesian, encode_factors
from .factor_graph import FactorGraph

if TYPE_CHECKING:
    from lineagec.frontends.store import Store


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Network(Lineage):
    """Lineage with an answer for each state of each variable. `read`, `Network.bayesian` and `Network.markov` make it.

    Its facts are the entries of its tables. Its last tuples are an indicator for each state, through which a
    compiled circuit takes evidence. Its conditions are one for each indicator, then those of a Markov network's tables,
    and then what was given. The total weight of the assignments that meet the evidence is a circuit's
    `condition_probability` times exp(`log_normaliser`).
    """

    factor_graph: FactorGraph
    state_literals: Ints
    log_normaliser: float

    @classmethod
    def bayesian(cls, tables: Tables, states: States | None = None) -> Network:
        """`tables` maps `(parent, ..., child)` to an array with an axis for each, which sums to 1 along the last.

        `states` maps variables to the names of their states. The default is the numbers from 0.
        """
        return cls.of(graph_of(tables, states, bayesian=True))

    @classmethod
    def markov(cls, tables: Tables, states: States | None = None) -> Network:
        """`tables` maps, or pairs, tuples of variables with arrays of weights from 0 up that have an axis for each."""
        return cls.of(graph_of(tables, states, bayesian=False))

    @classmethod
    def of(cls, graph: FactorGraph) -> Network:
        builder, tables, log_normaliser = Builder(), as_ints([]), 0.0
        if graph.is_bayesian:
            states = encode_bayesian(builder, graph)
        else:
            factors = encode_factors(builder, graph)
            states, tables, log_normaliser = factors.states, factors.conditions, factors.log_normaliser
        count = len(states)
        names = Names(lambda: {"id": indicator_names(graph.assignments)}, count)
        indicators = builder.add_tuples(Tuples(names, np.ones(count), role=np.full(count, Role.INDICATOR, np.uint8)))
        conditions = np.concatenate([builder.any_of(np.array([states ^ 1, indicators]).T), tables])
        made = builder.finish(Names(lambda: graph.state_columns, count), states, conditions)
        return cls(**vars(made), factor_graph=graph, state_literals=made.roots, log_normaliser=log_normaliser)

    @property
    def states(self) -> dict[str, list[str]]:
        """The states of each variable."""
        graph = self.factor_graph
        listed = np.split(as_text(graph.state_columns["state"]), graph.state_offsets[1:-1])
        return dict(zip(as_text(graph.variable_column).tolist(), (own.tolist() for own in listed), strict=True))

    @property
    def tables(self) -> list[tuple[tuple[str, ...], Floats]]:
        """The variables and the array of each table, as `Network.bayesian` and `Network.markov` take them."""
        graph, names = self.factor_graph, as_text(self.factor_graph.variable_column)
        scopes = np.split(graph.scopes, graph.scope_offsets[1:])
        pairs = list(zip(scopes, np.split(graph.entries.copy(), graph.entry_offsets[1:]), strict=True))[:-1]
        return [(tuple(names[scope].tolist()), entries.reshape(graph.sizes[scope])) for scope, entries in pairs]

    def given(self, answers: Mapping[Any, Any] | Iterable[object] | str) -> Network:
        """The same network under evidence: answers such as "HRBP,HIGH", or a mapping from variables to states."""
        listed = [answers] if isinstance(answers, str) else answers
        if not (evidence := listed if isinstance(listed, Mapping) else dict.fromkeys(listed, True)):
            return self
        states, holds = self.indicators.states_in(evidence)
        return replace(self, conditions=np.append(self.conditions, self.state_literals[states] ^ as_ints(~holds)))

    def with_probabilities(self, p: ArrayLike | Mapping[Any, Any]) -> Network:
        """The network with other entries and no evidence. `p` is as `Circuit.probability` takes it, or `Learned.p`."""
        (present, _, _), batched = weights_of(self.tuples, p)
        if batched:
            raise Error("a network has one value for each entry; pass one row of the batch")
        entries, has_tuple = self.factor_graph.entries.copy(), self.factor_graph.entries > 0
        has_tuple |= self.factor_graph.is_bayesian
        entries[has_tuple] = present[0, self.tuples.have(Role.FACT)]
        return self.of(replace(self.factor_graph, entries=entries))

    def add_to(self, database: Store, name: str = "state", **limits: Unpack[LimitOptions]) -> None:
        """Add the uncertain relation name(Variable, State), with the tables and rules that correlate it."""
        from .relation import add_network

        add_network(database, name, self.factor_graph, *self.observations(), limits)

    @property
    def indicators(self) -> Indicators:
        graph = self.factor_graph
        first = len(self.tuples) - len(self.state_literals)
        return Indicators(first, map(str, graph.variables), graph.state_offsets, graph.state_names)

    def observations(self) -> tuple[Column, Column]:
        """The states that were given, as positions among all, and whether each was given to hold or not to."""
        tables = 0 if self.factor_graph.is_bayesian else len(self.factor_graph.arities)
        given = self.conditions[len(self.state_literals) + tables :]
        order = np.argsort(self.state_literals >> 1)
        states = order[np.searchsorted(self.state_literals[order] >> 1, given >> 1).clip(max=len(order) - 1)]
        if (self.state_literals[states] >> 1 != given >> 1).any():
            raise Error("this needs a network whose conditions are states of its variables")
        return states, self.state_literals[states] == given

    def assignments(self) -> tuple[Lineage, float]:
        """Lineage whose conditions leave a world for each assignment that meets the evidence, and its log-normaliser.

        Its first tuples are the states. The network's own worlds will not do for ranking, as in a Bayesian network
        they also choose a state in each row that does not apply.
        """
        builder, (observed, holds) = Builder(), self.observations()
        factors = encode_factors(builder, self.factor_graph)
        conditions = np.append(factors.conditions, factors.states[observed] ^ as_ints(~holds))
        return builder.finish(Names.of("answer", ["the network"]), [TRUE], conditions), factors.log_normaliser

    def __repr__(self) -> str:
        graph = self.factor_graph
        counts = f"{len(graph.sizes):,} variables, {len(self.state_literals):,} states, {len(graph.entries):,} entries"
        return f"<Network: {'Bayesian' if graph.is_bayesian else 'Markov'}, {counts}>"
