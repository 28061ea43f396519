"""A network from arrays in memory."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping, Sequence
from itertools import chain
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from lineagec.compiler.errors import Error
from lineagec.compiler.model.literals import Floats

from .factor_graph import FactorGraph

Tables: TypeAlias = Mapping[Any, ArrayLike] | Iterable[tuple[Any, ArrayLike]]
States: TypeAlias = Mapping[Any, Sequence[object]]


def graph_of(tables: Tables, states: States | None, bayesian: bool) -> FactorGraph:
    """Variables come in the order of `states`, and then in the order in which the tables name them."""
    sizes: dict[Hashable, int] = {variable: len(own) for variable, own in (states or {}).items()}
    scopes, arrays = [], [np.empty(0)]
    for key, table in tables.items() if isinstance(tables, Mapping) else tables:
        scope, array = key if isinstance(key, tuple | list) else (key,), _numbers(key, table)
        if array.ndim != len(scope) or (bayesian and not scope):
            raise Error(f"the table of {key!r} has the shape {array.shape}; it needs an axis for each of its variables")
        if (needed := tuple(map(sizes.setdefault, scope, array.shape))) != array.shape:
            raise Error(f"the table of {key!r} has the shape {array.shape}, but its variables have {needed} states")
        scopes.append(scope)
        arrays.append(array)
    variables, names = list(map(str, sizes)), None
    if not variables or len(set(variables)) < len(variables):
        raise Error("a network needs at least one variable, and a different name for each")
    if states:
        listed = [list(map(str, states.get(variable, range(size)))) for variable, size in sizes.items()]
        for variable, own in zip(variables, listed, strict=True):
            if len(set(own)) < len(own):
                raise Error(f"the variable {variable!r} lists a state twice")
        names = list(chain.from_iterable(listed))
    number = dict(zip(sizes, range(len(sizes)), strict=True))
    arities, flat = list(map(len, scopes)), [number[variable] for scope in scopes for variable in scope]
    entries = np.concatenate(arrays, axis=None)
    return FactorGraph.of(variables, list(sizes.values()), names, arities, flat, entries, bayesian=bayesian)


def _numbers(key: object, table: ArrayLike) -> Floats:
    try:
        return np.asarray(table, np.float64)
    except (TypeError, ValueError) as error:
        raise Error(f"the table of {key!r} must hold numbers, in rows of one length: {error}") from None
