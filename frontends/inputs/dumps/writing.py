"""Writes lineage as formulas: for people to read, and as a dump that `read` takes back."""

from __future__ import annotations

import os
import re
from decimal import Decimal, localcontext
from typing import Any, Unpack

import numpy as np

from lineagec.compiler.errors import Error
from lineagec.compiler.limits import LimitOptions, limited
from lineagec.compiler.model.cone import Cone, cone_of
from lineagec.compiler.model.lineage import HELPER_PREFIX, Lineage
from lineagec.compiler.model.literals import Column
from lineagec.compiler.model.names import as_text
from lineagec.compiler.model.tuples import INDEPENDENT, Role, Tuples
from lineagec.frontends.inputs.sources import lineage_of
from lineagec.frontends.tables import NEARLY_CERTAIN, ResultTable, check_format, write_file
from lineagec.kernels.text.formula_writer import Speller

from .answers import CONDITIONS
from .cells import ColumnBuffers
from .formulas import IS_HELPER
from .probabilities import IS_COMPLETE, TUPLE_ROLE

_NEEDS_QUOTES = re.compile(r'[\s~&^|(),"¬∧∨⊗⊕]|^(true|false|)$', re.IGNORECASE)  # noqa: RUF001


def formula_of(lineage: Any, answer: object, limit: int = 2000) -> str:
    """One answer's formula in full, or up to about `limit` characters and "..."."""
    lineage = lineage_of(lineage)
    cone = cone_of(lineage.tuples, lineage.graph, lineage.roots[lineage.answers.positions([answer], "answer")])
    return _speller(cone).expanded(int(cone.roots[0]), limit)


def dump_tables(lineage: Any, **limits: Unpack[LimitOptions]) -> tuple[ResultTable, ResultTable]:
    """A table of formulas, and the probabilities of the tuples in it.

    A gate that is used twice becomes a helper, so the size is that of the lineage. Conditions become `_conditions`.
    """
    with limited("writing the formulas", **limits):
        return _tables_of(lineage_of(lineage))


def _tables_of(lineage: Lineage) -> tuple[ResultTable, ResultTable]:
    kept = ~(lineage.helper & (lineage.answers.text == CONDITIONS))
    cone = cone_of(lineage.tuples, lineage.graph, np.concatenate([lineage.roots[kept], lineage.conditions]))
    answers, count = lineage.answers.text[kept], np.count_nonzero(kept)
    answers[answers == ""] = '""'  # A dump's row needs a name.
    _check_names(answers, has_conditions=bool(len(lineage.conditions)))
    prefix = "_g"
    while any(np.strings.startswith(names, prefix).any() for names in (answers, cone.tuples.names.text)):
        prefix += "g"
    formulas = _speller(cone).with_helpers(cone.roots, prefix)
    helpers = [f"{prefix}{number}" for number in range(1, len(formulas) - len(cone.roots) + 1)]
    names = np.concatenate([answers, as_text(helpers)])
    conditions, formulas[count : len(cone.roots)] = formulas[count : len(cone.roots)], []
    if conditions:
        names = np.append(names, as_text([CONDITIONS]))
        formulas.append(" & ".join(f"({formula})" if " | " in formula else formula for formula in conditions))
    columns = {"answer": names, "lineage": as_text(formulas)}
    is_helper = np.append(lineage.helper[kept], np.ones(len(names) - count, bool))
    if (np.strings.startswith(names, HELPER_PREFIX) & ~is_helper).any():
        columns[IS_HELPER] = is_helper
    return ResultTable(columns), _probability_table(cone.tuples)


def write(
    lineage: Any, dump: str | os.PathLike[str], probs: str | os.PathLike[str], **limits: Unpack[LimitOptions]
) -> None:
    """Write a table of formulas and one of probabilities, as CSV, TSV, Parquet or JSON Lines by their extensions."""
    lineage = lineage_of(lineage)
    if lineage.tuples.scale is not None:
        raise Error("this lineage has weights, which a table of probabilities cannot hold; write it as DIMACS")
    if os.path.realpath(dump) == os.path.realpath(probs):
        raise Error(f"the dump and its probabilities need a file each, not both {os.fspath(dump)}")
    for path in dump, probs:
        check_format(path)
    with limited("writing the dump", **limits):
        for table, path in zip(_tables_of(lineage), (dump, probs), strict=True):
            write_file(table.columns, path, verbatim=True)


def _check_names(answers: Column, has_conditions: bool) -> None:
    """Rows of one name would be read back as one answer."""
    names = np.sort(np.append(answers, as_text([CONDITIONS] * has_conditions)))
    if len(repeated := names[1:][names[1:] == names[:-1]]):
        raise Error(f"two answers would be written under the name {repeated[0]!r}, and read as one; tell them apart")


def _speller(cone: Cone) -> Speller:
    spelled = ['"' + id.replace('"', '""') + '"' if _NEEDS_QUOTES.search(id) else id for id in cone.tuples.names]
    letters, offsets, _ = ColumnBuffers.of(spelled)
    assert offsets is not None
    return Speller(cone.graph, letters, offsets)


def _probability_table(tuples: Tuples) -> ResultTable:
    columns: dict[str, Column] = {"id": tuples.names.text, "p": _spelled_probabilities(tuples)}
    if tuples.group_count:
        columns["one_of"] = np.where(tuples.group == INDEPENDENT, "", as_text(tuples.group + 1))
    if tuples.complete is not None and tuples.complete.any():
        columns[IS_COMPLETE] = np.append(tuples.complete, False)[tuples.group]
    if tuples.role is not None and tuples.role.any():
        columns[TUPLE_ROLE] = as_text([role.name.lower() for role in Role])[tuples.role]
    return ResultTable(columns)


def _spelled_probabilities(tuples: Tuples) -> Column:
    """The doubles, or else text in which a small complement or remainder has digits of its own."""
    remainder = np.empty(0) if tuples.remainder is None else tuples.remainder
    nearly_full = np.flatnonzero((remainder > 0) & (remainder < 1 - NEARLY_CERTAIN))
    if tuples.complement is None and not len(nearly_full):
        return tuples.probability
    texts, (offsets, members) = as_text(tuples.probability), tuples.members
    with localcontext(prec=37):  # The reader takes 36 places.
        if tuples.complement is not None:
            near_one = tuples.probability > NEARLY_CERTAIN
            texts[near_one] = [str(1 - Decimal(repr(absent))) for absent in tuples.complement[near_one].tolist()]
        for group in nearly_full:
            rivals = members[offsets[group] : offsets[group + 1]]
            largest = rivals[tuples.probability[rivals].argmax()]
            others = sum(map(Decimal, texts[rivals[rivals != largest]].tolist()))
            texts[largest] = str(1 - others - Decimal(str(remainder[group])))
    return texts
