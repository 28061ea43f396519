"""A network as flat arrays: what the readers produce, and what is encoded as lineage."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from lineagec.compiler.caching import cached_property
from lineagec.compiler.errors import Error
from lineagec.compiler.model.literals import Column, Floats, Ints, as_ints
from lineagec.compiler.model.names import as_text
from lineagec.kernels.ground.network_gates import parents_first

MOST_ENTRIES = 50_000_000  # about 5 GB as lineage; the largest published networks have under a million

# A row may miss 1 by this much. That admits six states printed as 0.17, and refuses a slip such as 0.5 for 0.05.
_ROUNDING = 0.02 + 1e-9


class TableError(Error):
    """A fault in a variable, a table or one of its entries. Readers use the positions to name its line."""

    def __init__(self, message: str, *, variable: int = 0, table: int | None = None, entry: int | None = None) -> None:
        super().__init__(message)
        self.variable, self.table, self.entry = variable, table, entry


@dataclass(frozen=True, eq=False)
class FactorGraph:
    """Variables with some states each, and tables over some variables each. `of` makes one and checks it.

    States, scopes and entries lie end to end, and the offsets cut them into a run for each variable or table. A table's
    last variable changes fastest. In a Bayesian network that variable is the child, and `order` lists the tables so
    that parents come first; in a Markov network `order` is None.
    """

    variables: Sequence[str] | range
    state_names: Sequence[str] | None  # None stands for the numbers from 0
    state_offsets: Ints
    scope_offsets: Ints
    scopes: Ints
    entry_offsets: Ints
    entries: Floats
    order: Ints | None = None

    @classmethod
    def of(
        cls,
        variables: Sequence[str] | range,
        sizes: ArrayLike,
        state_names: Sequence[str] | None,
        arities: ArrayLike,
        scopes: ArrayLike,
        entries: Floats,
        *,
        bayesian: bool,
    ) -> FactorGraph:
        sizes, arities, scopes = as_ints(sizes), as_ints(arities), as_ints(scopes)
        owners, counts = np.arange(len(arities)).repeat(arities), np.ones(len(arities))
        np.multiply.at(counts, owners, sizes[scopes].astype(float))
        if len(entries) > MOST_ENTRIES:
            raise Error(f"the tables have {len(entries):,} entries; the limit is {MOST_ENTRIES:,}")
        graph = cls(variables, state_names, offsets_of(sizes), offsets_of(arities), scopes, offsets_of(counts), entries)
        if not isinstance(variables, range) and "=" in "".join(variables):
            odd = next(position for position, name in enumerate(variables) if "=" in name)
            raise TableError(f"{graph.name(odd)} has = in its name, which evidence needs; rename it", variable=odd)
        if not sizes.all():
            raise TableError(f"{graph.name(empty := int(sizes.argmin()))} has no states", variable=empty)
        pairs = np.sort(owners * len(sizes) + scopes)
        if len(twice := pairs[1:][pairs[1:] == pairs[:-1]]):
            table, variable = divmod(int(twice[0]), len(sizes))
            raise TableError(f"a table names {graph.name(variable)} twice", table=table)
        if not (entries.min(initial=0) >= 0 and entries.max(initial=0) < np.inf):
            entry = int(((entries >= 0) & (entries < np.inf)).argmin())
            raise graph._fault(entry, f"is {entries[entry]}; write a finite number from 0 up")
        return graph._as_bayesian() if bayesian else graph

    @property
    def is_bayesian(self) -> bool:
        return self.order is not None

    @cached_property
    def sizes(self) -> Ints:
        return self.state_offsets[1:] - self.state_offsets[:-1]

    @cached_property
    def arities(self) -> Ints:
        return self.scope_offsets[1:] - self.scope_offsets[:-1]

    @cached_property
    def children(self) -> Ints:
        """The last variable of each table."""
        return self.scopes[self.scope_offsets[1:] - 1]

    @cached_property
    def row_offsets(self) -> Ints:
        """Cuts the entries of a Bayesian network into distributions: one for each child and states of its parents."""
        widths = self.sizes[self.children]
        return offsets_of(widths.repeat((self.entry_offsets[1:] - self.entry_offsets[:-1]) // widths))

    @cached_property
    def variable_column(self) -> Column:
        return np.arange(len(self.variables)) if isinstance(self.variables, range) else as_text(self.variables)

    @cached_property
    def state_columns(self) -> dict[str, Column]:
        """The variable and the name of each state."""
        numbers = np.arange(self.state_offsets[-1]) - self.state_offsets[:-1].repeat(self.sizes)
        states = numbers if self.state_names is None else as_text(self.state_names)
        return {"variable": self.variable_column.repeat(self.sizes), "state": states}

    @cached_property
    def assignments(self) -> Column:
        """`VARIABLE=STATE` for each state."""
        return as_text(self.state_columns["variable"]) + "=" + as_text(self.state_columns["state"])

    def name(self, variable: int) -> str:
        return f"the variable {str(self.variable_column[variable])!r}"

    def states_of(self, entries: Column) -> tuple[Column, Ints]:
        """The table of each entry, and its states among all states: a column for each of its variables, from the last.

        A table with fewer variables than others has -1 in the remaining columns.
        """
        tables = np.searchsorted(self.entry_offsets, entries, "right") - 1
        rest, arities = entries - self.entry_offsets[tables], self.arities[tables]
        states = np.full((len(entries), arities.max(initial=0)), -1, np.int32)
        for place, column in enumerate(states.T):
            has = np.flatnonzero(arities > place)
            variables = self.scopes[self.scope_offsets[tables[has] + 1] - 1 - place]
            rest[has], state = np.divmod(rest[has], self.sizes[variables])
            column[has] = self.state_offsets[variables] + state
        return tables, states

    def entry_names(self, entries: Column) -> Column:
        """`P(A=a|B=b,C=c)` in a Bayesian network, and `table3(B=b,C=c,A=a)` in a Markov network."""
        tables, states = self.states_of(entries)
        listed, separated = as_text([""] * len(entries)), np.append(self.assignments + ",", as_text([""]))
        for column in states.T[self.is_bayesian :][::-1]:
            listed += separated[column]
        if not self.is_bayesian:
            return "table" + as_text(tables) + "(" + np.strings.rstrip(listed, ",") + ")"
        child = self.assignments[states[:, :1].ravel()]
        return "P(" + np.where(listed == "", child, child + "|" + np.strings.rstrip(listed, ",")) + ")"

    def _as_bayesian(self) -> FactorGraph:
        """Check that the tables are conditional distributions with no cycle, and scale their rows to sum to 1."""
        counts = np.bincount(self.children, minlength=len(self.sizes))
        if counts.max(initial=1) > 1:
            second = int(np.flatnonzero(self.children == counts.argmax())[1])
            raise TableError(f"{self.name(int(counts.argmax()))} has a second table; keep one", table=second)
        if not counts.all():
            raise TableError(f"{self.name(int(counts.argmin()))} has no table", variable=int(counts.argmin()))
        order, on_cycle = parents_first(self.scope_offsets, self.scopes)
        if on_cycle >= 0:
            raise TableError(f"{self.name(self.children[on_cycle])} is its own ancestor, in a cycle", table=on_cycle)
        starts, graph = self.row_offsets[:-1], replace(self, order=order)
        totals = np.add.reduceat(self.entries, starts)
        if (errors := np.abs(totals - 1)).max(initial=0) > _ROUNDING:
            row = int((errors > _ROUNDING).argmax())
            raise graph._fault(int(starts[row]), f"and the rest of its row sum to {totals[row]:.7g}, not 1")
        return replace(graph, entries=self.entries / totals.repeat(self.row_offsets[1:] - starts))

    def _fault(self, entry: int, problem: str) -> TableError:
        table = int(np.searchsorted(self.entry_offsets, entry, "right")) - 1
        name = self.entry_names(np.array([entry]))[0]
        return TableError(f"the entry {name} {problem}", table=table, entry=entry - int(self.entry_offsets[table]))


def offsets_of(lengths: Column) -> Ints:
    """Where runs of these lengths start, and then where the last one ends."""
    offsets = np.zeros(len(lengths) + 1, np.int32)
    offsets[1:] = lengths.cumsum()
    return offsets
