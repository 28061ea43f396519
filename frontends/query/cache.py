"""The circuits of recent queries, kept for as long as what they were made from is unchanged."""

from __future__ import annotations

from collections.abc import Hashable
from threading import Lock

from lineagec.compiler.model.circuit import Circuit
from lineagec.frontends.ground.grounding import Grounding
from lineagec.frontends.store import Store

_QUERIES_KEPT = 8


class Cache:
    def __init__(self, store: Store) -> None:
        self._store, self._lock = store, Lock()
        self._entries: dict[Hashable, tuple[Grounding, Circuit, int, int]] = {}

    def recall(self, key: Hashable) -> tuple[Grounding, Circuit] | None:
        """The circuit of an earlier query, with today's probabilities, if no row or rule has come or gone since."""
        with self._lock:
            entry = self._entries.pop(key, None)
        if entry is None or entry[2] != self._store.shape_version:
            return None
        grounding, circuit, _, version = entry
        if version == self._store.probability_version:
            return grounding, circuit
        grounding = grounding.refreshed(self._store)
        return grounding, circuit.revised(tuples=grounding.lineage.tuples)

    def remember(self, key: Hashable, grounding: Grounding, circuit: Circuit) -> None:
        with self._lock:
            self._entries[key] = grounding, circuit, self._store.shape_version, self._store.probability_version
            if len(self._entries) > _QUERIES_KEPT:
                del self._entries[next(iter(self._entries))]
