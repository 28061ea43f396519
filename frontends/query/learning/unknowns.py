"""A database's parameters, and where each is kept: in a row of a table, or in the `t(...)` before a head."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple

import numpy as np

from lineagec.compiler.model.literals import Bools, Floats, Ints, as_ints
from lineagec.compiler.model.names import Names
from lineagec.compiler.model.tuples import INDEPENDENT, Tuples
from lineagec.frontends.analysis.learning import FIXED, Parameters
from lineagec.frontends.ground import Grounding, Leaves, distinct
from lineagec.frontends.language import Mark, Place, Program, Source, rewritten
from lineagec.frontends.prolog import learnable_marks
from lineagec.frontends.store import Store

ANY_START = 0.5  # Grounding gives this to the tuples that have no probability yet. Learning never uses it.


@dataclass(frozen=True, eq=False)
class RowParameters:
    """One parameter for each of the rows `ids`."""

    table: str
    ids: Ints
    parameters: Parameters


class Slot(NamedTuple):
    """One parameter of the mark that has this `number`. A mark with keys has one for each `key` that was grounded."""

    number: int
    mark: Mark
    key: str | None
    name: str


class Unknowns:
    """The parameters are those of `rows` and then `slots`, whether or not the grounding has their tuples.

    They are the rows that came without a probability, the uncertain rows of `tables` that the grounding has, and the
    learnable heads. Without `declared`, they are only those rows of `tables`. With `normalize`, the learnable
    heads of a clause that has several leave nothing to "none of them".
    """

    def __init__(
        self,
        store: Store,
        program: Program,
        grounding: Grounding,
        tables: Collection[str],
        declared: bool,
        normalize: bool,
    ) -> None:
        used = {leaves.table: leaves.ids for leaves in grounding.leaves if leaves.table in tables}
        names = [name for name, table in store.relations.items() if name in used or (declared and table.learnable)]
        self.rows = [_rows(store, name, used.get(name, as_ints([])), declared) for name in names]
        self.marks = learnable_marks(program, grounding) if declared else []
        self.slots = _slots(self.marks, grounding.leaves)
        parts = [*(rows.parameters for rows in self.rows), _of_slots(self.slots)]
        self._first = np.cumsum([0, *map(len, parts)])
        first_family = np.cumsum([0, *(len(part.room) for part in parts)])
        self.parameters = Parameters(
            Names.joined("fact", [part.names for part in parts]),
            np.concatenate([part.start for part in parts]),
            as_ints(np.concatenate([[], *map(self._owners, grounding.leaves)])),
            as_ints(np.concatenate([part.family + first for part, first in zip(parts, first_family, strict=False)])),
            np.concatenate([part.room for part in parts]),
            np.concatenate([part.complete & normalize for part in parts]),
        )

    def save(self, store: Store, values: Floats, touched: Bools, clean: float | None) -> tuple[int, int]:
        """Write the touched values back, all or none. Return how many rows `clean` dropped, and made certain."""
        dropped = settled = 0
        with store.transaction():
            for rows, first in zip(self.rows, self._first, strict=False):
                chosen = touched[first:][: len(rows.ids)]
                ids, p = rows.ids[chosen], values[first:][: len(rows.ids)][chosen]
                if len(ids):
                    store.set_probabilities(rows.table, ids, p)
                if clean is not None:
                    false, true = ids[p <= clean], ids[p >= 1 - clean]
                    store.settle(rows.table, false, true)
                    dropped, settled = dropped + len(false), settled + len(true)
            first = self._first[-2]
            if touched[first:].any():
                rules = self._rewritten(store.rules, values[first:].tolist(), touched[first:].tolist())
                store.clear_rules()
                for origin, text in rules:
                    Store.add_rules(store, text, origin)
        return dropped, settled

    def _rewritten(
        self, rules: Sequence[tuple[str, str]], values: list[float], touched: list[bool]
    ) -> list[tuple[str, str]]:
        """The texts with the learned values in their marks, so that they are used and can be learned again."""
        learned = defaultdict[int, dict[str, float]](dict)
        for slot, value in compress(zip(self.slots, values, strict=True), touched):
            learned[slot.number][slot.key or ""] = value
        by_source = defaultdict[Source, list[Mark | None]](list)
        for number, mark in enumerate(self.marks):
            new = None
            if number in learned and mark.learned is None:
                new = mark._replace(start=learned[number][""])
            elif number in learned:
                new = mark._replace(learned={**(mark.learned or {}), **learned[number]})
            by_source[mark.place.source].append(new)
        result = list(rules)
        for source, marks in by_source.items():
            result[result.index((source.origin, source.text))] = source.origin, rewritten(source, marks)
        return result

    def _owners(self, leaves: Leaves) -> Ints:
        for rows, first in zip(self.rows, self._first, strict=False):
            if rows.table == leaves.table and len(rows.ids):
                found = np.searchsorted(rows.ids, leaves.ids).clip(max=len(rows.ids) - 1)
                return as_ints(np.where(rows.ids[found] == leaves.ids, first + found, FIXED))
        if not (leaves.parameters and self.slots):
            return np.full(len(leaves.ids), FIXED, np.int32)
        numbers = defaultdict(list)
        for number, slot in reversed(list(enumerate(self.slots, self._first[-2]))):
            numbers[slot.mark.place, slot.key].append(number)  # The heads of a ground clause share its place.
        return as_ints([*(numbers[each.place, each.key].pop() for each in leaves.parameters), FIXED])[leaves.parameter]


def _rows(store: Store, name: str, used: Ints, declared: bool) -> RowParameters:
    relation = store.relations[name]
    leader = "if(one_of IS NULL, -1, min(id) OVER (PARTITION BY one_of))" if relation.grouped else "-1"
    query = f"SELECT id, learn, coalesce(p, 'nan'), {leader} FROM {relation.table} WHERE NOT certain ORDER BY id"
    ids, empty, p, leaders = map(np.asarray, store.connection.execute(query).fetchnumpy().values())
    chosen = (empty & declared) | np.isin(ids, used)
    group = as_ints([])
    if relation.grouped:
        group = as_ints(np.unique(np.append(leaders, [INDEPENDENT]), return_inverse=True)[1][:-1] - 1)
        chosen |= (group != INDEPENDENT) & np.isin(group, group[np.isin(ids, used)])
    names = store.tuples(name, ids[chosen], ANY_START).names
    of_row = as_ints(np.where(chosen, np.cumsum(chosen) - 1, FIXED))
    table = Tuples(Names({"id": ids}), np.nan_to_num(p), group)
    return RowParameters(name, as_ints(ids[chosen]), Parameters.of(table, names, p[chosen], of_row))


def _slots(marks: Sequence[Mark], leaves: Sequence[Leaves]) -> list[Slot]:
    keyed = defaultdict[Place, dict[str | None, str]](dict)
    for parameter in (parameter for each in leaves for parameter in each.parameters):
        keyed[parameter.place][parameter.key] = parameter.name
    return [
        Slot(number, mark, key, name)
        for number, mark in enumerate(marks)
        for key, name in ({None: mark.name} if mark.learned is None else keyed[mark.place]).items()
    ]


def _of_slots(slots: Sequence[Slot]) -> Parameters:
    clauses = [(slot.mark.place.source, slot.mark.clause, slot.key) for slot in slots]
    room = {clause: max(1 - slot.mark.taken, 0) for clause, slot in zip(clauses, slots, strict=True)}
    number = {clause: position for position, clause in enumerate(room)}
    family, names = as_ints([number[clause] for clause in clauses]), Names.of("fact", (slot.name for slot in slots))
    start = np.array([(slot.mark.learned or {}).get(slot.key or "", slot.mark.start) for slot in slots], float)
    rooms, several = np.array(list(room.values()), float), np.bincount(family) > 1
    return Parameters(distinct(names), start, as_ints([]), family, rooms, several)
