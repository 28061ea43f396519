"""Linear-chain conditional random fields (Lafferty, McCallum and Pereira, 2001) over a table of tokens."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, Unpack

import numpy as np

from lineagec.compiler.errors import Error, ImpossibleError
from lineagec.compiler.limits import LimitOptions, current, limited
from lineagec.compiler.model.literals import Column, Floats, as_ints
from lineagec.compiler.model.names import as_text
from lineagec.frontends.store.atoms import check_plain
from lineagec.frontends.tables import ResultTable, Source, Table, connect, identifier, open_table

from .columns import codes_of, distinct_texts, fetch, numbers_of, refuse_repeats, typed, values_of
from .template import ImpossibleRow, Template

if TYPE_CHECKING:
    from lineagec.frontends.store import Store

# Documents share a circuit if their lengths agree in this many leading bits. That pads them by a quarter at most, and
# takes four circuits for each doubling of the length.
_BITS_OF_A_LENGTH = 3
_BYTES_AN_ENTRY = 150  # for its tuple and its gates
_WIDEST_GAP = 700  # A label whose score is further below the best has a share that no double holds.
_SCORE = "{} <= 300 AND ({} >= -300 OR {} = '-inf')", "a score from -300 to 300, or -inf to forbid it"


class Chain:
    """A labelling's probability is in proportion to exp of the sum of its scores. Columns are taken in order:

    | table | columns |
    | --- | --- |
    | `tokens` | document, position, feature; a token has a row for each of its features |
    | `emissions` | feature, label, score |
    | `transitions` | label, next label, score |

    A pair that is not listed scores 0.
    """

    def __init__(self, tokens: Source, emissions: Source, transitions: Source) -> None:
        with connect() as connection:
            given = {"tokens": tokens, "emissions": emissions, "transitions": transitions}
            words, states, steps = (_three(open_table(rows, connection, label=name)) for name, rows in given.items())
            named = (states, 1), (steps, 0), (steps, 1)
            labels = list(dict.fromkeys(text for t, i in named for text in distinct_texts(t, t.columns[i])))
            if not labels:
                raise Error("emissions and transitions are both empty, so there are no labels")
            self.labels, features = typed(labels, states), distinct_texts(states, states.columns[0])
            self._transitions = _scores(steps, labels, labels)
            self._read_tokens(words, features, _scores(states, features, labels))

    def marginals(self, **limits: Unpack[LimitOptions]) -> ResultTable:
        """The probability of each label at each token: rows of document, position, label, probability."""
        marginals = np.empty_like(self._emissions)
        with limited("labelling", **limits):
            for template, alike, priors in self._by_length():
                for tokens in map(alike.__getitem__, template.batches(len(alike))):
                    with self._naming_impossible(tokens):
                        shares = template.marginals(priors[tokens].reshape(len(tokens), -1))
                    real = tokens >= 0
                    marginals[tokens[real]] = shares.reshape(*tokens.shape, -1)[real, : len(self.labels)]
        return ResultTable({**self._cells(), "probability": marginals.ravel()})

    def best(self, count: int = 1, **limits: Unpack[LimitOptions]) -> ResultTable:
        """Each document's likeliest labellings: rows of document, rank, position, label, its probability."""
        if not isinstance(count, int | np.integer) or count < 1:
            raise Error(f"the number of labellings must be a whole number from 1 up, not {count!r}")
        found: list[tuple[Column, ...]] = [(as_ints([]),) * 3 + (np.empty(0),)]
        with limited("labelling", **limits):
            for template, tokens, priors in self._by_length():
                with self._naming_impossible(tokens):
                    rows, labels, shares = template.likeliest(priors[tokens].reshape(len(tokens), -1), count)
                ranks, real = 1 + np.arange(len(rows)) - np.searchsorted(rows, rows), tokens[rows] >= 0
                lengths = real.sum(axis=1)
                found.append((tokens[rows][real], ranks.repeat(lengths), labels[real], shares.repeat(lengths)))
        tokens, ranks, labels, shares = map(np.concatenate, zip(*found, strict=True))
        order = np.argsort(self._starts.repeat(self._lengths)[tokens], kind="stable")
        keys = {
            "document": self._documents[tokens[order]],
            "rank": ranks[order],
            "position": self._positions[tokens[order]],
        }
        return ResultTable({**keys, "label": self.labels[labels[order]], "probability": shares[order]})

    def add_to(self, database: Store, name: str = "label") -> None:
        """Add the uncertain relation name(Document, Position, Label), with the tables and rules that correlate it."""
        check_plain(name)
        size, inner = len(self.labels), np.delete(np.arange(len(self._positions)), self._starts)
        tokens = np.arange(len(self._positions)).repeat(size)
        pairs = {"label": self.labels.repeat(size), "next": np.tile(self.labels, size)}
        steps = {
            "document": self._documents[inner],
            "position": self._positions[inner - 1],
            "next": self._positions[inner],
        }
        with database.transaction():
            database.add_table(name, {**self._cells(), "p": self._priors.ravel(), "one_of": tokens})
            database.add_table(f"{name}_token", {"document": self._documents, "position": self._positions})
            database.add_table(f"{name}_next", steps)
            database.add_table(f"{name}_transition", {**pairs, "weight": np.exp(self._transitions).ravel()})
            database.add_rules(
                f":- {name}_token(D, I), \\+ {name}(D, I, _).\n"
                f"world_weight(W) :- {name}_next(D, I, J), {name}(D, I, A), {name}(D, J, B), "
                f"{name}_transition(A, B, W).",
                f"the rules of {name}",
            )

    def _read_tokens(self, table: Table, features: list[str], scores: Floats) -> None:
        """Number the tokens in order, and sum the scores of their features."""
        from scipy.sparse import csr_array

        document, position, feature = table.columns
        table = table.typed(text=[feature])
        if not table.types[position].endswith(("INT", "INTEGER")) and table.first("true"):
            raise Error(f"{table.label}: the second column, {position}, must hold each token's position as an integer")
        documents, positions = values_of(table, document), values_of(table, position)
        codes = codes_of(table, feature, features)
        if documents.dtype.kind == "T":
            ranks = codes_of(table, document, distinct_texts(table, document))
        else:
            ranks = fetch(table, identifier(document))
        order = np.lexsort((positions, ranks))
        new_document, new_token = np.ones((2, len(order)), bool)
        new_document[1:] = ranks[order[1:]] != ranks[order[:-1]]
        new_token[1:] = new_document[1:] | (positions[order[1:]] != positions[order[:-1]])
        self._documents, self._positions = documents[order[new_token]], positions[order[new_token]]
        self._starts = np.flatnonzero(new_document[new_token])
        self._lengths = np.diff(self._starts, append=len(self._positions))
        known = (codes[order] >= 0) & (codes[order] < len(features))
        entries = np.ones(known.sum()), ((new_token.cumsum() - 1)[known], codes[order][known])
        self._emissions = csr_array(entries, shape=(len(self._positions), len(features))) @ scores

    @cached_property
    def _priors(self) -> Floats:
        if (hopeless := np.isneginf(self._emissions).all(axis=1)).any():
            raise self._impossible(int(hopeless.argmax()))
        priors = _softmax(self._emissions)
        if (lost := (priors < np.exp(-_WIDEST_GAP)) & np.isfinite(self._emissions)).any():
            token = int(lost.any(axis=1).argmax())
            raise Error(
                f"the scores of two labels differ by more than {_WIDEST_GAP} in the document {self._documents[token]} "
                f"at position {self._positions[token]}; scale the scores down, or write -inf to forbid a label"
            )
        return priors

    def _cells(self) -> dict[str, Column]:
        size = len(self.labels)
        keys = {"document": self._documents.repeat(size), "position": self._positions.repeat(size)}
        return {**keys, "label": np.tile(self.labels, len(self._positions))}

    def _by_length(self) -> Iterator[tuple[Template, Column, Floats]]:
        """For the documents of about one length: their network, a row of tokens for each, and the tokens' priors.

        Shorter documents are padded with token -1, which has a label of its own that may follow any other.
        """
        grain = 1 << np.maximum(np.frexp(self._lengths)[1] - _BITS_OF_A_LENGTH, 0)
        rounded, steps = -(-self._lengths // grain) * grain, np.exp(self._transitions)
        if (self._lengths != rounded).any():
            with_padding = np.pad(steps, (0, 1)), np.pad(self._priors, (0, 1))
            with_padding[0][:, -1] = with_padding[1][-1, -1] = 1
        for alike in (np.flatnonzero(rounded == each) for each in np.unique(rounded)):
            length = int(self._lengths[alike].max())
            real = np.arange(length) < self._lengths[alike, None]
            table, priors = (steps, self._priors) if real.all() else with_padding
            current().reserve(_BYTES_AN_ENTRY * length * table.size)
            scopes = list(pairwise(range(length)))
            template = Template([len(table)] * length, scopes, np.tile(table.ravel(), length - 1))
            yield template, np.where(real, self._starts[alike, None] + np.arange(length), -1), priors

    @contextmanager
    def _naming_impossible(self, tokens: Column) -> Iterator[None]:
        try:
            yield
        except ImpossibleRow as error:
            raise self._impossible(int(tokens[error.row, 0])) from None

    def _impossible(self, token: int) -> Error:
        return ImpossibleError(f"the scores of -inf forbid every labelling of the document {self._documents[token]}")

    def __repr__(self) -> str:
        counts = f"{len(self._starts):,} documents, {len(self._positions):,} tokens"
        return f"<Chain: {counts}, labels {', '.join(as_text(self.labels).tolist())}>"


def _three(table: Table) -> Table:
    if len(table.columns) != 3:
        raise Error(f"{table.label} must have three columns, not {', '.join(table.columns)}; see help(lineagec.Chain)")
    return table


def _scores(table: Table, rows: list[str], columns: list[str]) -> Floats:
    """A table of pairs and scores as a matrix."""
    first, second, score = table.columns
    values_of(table, first), values_of(table, second)
    cells = codes_of(table, first, rows).astype(np.int64) * len(columns) + codes_of(table, second, columns)
    refuse_repeats(table, cells, f"{first} and {second}")
    scores = np.zeros(len(rows) * len(columns))
    scores[cells] = numbers_of(table, score, *_SCORE)
    return scores.reshape(len(rows), len(columns))


def _softmax(scores: Floats) -> Floats:
    """The softmax of each row. It is all 0 where every score is -inf."""
    shares: Floats = np.exp(scores - scores.max(axis=1, keepdims=True, initial=-np.finfo(float).max))
    shares /= np.maximum(shares.sum(axis=1, keepdims=True), 1)
    return shares
