"""Linear-chain conditional random fields (Lafferty, McCallum and Pereira, 2001) over a table of tokens."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from typing import TYPE_CHECKING, Unpack

import numpy as np

from lineagec.compiler.errors import Error, ImpossibleError
from lineagec.compiler.limits import LimitOptions, current, limited
from lineagec.compiler.model.literals import Column, Floats, as_ints
from lineagec.compiler.model.names import as_text
from lineagec.frontends.store import check_plain
from lineagec.frontends.tables import ResultTable, Source, Table, connect, open_table

from .columns import coded, codes_of, is_integer, numbers_of, refuse_repeats, typed, values_of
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
            (features, emitted), (before, after) = (
                [coded(table, column, full=True) for column in table.columns[:2]] for table in (states, steps)
            )
            if not (labels := list(dict.fromkeys([*emitted.texts, *before.texts, *after.texts]))):
                raise Error("emissions and transitions are both empty, so there are no labels")
            self.labels = typed(labels, states)
            self._transitions = _scores(steps, before.among(labels), after.among(labels), len(labels), len(labels))
            scores = _scores(states, features.codes, emitted.among(labels), len(features.texts), len(labels))
            self._read_tokens(words, features.texts, scores)

    def marginals(self, **limits: Unpack[LimitOptions]) -> ResultTable:
        """The probability of each label at each token: rows of document, position, label, probability."""
        marginals = np.empty((len(self._positions), len(self.labels)))
        with limited("labelling", **limits):
            for template, tokens, weights in self._batches():
                with self._naming_impossible(tokens):
                    shares = template.marginals(weights).reshape(*tokens.shape, -1)
                marginals[tokens[tokens >= 0]] = shares[tokens >= 0, : len(self.labels)]
        return ResultTable({**self._cells(), "probability": marginals.ravel()})

    def best(self, count: int = 1, **limits: Unpack[LimitOptions]) -> ResultTable:
        """Each document's likeliest labellings: rows of document, rank, position, label, its probability."""
        if not isinstance(count, int | np.integer) or count < 1:
            raise Error(f"the number of labellings must be a whole number from 1 up, not {count!r}")
        found: list[tuple[Column, ...]] = [(as_ints([]),) * 3 + (np.empty(0),)]
        with limited("labelling", **limits):
            for template, tokens, weights in self._batches():
                with self._naming_impossible(tokens):
                    rows, labels, shares = template.likeliest(weights, count)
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

    def add_to(self, database: Store, name: str = "label", **limits: Unpack[LimitOptions]) -> None:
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
        with database.transaction(), limited(f"adding {name}", **limits):
            database.add_table(
                name, {**self._cells(), "p": self._priors(np.arange(len(self._positions))).ravel(), "one_of": tokens}
            )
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
        """Number the tokens in order, and note the features of each."""
        from scipy.sparse import csr_array

        document, position, feature = table.columns
        codes, table = codes_of(table, feature, features), table.typed(text=[feature])
        if not is_integer(table, position) and table.first("true"):
            raise Error(f"{table.label}: the second column, {position}, must hold each token's position as an integer")
        documents, positions = values_of(table, document), values_of(table, position)
        ranks = coded(table, document).codes if documents.dtype.kind == "T" else documents
        order = np.lexsort((positions, ranks))
        ranks, positions, codes = ranks[order], positions[order], codes[order]
        new_document, new_token = np.ones((2, len(order)), bool)
        new_document[1:] = ranks[1:] != ranks[:-1]
        new_token[1:] = new_document[1:] | (positions[1:] != positions[:-1])
        self._documents, self._positions = documents[order[new_token]], positions[new_token]
        self._starts = np.flatnonzero(new_document[new_token])
        self._lengths = np.diff(self._starts, append=len(self._positions))
        # A feature that is missing or unknown reads the last row, which is 0.
        rows = np.ones(len(codes)), codes % (len(scores) + 1), np.append(np.flatnonzero(new_token), [len(codes)])
        self._features = csr_array(rows, (len(self._positions), len(scores) + 1))
        self._emissions = np.pad(scores, ((0, 1), (0, 0)))

    def _priors(self, tokens: Column) -> Floats:
        """For each of these tokens, the distribution of its label that its features alone give."""
        scores = self._features[tokens] @ self._emissions
        if (priors := _softmax(scores)).min(initial=1) >= np.exp(-_WIDEST_GAP):
            return priors
        if (hopeless := np.isneginf(scores).all(axis=1)).any():
            raise self._impossible(int(tokens[hopeless.argmax()]))
        if (lost := (priors < np.exp(-_WIDEST_GAP)) & np.isfinite(scores)).any():
            token = int(tokens[lost.any(axis=1).argmax()])
            raise Error(
                f"the scores of two labels differ by more than {_WIDEST_GAP} in the document {self._documents[token]} "
                f"at position {self._positions[token]}; scale the scores down, or write -inf to forbid a label"
            )
        return priors

    def _cells(self) -> dict[str, Column]:
        size = len(self.labels)
        keys = {"document": self._documents.repeat(size), "position": self._positions.repeat(size)}
        return {**keys, "label": np.tile(self.labels, len(self._positions))}

    def _batches(self) -> Iterator[tuple[Template, Column, Floats]]:
        """Some documents of about one length: their network, and for each a row of tokens and a row of weights.

        Shorter documents are padded with token -1, which has a label of its own that may follow any other.
        """
        grain = 1 << np.maximum(np.frexp(self._lengths)[1] - _BITS_OF_A_LENGTH, 0)
        rounded, size = -(-self._lengths // grain) * grain, len(self.labels)
        for alike in (np.flatnonzero(rounded == each) for each in np.unique(rounded)):
            length, is_padded = int(self._lengths[alike].max()), bool(np.ptp(self._lengths[alike]))
            table = np.pad(np.exp(self._transitions), (0, int(is_padded)))
            table[:, size:] = 1
            current().reserve(_BYTES_AN_ENTRY * length * table.size)
            template = Template(
                [len(table)] * length, list(pairwise(range(length))), np.tile(table.ravel(), length - 1)
            )
            for documents in map(alike.__getitem__, template.batches(len(alike))):
                real = np.arange(length) < self._lengths[documents, None]
                tokens = np.where(real, self._starts[documents, None] + np.arange(length), -1)
                weights = priors = self._priors(tokens[real])
                if is_padded:
                    weights = np.zeros((*real.shape, size + 1))
                    weights[real, :size], weights[~real, size] = priors, 1
                yield template, tokens, weights.reshape(len(tokens), -1)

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


def _scores(table: Table, rows: Column, columns: Column, height: int, width: int) -> Floats:
    """A table of pairs and scores as a matrix, given the row and the column of each pair."""
    first, second, score = table.columns
    cells, scores = rows.astype(np.int64) * width + columns, np.zeros(height * width)
    refuse_repeats(table, cells, f"{first} and {second}")
    scores[cells] = numbers_of(table, score, *_SCORE)
    return scores.reshape(height, width)


def _softmax(scores: Floats) -> Floats:
    """The softmax of each row. It is all 0 where every score is -inf."""
    shares: Floats = scores.T.copy()  # NumPy reduces short rows slowly, so they are turned into columns.
    shares -= shares.max(axis=0, initial=-np.finfo(float).max)
    np.exp(shares, out=shares)
    shares /= np.maximum(shares.sum(axis=0), 1)
    return np.ascontiguousarray(shares.T)
