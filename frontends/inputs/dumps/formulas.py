"""Reads tables of formulas. An answer with several rows is their disjunction."""

from __future__ import annotations

import numpy as np

from lineagec.compiler.model.expressions import NODE_BASE, Expressions
from lineagec.compiler.model.lineage import Lineage
from lineagec.compiler.model.literals import FIRST_LEAF, as_ints, tuple_literals
from lineagec.compiler.progress import report
from lineagec.frontends.tables import Table
from lineagec.kernels.text.formula_parser import ParseError, Parser

from .answers import AnswerNumbers
from .cells import ColumnBuffers, require_in_all_parts, stream
from .probabilities import read_probabilities
from .references import link_answers

IS_HELPER = "is_helper"

_CONTEXT = 30  # An error shows this many characters of a formula.


def read_formulas(dump: Table, keys: list[str], column: str, probabilities: Table) -> Lineage:
    require_in_all_parts(dump, [*keys, column])
    source = read_probabilities(probabilities, textual=True)
    answers, parser, owners = AnswerNumbers(dump, keys), Parser(), [as_ints([])]
    shown, flags = [as_ints([])], _helper_flags(dump, keys)
    for first, batch in stream(dump, [*answers.sql, *flags, dump.text(column)], list):
        owners.append(answers.add(first, batch))
        shown += [owners[-1][batch[-2].values == 0]] if flags else []
        letters, offsets, _ = batch[-1]
        assert offsets is not None
        try:
            parser.parse(letters, offsets)
        except ParseError as error:
            row, at, problem = error.args
            text = letters[offsets[row - first] : offsets[row - first + 1]].tobytes()
            name = answers.finish()[0][int(owners[-1][row - first])]
            dump.refuse(row, f"in the formula of {name!r}{_excerpt(text, at)}: {problem}")

    report("building lineage")
    names, helper = answers.finish()
    helper[np.concatenate(shown)] = False
    kinds, ends, operands, rows = parser.expressions()
    expressions, roots = Expressions(kinds, ends, operands).with_disjunctions(np.concatenate(owners), rows, len(names))
    mentioned = ColumnBuffers(*parser.mentions()).numbered(source.ids)
    source.ids.freeze()
    operands = expressions.operands
    uses = (operands >= 2 * FIRST_LEAF) & (operands < 2 * NODE_BASE)
    mentions = operands[uses]
    operands[uses] = tuple_literals(mentioned)[(mentions >> 1) - FIRST_LEAF] | (mentions & 1)

    def first_use(position: int, name: str) -> int:
        return parser.row_of(int(np.argmax(mentioned == position)))

    unknown = source.ids.texts(len(source.tuples), len(source.ids))
    graph, roots = link_answers(dump, probabilities, len(source.tuples), unknown, expressions, names, roots, first_use)
    return Lineage(source.tuples, graph, names, roots, helper)


def _helper_flags(dump: Table, keys: list[str]) -> list[str]:
    """SQL for the optional column that is 0 where an answer is printed although its name is like a helper's."""
    if (column := dump.find(IS_HELPER)) is None or column in keys:
        return []
    return [f"coalesce(TRY_CAST({dump.text(column)} AS BOOLEAN), true)::BIGINT"]


def _excerpt(text: bytes, at: int) -> str:
    if not text:
        return ""
    before, after = text[:at].decode(errors="replace"), text[at:].decode(errors="replace")
    if not after:
        return f", at its end, after {before[-_CONTEXT:]!r}"
    return f", at character {len(before) + 1}, {after[:_CONTEXT]!r}"
