"""Fetches the groundings of many rules with few statements.

DuckDB takes about a millisecond to plan and start a join, however small. As one branch of a union, the same join takes
a third of that. A rule that only renames the columns of arrays that are already in memory needs no statement at all.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from copy import copy
from math import prod
from typing import NamedTuple

import numpy as np

from lineagec.compiler.errors import Error
from lineagec.compiler.model.literals import Column, Ints, as_ints
from lineagec.frontends.language import Builtin, Rule

from .select import HOLDS, Select
from .values import SQL_TYPES, Value
from .workspace import FEW_ROWS, Workspace

# A statement of this many branches has little fixed cost left to share, and longer ones take longer to optimise.
_MAX_BRANCHES = 32
# Up to this many combinations of rows are tried one by one, which is quicker than setting up a hash join. That was
# measured to save a third of a millisecond for each join of tables with 20 rows.
_FEW_COMBINATIONS = 2500
# What a branch puts in the columns of other branches. NULL would do, but NumPy is slow with masked arrays.
_FILLERS = {"BIGINT": "0", "DOUBLE": "0e0", "VARCHAR": "''"}


class Fetch(NamedTuple):
    """Asks for some `values` and some `numbers` of atoms in each row of a join that grounds the rule."""

    rule: Rule
    select: Select
    values: Sequence[Value]
    numbers: Sequence[str]


Fetched = tuple[list[Column], list[Ints]]


def fetch_all(space: Workspace, requests: Sequence[Fetch]) -> Iterator[Fetched]:
    """The results in order. A large one is fetched only when its turn comes, to save memory."""
    for request, found in zip(requests, fetch_small(space, requests), strict=True):
        yield found or fetch_one(space, request)


def fetch_small(space: Workspace, requests: Sequence[Fetch]) -> list[Fetched | None]:
    """The results that are in memory or have few rows, and None for the others."""
    results = [in_memory(space, request) for request in requests]
    small = [at for at, request in enumerate(requests) if not results[at] and is_small(space, request)]
    for start in range(0, len(small), _MAX_BRANCHES):
        chunk = small[start : start + _MAX_BRANCHES]
        with suppress(Error):  # Fetched alone, the rule at fault reports the error at its own place.
            for at, found in zip(chunk, _fetch_union(space, [requests[at] for at in chunk]), strict=True):
                results[at] = found
    return results


def is_small(space: Workspace, request: Fetch) -> bool:
    """Whether the request reads few rows, and gives only numbers and text."""
    extents = (space.extents.get(atom.predicate) for atom in request.rule.atoms)
    plain = all(SQL_TYPES[value.kind] in _FILLERS for value in request.values)
    return plain and sum(extent.count for extent in extents if extent) <= FEW_ROWS


def in_memory(space: Workspace, request: Fetch) -> Fetched | None:
    """The result, if it consists of whole columns of one extent whose arrays the workspace has kept."""
    rule, select, values, numbers = request
    if len(rule.body) != 1 or not rule.positives or select.conditions:
        return None
    extent = space.extents[rule.positives[0].predicate]
    if extent.sql not in space.arrays:
        return None
    ids, *columns = space.arrays[extent.sql]
    cells = {value.sql: column for value, column in zip(extent.values("t0"), columns, strict=True)}
    if any(value.sql not in cells for value in values) or not {HOLDS, extent.signed("t0")}.issuperset(numbers):
        return None
    signed = [np.ones(len(ids), np.int32) if sql == HOLDS else as_ints(2 * (ids + extent.first)) for sql in numbers]
    return [cells[value.sql] for value in values], signed


def slots_for(types: Iterable[str]) -> list[str]:
    """Names for columns of these SQL types, so that the branches of a union can share the columns of each type."""
    seen: Counter[str] = Counter()
    return [f"{name}_{seen.update([name]) or seen[name]}" for name in types]


def union_all(branches: list[str]) -> str:
    """The union is a balanced tree, since DuckDB limits the depth of a statement."""
    if len(branches) == 1:
        return branches[0]
    half = len(branches) // 2
    return f"({union_all(branches[:half])}) UNION ALL ({union_all(branches[half:])})"


def _branch(space: Workspace, request: Fetch, columns: Iterable[str]) -> str:
    """Even small inputs can have a large join, so a branch stops once it has more than FEW_ROWS rows."""
    rule, select = request.rule, request.select
    atoms = [*rule.positives, rule.head] if rule.head.predicate in space.extents else rule.positives
    # Arithmetic could fail on rows that the join would have excluded, so only plain joins try every combination.
    plain = all(literal.operator == "\\=" for literal in rule.body if isinstance(literal, Builtin))
    few = prod(space.extents[atom.predicate].count for atom in atoms) <= _FEW_COMBINATIONS
    if plain and few and select.conditions and len(rule.atoms) == len(rule.positives):
        select = copy(select)
        select.conditions = [f"coalesce({' AND '.join(select.conditions)}, false)"]  # DuckDB cannot hash this.
    return select.sql(columns) + ("" if plain and few else f" LIMIT {FEW_ROWS + 1}")


def fetch_one(space: Workspace, request: Fetch) -> Fetched:
    rule, select, values, numbers = request
    cells = [*(value.sql for value in values), *(f"CAST({sql} AS INTEGER)" for sql in numbers)]
    columns = space.columns(select.sql(f"{cell} AS c{i}" for i, cell in enumerate(cells)), rule.head.place)
    return columns[: len(values)], [*map(as_ints, columns[len(values) :])]


def _fetch_union(space: Workspace, requests: list[Fetch]) -> Iterator[Fetched | None]:
    own = [slots_for([*(SQL_TYPES[v.kind] for v in each.values), *["BIGINT"] * len(each.numbers)]) for each in requests]
    slots = list(dict.fromkeys(slot for each in own for slot in each))
    branches = []
    for number, (request, names) in enumerate(zip(requests, own, strict=True)):
        cells = dict(zip(names, [*(value.sql for value in request.values), *request.numbers], strict=True))
        filled = (f"{cells.get(slot) or _FILLERS[slot.partition('_')[0]]} AS {slot}" for slot in slots)
        branches.append(_branch(space, request, [f"{number} AS branch", *filled]))
    branch, *fetched = space.columns(union_all(branches))
    order = np.argsort(branch, kind="stable")
    columns = {slot: column[order] for slot, column in zip(slots, fetched, strict=True)}
    ends = np.searchsorted(branch[order], np.arange(len(requests) + 1)).tolist()
    for request, names, start, end in zip(requests, own, ends, ends[1:], strict=False):
        parts, arity = [columns[name][start:end] for name in names], len(request.values)
        yield (parts[:arity], [*map(as_ints, parts[arity:])]) if end - start <= FEW_ROWS else None
