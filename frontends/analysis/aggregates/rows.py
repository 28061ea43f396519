"""Keeps a sum from dropping equal amounts, whose rows make one answer unless a key tells them apart."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lineagec.compiler.errors import Error, SumInDoubt
from lineagec.compiler.limits import LimitOptions, limited
from lineagec.compiler.model.cone import cone_of
from lineagec.compiler.model.lineage import Lineage
from lineagec.compiler.model.names import Names
from lineagec.compiler.options import option
from lineagec.frontends.analysis.timeline_plots import VALID
from lineagec.frontends.inputs import Given
from lineagec.frontends.inputs.networks import Network

from .columns import grouped, natural, numbers_of
from .timelines import has_pieces


def rows_to_sum(
    source: Any, lineage: Lineage, given: Given, of: str | ArrayLike, by: str | Sequence[str], limits: LimitOptions
) -> Lineage:
    """`lineage`, which is that of the source, or else one with an answer for each row that supplies the amounts."""
    numbers_of(lineage.answers, of)  # This names a column that is missing or holds no numbers.
    if (summands := getattr(source, "summands", None)) is None:
        _refuse_unknown_rows(lineage, of, by)
        return lineage
    with limited("finding the rows to sum", **limits):
        if not isinstance(of, str):
            summands.check_array(_columns_behind(lineage.answers, of))
            return lineage
        counted: Lineage = summands.of_column(source.lineage, of)
    in_pieces = has_pieces(counted.answers)
    if counted is source.lineage or (len(counted.roots) == len(source.lineage.roots) and not in_pieces):
        return lineage
    if in_pieces and getattr(source, "lacks_pieces", False):
        raise SumInDoubt(f"these are only some pieces of time, in which equal values of {of} may merge; sum them all")
    if given:
        raise Error(f"some answers stand for several rows; in place of {option('given')}, add evidence to the rules")
    return counted


def _columns_behind(answers: Names, of: ArrayLike) -> list[str]:
    """The key columns that the amounts may come from. A lone one is an id, unless the amounts are linear in it."""
    keys = [key for key in answers.columns if key not in VALID]
    if len(keys) == 1:
        return _columns_of_amounts(answers, of)
    return [key for key in keys if natural(answers.columns[key]).dtype.kind in "iuf"]


def _columns_of_amounts(answers: Names, of: str | ArrayLike) -> list[str]:
    """The column `of`, or those in which an array is linear."""
    if isinstance(of, str):
        return [of]
    amounts, found = numbers_of(answers, of).astype(float), list[str]()
    for key, column in answers.columns.items():
        if len(amounts) and key not in VALID and (cells := natural(column)).dtype.kind in "iuf":
            x, y = cells - cells.mean(), amounts - amounts.mean()
            found += [key] * bool((x @ y) ** 2 >= 0.999 * (x @ x) * (y @ y))  # The margin allows for rounding.
    return found


def _refuse_unknown_rows(lineage: Lineage, of: str | ArrayLike, by: str | Sequence[str]) -> None:
    """With no database to ask, an answer is known to be one row if it has one derivation, or an id."""
    if lineage.omits_certain_rows:
        raise SumInDoubt(
            "this lineage does not show how many rows gave each answer; sum what db.query or db.ground returns"
        )
    answers, headings = lineage.answers, _columns_of_amounts(lineage.answers, of)
    if not headings or isinstance(lineage, Network) or not _has_disjunction(lineage):
        return
    others = [key for key in answers.columns if key.lower() not in map(str.lower, headings)]
    ids = {*map(str.lower, others)} - {*map(str.lower, [by] if isinstance(by, str) else by)}
    if not ids or not 1 < len(answers) == len(grouped(answers, others)[0]):
        raise SumInDoubt(
            f"some answers have several derivations, which may be rows with equal values of {' or '.join(headings)}; "
            "keep among the key columns one that tells such rows apart, such as their id"
        )


def _has_disjunction(lineage: Lineage) -> bool:
    """A disjunction is a negated gate."""
    cone = cone_of(lineage.tuples, lineage.graph, lineage.roots)
    literals = np.append(cone.graph.arrays()[2], cone.roots)
    return bool((literals[literals >= 2 * cone.graph.first_gate] & 1).any())
