"""Completing a column that has gaps, with exclusive candidates for each missing value.

The model: a row takes its value from a complete row that agrees with it on some *context*, which is one other column,
all of them, or none. The contexts are exclusive alternatives. Their probabilities are learned so that each complete row
is likeliest to get its own value from the other rows, and a context that no other row shares is conditioned away.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lineagec.compiler.compile.mixture import mixture
from lineagec.compiler.errors import Error
from lineagec.compiler.limits import overtime
from lineagec.compiler.model.literals import Column, Floats, as_ints
from lineagec.compiler.model.names import Names
from lineagec.frontends.analysis.learning import FIXED, Labels, Learned, Parameters, Settings, learn_parameters
from lineagec.frontends.store import Relation, Store
from lineagec.frontends.tables import identifier

# A sample of this size is ample to learn the few weights of the contexts. The frequencies of values come from all rows.
_MOST_TRAINING_ROWS = 10_000
_LEAST_CANDIDATE = 1e-4  # Less likely candidates are left out, which keeps the completed table small.


class _Context:
    """How much weight each value has among the complete rows of each key. Keys and values are codes, -1 if missing."""

    def __init__(self, keys: Column, values: Column, weights: Floats) -> None:
        self.keys, self._base = keys, int(values.max()) + 1
        known = (keys >= 0) & (values >= 0)
        self._pairs, pair = np.unique(keys[known] * self._base + values[known], return_inverse=True)
        self._weights = np.bincount(pair, weights[known])
        self.totals = np.bincount(keys[known], weights[known], keys.max() + 2)[keys]  # The key -1 reads the last, 0.

    def weight(self, rows: Column, values: Column) -> Floats:
        wanted, pairs = self.keys[rows] * self._base + values, np.append(self._pairs, [np.iinfo(np.int64).max])
        found = np.searchsorted(pairs, wanted)
        return np.where(pairs[found] == wanted, np.append(self._weights, [0])[found], 0)

    def likeliest(self, rows: Column, count: int) -> Column:
        """For each row, the `count` commonest values among the rows with its key, padded with -1."""
        keys, values = np.divmod(self._pairs[np.lexsort((-self._weights, self._pairs // self._base))], self._base)
        first, end = (np.searchsorted(keys, self.keys[rows], side)[:, None] for side in ("left", "right"))
        places = first + np.arange(count)
        return np.append(values, [-1])[np.where(places < end, places, -1)]


def complete_column(
    store: Store, table: str, column: str, using: Sequence[str] | None, into: str, candidates: int, settings: Settings
) -> Learned:
    """See `Database.complete`."""
    relation = store.relation(table)
    target = _position(relation, column)
    if into in store.relations:
        raise Error(f"there is a table {into} already; drop it, or name another with into=")
    given = [_position(relation, name) for name in ([using] if isinstance(using, str) else using or ())]
    others = [i for i in dict.fromkeys(range(relation.arity) if using is None else given) if i != target]
    if not isinstance(candidates, int) or candidates < 1:
        raise Error(f"candidates must be a whole number from 1 up, not {candidates!r}")
    parts = [[i] for i in others] + [others] * (len(others) > 1)
    codes = ", ".join(f"{_code(part)} AS c{i}" for i, part in enumerate([[target], *parts]))
    query = f"SELECT id, coalesce(p, 1), {codes} FROM {relation.table} ORDER BY id"
    ids, weights, values, *keys = map(np.asarray, store.connection.execute(query).fetchnumpy().values())
    if np.count_nonzero((values >= 0) & (weights > 0)) < 2:
        raise Error(f"{table}.{column} has too few values to learn from; fill in at least two")
    contexts = [_Context(key, values, weights) for key in [*keys, np.zeros_like(values)]]
    names = [" & ".join(relation.columns[i].name for i in part) for part in parts]
    learned = _learn_contexts(Names.of("context", [*names, "(any row)"]), contexts, ids, values, weights, settings)

    with overtime():
        missing = np.flatnonzero(values < 0)
        rows, chosen, shares = _candidates(contexts, learned.values, missing, min(candidates, int(values.max()) + 1))
        example = np.zeros(values.max() + 2, ids.dtype)
        example[values] = ids
        _add_completed(store, relation, target, into, {"id": ids[rows], "donor": example[chosen], "share": shares})
    return learned


def _position(relation: Relation, column: str) -> int:
    return int(
        Names.of("column", (c.name for c in relation.columns)).positions([column], f"column of {relation.name}")[0]
    )


def _code(columns: Sequence[int]) -> str:
    cells = [f"a{i}" for i in columns]
    missing = " OR ".join(f"{cell} IS NULL" for cell in cells)
    return f"if({missing}, -1, dense_rank() OVER (ORDER BY {', '.join(cells)}) - 1)"


def _learn_contexts(
    names: Names, contexts: Sequence[_Context], ids: Column, values: Column, weights: Floats, settings: Settings
) -> Learned:
    rows = np.flatnonzero((values >= 0) & (weights > 0))
    rows = np.sort(np.random.default_rng(settings.seed).permutation(rows)[:_MOST_TRAINING_ROWS])
    same = np.column_stack([context.weight(rows, values[rows]) - weights[rows] for context in contexts]).clip(min=0)
    sharing = np.column_stack([context.totals[rows] - weights[rows] for context in contexts])
    available = sharing > 1e-9
    hit = np.divide(same, sharing, out=np.zeros_like(same), where=available).clip(max=1)

    circuit, count = mixture(Names({"row": ids[rows]}), hit, available), len(contexts)
    of_tuple = as_ints(np.append(np.arange(count), np.full(hit.size, FIXED)))
    parameters = Parameters.of(circuit.tuples, names, np.full(count, 1 / (count + 1)), of_tuple)
    learned = learn_parameters(
        circuit, Labels(circuit.answers, np.ones(len(rows)), weights[rows]), parameters, settings
    )
    return replace(learned, values=learned.values / learned.values.sum(), objective="prediction")


def _candidates(
    contexts: Sequence[_Context], trust: Floats, missing: Column, count: int
) -> tuple[Column, Column, Floats]:
    """(rows, values, probabilities): for each row, the likeliest values among the likeliest of each context."""
    values = np.sort(np.hstack([context.likeliest(missing, count) for context in contexts]), axis=1)
    values[:, 1:][values[:, 1:] == values[:, :-1]] = -1
    shares, total = np.zeros(values.shape), np.zeros((len(missing), 1))
    for context, weight in zip(contexts, trust, strict=True):
        sharing = context.totals[missing, None]
        shares += (
            weight * (values >= 0) * context.weight(missing[:, None], values) / np.where(sharing > 0, sharing, np.inf)
        )
        total += weight * (sharing > 0)
    best = np.argsort(-shares, axis=1, kind="stable")[:, :count]
    values, shares = np.take_along_axis(values, best, 1), np.take_along_axis(shares, best, 1) / total
    kept = (shares >= _LEAST_CANDIDATE) | (np.arange(count) == 0)
    return missing[np.nonzero(kept)[0]], values[kept], shares[kept].clip(max=1)


def _add_completed(store: Store, relation: Relation, target: int, into: str, found: dict[str, Column]) -> None:
    """A candidate copies its value from the row `donor`, and excludes its row's other candidates and alternatives."""
    taken = {column.name.lower() for column in relation.columns}
    p, one_of, start, end = (
        name + "_" * next(n for n in range(len(taken) + 1) if name + "_" * n not in taken)
        for name in ("probability", "one_of", "valid_from", "valid_to")
    )
    cells = [f"own.a{i} AS {identifier(column.name)}" for i, column in enumerate(relation.columns)]
    cells[target] = f"coalesce(own.a{target}, donor.a{target}) AS {identifier(relation.columns[target].name)}"
    cells += [f"own.valid_from AS {start}", f"own.valid_to AS {end}"] if relation.time else []
    group = f"coalesce('group ' || own.one_of, 'row ' || found.id) AS {one_of}"
    store.connection.register("lineagec_candidates", found)
    try:
        rows = store.connection.sql(
            f"""SELECT {", ".join(cells)}, own.p * coalesce(share, 1) AS {p}, {group} FROM {relation.table} AS own
            LEFT JOIN lineagec_candidates AS found ON found.id = own.id
            LEFT JOIN {relation.table} AS donor ON donor.id = found.donor ORDER BY own.id, share DESC, donor.id"""
        )
        store.add_table(into, rows, probability=p, one_of=one_of, valid=(start, end) if relation.time else None)
    finally:
        store.connection.unregister("lineagec_candidates")
