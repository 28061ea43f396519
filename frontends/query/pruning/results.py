"""Answers that were ranked without a factor that they share."""

from __future__ import annotations

from collections.abc import Callable

from lineagec.compiler.caching import cached_property
from lineagec.compiler.errors import Error
from lineagec.compiler.model.lineage import Lineage
from lineagec.frontends.store import Store
from lineagec.frontends.tables import ResultTable

from ..answers import Answers


class RankedAnswers(Answers):
    """`whole` grounds the lineage with that factor, when it is first read."""

    def __init__(self, ranking: Answers, store: Store, whole: Callable[[], Lineage]) -> None:
        ResultTable.__init__(self, ranking.columns)
        self._names, self._whole, self._circuit = ranking.lineage.answers, whole, None
        self._store, self._version = store, store.shape_version

    @cached_property
    def lineage(self) -> Lineage:  # type: ignore[override]
        if self._store.shape_version != self._version:
            raise Error("the database has changed since these answers were ranked; ask again for their lineage")
        whole = self._whole()
        return whole.take(whole.answers.positions(self._names))
