"""A database's parameters, and where each is kept: in a row of a table, or in the `t(...)` before a head."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from lineagec.compiler.model.literals import Bools, Floats, Ints, as_ints
from lineagec.compiler.model.names import Names
from lineagec.compiler.model.tuples import INDEPENDENT, Tuples
from lineagec.frontends.analysis.learning.parameters import FIXED, Parameters
from lineagec.frontends.ground.grounding import Grounding
from lineagec.frontends.ground.leaves import Leaves, distinct
from lineagec.frontends.language.listing import ALONE
from lineagec.frontends.language.program import Program
from lineagec.frontends.language.syntax import Clause, Constant, Head, Source
from lineagec.frontends.store import Store

ANY_START = 0.5  # what grounding gives to the tuples that have no probability yet

_QUOTED_OR_COMMENT = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|%[^\n]*+|/\*.*?\*/"""
_MARK = re.compile(
    rf"{_QUOTED_OR_COMMENT}|\bt\s*\(((?:[^()]|\([^()]*+\))*+)\)(?=(?:\s|{_QUOTED_OR_COMMENT})*+::)", re.S
)


@dataclass(frozen=True, eq=False)
class Rows:
    """One parameter for each of the rows `ids`."""

    table: str
    ids: Ints
    parameters: Parameters


@dataclass(frozen=True)
class Mark:
    """A learnable head, at `offset` in the clause that starts at `clause`. `alternative` orders those of one offset."""

    source: Source
    offset: int
    alternative: int
    clause: int
    name: str
    start: float
    taken: float  # by the fixed heads of the clause


class Unknowns:
    """The parameters are those of `rows` and then `marks`, whether or not the grounding has their tuples.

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
        self.marks = _marks(program) if declared else []
        parts = [*(rows.parameters for rows in self.rows), _of_marks(self.marks)]
        self._first = np.cumsum([0, *map(len, parts)])
        first_family = np.cumsum([0, *(len(part.room) for part in parts)])
        self.parameters = Parameters(
            Names(lambda: {"fact": np.concatenate([part.names.text for part in parts])}, int(self._first[-1])),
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
                rules = _rewritten(store.rules, self.marks, values[first:].tolist(), touched[first:].tolist())
                store.clear_rules()
                for origin, text in rules:
                    Store.add_rules(store, text, origin)
        return dropped, settled

    def _owners(self, leaves: Leaves) -> Ints:
        for rows, first in zip(self.rows, self._first, strict=False):
            if rows.table == leaves.table and len(rows.ids):
                found = np.searchsorted(rows.ids, leaves.ids).clip(max=len(rows.ids) - 1)
                return as_ints(np.where(rows.ids[found] == leaves.ids, first + found, FIXED))
        if not (leaves.places and self.marks):
            return np.full(len(leaves.ids), FIXED, np.int32)
        numbers = defaultdict(list)
        for number, mark in reversed(list(enumerate(self.marks, self._first[-2]))):
            numbers[mark.source, mark.offset].append(number)
        return as_ints([*(numbers[place.source, place.offset].pop() for place in leaves.places), FIXED])[
            leaves.parameter
        ]


def _rows(store: Store, name: str, used: Ints, declared: bool) -> Rows:
    relation = store.relations[name]
    leader = "if(one_of IS NULL, -1, min(id) OVER (PARTITION BY one_of))" if relation.grouped else "-1"
    query = f"SELECT id, learn, coalesce(p, 'nan'), {leader} FROM {relation.table} WHERE NOT certain ORDER BY id"
    ids, empty, p, leaders = map(np.asarray, store.connection.execute(query).fetchnumpy().values())
    chosen = (empty & declared) | np.isin(ids, used)
    group = as_ints([])
    if relation.grouped:
        group = as_ints(np.unique(np.append(leaders, INDEPENDENT), return_inverse=True)[1][:-1] - 1)
        chosen |= (group != INDEPENDENT) & np.isin(group, group[np.isin(ids, used)])
    names = store.tuples(name, ids[chosen], ANY_START).names
    of_row = as_ints(np.where(chosen, np.cumsum(chosen) - 1, FIXED))
    table = Tuples(Names({"id": ids}), np.nan_to_num(p), group)
    return Rows(name, as_ints(ids[chosen]), Parameters.of(table, names, p[chosen], of_row))


def _marks(program: Program) -> list[Mark]:
    """Those of one text in its order."""
    listing, marks = program.listing, list[Mark]()
    learnable, taken = set(listing.learnable), defaultdict[int, float](float)
    for rule, group in enumerate(listing.groups if learnable else ()):
        if group != ALONE and rule not in learnable and isinstance(p := listing.probabilities[rule], float):
            taken[group] += p
    for rule in listing.learnable:
        (source, offset), start = listing.places[rule], listing.probabilities[rule]
        body = ", ".join("\\+" * (signed & 1) + listing.atoms[signed >> 1] for signed in listing.bodies[rule])
        name = listing.atoms[listing.heads[rule]] + (body and f" :- {body}")
        start = start if isinstance(start, float) else np.nan
        marks.append(Mark(source, offset, rule, offset, name, start, taken[listing.groups[rule]]))
    for clause in program.statements:
        if isinstance(clause, Clause):
            fixed = float(np.nansum([_written(head) for head in clause.heads if not head.learnable]))
            for head in (head for head in clause.heads if head.learnable):
                place, name = head.atom.place, f"{head.atom} [line {clause.place.line}]"
                marks.append(Mark(place.source, place.offset, 0, clause.place.offset, name, _written(head), fixed))
    order = {source: number for number, source in enumerate(dict.fromkeys(mark.source for mark in marks))}
    return sorted(marks, key=lambda mark: (order[mark.source], mark.offset, mark.alternative))


def _written(head: Head) -> float:
    plain = isinstance(head.probability, Constant) and head.probability.kind in ("integer", "float")
    return float(str(head.probability)) if plain else np.nan


def _of_marks(marks: Sequence[Mark]) -> Parameters:
    room = {(mark.source, mark.clause): max(1 - mark.taken, 0) for mark in marks}
    number = {clause: position for position, clause in enumerate(room)}
    family = as_ints([number[mark.source, mark.clause] for mark in marks])
    names, start = Names.of("fact", (mark.name for mark in marks)), np.array([mark.start for mark in marks], float)
    rooms, several = np.array(list(room.values()), float), np.bincount(family) > 1
    return Parameters(distinct(names), start, as_ints([]), family, rooms, several)


def _rewritten(
    rules: Sequence[tuple[str, str]], marks: Sequence[Mark], values: Sequence[float], touched: Sequence[bool]
) -> list[tuple[str, str]]:
    """The texts with each learned value in its t(...), so that it is used from now on and can be learned again."""
    new: dict[Source, list[float | None]] = defaultdict(list)
    for mark, value, moved in zip(marks, values, touched, strict=True):
        new[mark.source].append(value if moved else None)
    result = list(rules)
    for source, numbers in new.items():
        spans = [found.span(1) for found in _MARK.finditer(source.text) if found[1] is not None]
        pieces, end = list[str](), 0
        for (start, stop), number in zip(spans, numbers, strict=True):
            pieces += source.text[end:start], source.text[start:stop] if number is None else repr(number)
            end = stop
        result[result.index((source.origin, source.text))] = source.origin, "".join(pieces) + source.text[end:]
    return result
