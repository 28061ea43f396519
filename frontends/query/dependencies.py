"""What a result was made from, so that a change to anything else leaves it valid."""

from __future__ import annotations

from collections.abc import Iterable
from copy import copy

from lineagec.compiler.errors import Error
from lineagec.frontends.language import Clause, Predicate, Program, Query, spell_text
from lineagec.frontends.store import Relation, Store


def rules_of(program: Program) -> tuple[tuple[str, str], ...]:
    """The texts that a program was read from, as a store lists them."""
    return tuple((source.origin, source.text) for source in program.sources)


class Dependencies:
    """These predicates and tables, as the program and the store have them now.

    With no predicates, anything may have been read.
    """

    def __init__(
        self,
        store: Store,
        program: Program,
        predicates: Iterable[Predicate],
        tables: Iterable[str] = (),
        *,
        on_queries: bool = False,
    ) -> None:
        self._store, self._on_queries = store, on_queries
        self._names = {predicate.name for predicate in predicates}
        self._names.update(map(spell_text, tables) if self._names else ())
        self._rules, self._views, self._rows = rules_of(program), dict(store.views), self._versions("rows_version")
        self._probabilities, self.tables = self._versions("probability_version"), self._tables()

    def same_lineage(self) -> bool:
        """Whether grounding again would give the same lineage, perhaps with other probabilities."""
        rules, known = self._store.rules, self._rules
        if self._rows != self._versions("rows_version") or rules[: len(known)] != known:
            return False
        if self._views != self._store.views or any(self._is_changed_by(text) for _, text in rules[len(known) :]):
            return False
        self._rules = rules
        return True

    def same_values(self) -> bool:
        return self._probabilities == self._versions("probability_version") and self.same_lineage()

    def with_new_probabilities(self) -> Dependencies:
        renewed = copy(self)
        renewed._probabilities, renewed.tables = self._versions("probability_version"), self._tables()
        return renewed

    def with_new_rows(self) -> Dependencies:
        renewed = self.with_new_probabilities()
        renewed._rows = self._versions("rows_version")
        return renewed

    def _versions(self, kind: str) -> dict[str, int]:
        return {name: getattr(table, kind) for name, table in self._tables().items()}

    def _tables(self) -> dict[str, Relation]:
        """A table that is added under the name of a predicate changes that predicate too."""
        tables, names = self._store.relations.items(), self._names
        return {name: table for name, table in tables if not names or spell_text(name) in names}

    def _is_changed_by(self, text: str) -> bool:
        """Evidence, constraints, weights and ontology rules bear on every query. A clause bears on its heads."""
        added = Program()
        try:
            added.read(text)
        except Error:
            return True
        listing = added.listing
        heads = {listing.predicates[head] for head in listing.heads}
        for statement in added.statements:
            if isinstance(statement, Clause) and not (statement.conjoined or statement.unnamed):
                heads.update(head.atom.predicate for head in statement.heads)
            elif self._on_queries or not isinstance(statement, Query):
                return True
        if not self._names or added.unread or listing.evidence or (self._on_queries and listing.queries):
            return True
        return any(head.name in self._names for head in heads)
