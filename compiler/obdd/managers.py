"""What differs between dd's managers: how to stop one, and how to read its nodes.

dd has no supported way to stop an operation midway, without which no budget would hold. So this module relies on three
facts about dd 0.6, which the tests check: the integer of a `dd.cudd` function is its node's address plus 2, a function
holds the address of its manager, and `dd.autoref` makes every node through its table's `find_or_add`.
"""

from __future__ import annotations

import ctypes
import sys
import threading
import traceback
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import Any, TypeVar

import numpy as np

from lineagec.compiler.model.literals import FALSE, TRUE, Ints, as_ints
from lineagec.kernels.base.budget import Budget
from lineagec.kernels.exchange import cudd

Manager = Any
Function = Any
Result = TypeVar("Result")

NO_LIMIT = 1 << 62
# What the memory budget is charged. The first is the measured peak for each variable of a run on lone tuples, of which
# CUDD's hash table for the variable takes 2.5 kB. The second is a generous estimate.
_BYTES_A_VARIABLE, _BYTES_A_PYTHON_NODE = 8500, 500
# dd recurses once for each level. Deeper diagrams than any stack can take get a thread with a stack of their own.
_STACK_BYTES_A_LEVEL, _LEVELS_ON_ANY_STACK = 2000, 200


class OutgrownError(Exception):
    """An operation was stopped because the manager holds more nodes than its limit."""


@cache
def backend() -> ModuleType:
    """CUDD where dd was built with it, and otherwise dd's own diagrams in Python."""
    try:
        return import_module("dd.cudd")
    except ImportError:
        return import_module("dd.autoref")


def is_cudd(manager: Manager) -> bool:
    return isinstance(manager, getattr(sys.modules.get("dd.cudd"), "BDD", ()))


def new_manager(names: Sequence[str], budget: Budget) -> Manager:
    """A manager that does not reorder, with these variables from the top down."""
    if _BYTES_A_VARIABLE * len(names) > budget.memory:
        raise MemoryError
    if backend().__name__ == "dd.cudd":
        manager = backend().BDD(min(budget.memory, 1 << 29), 1 << 14)
        if names:  # Without room for all, CUDD copies its tables for every ten variables.
            manager.add_var(names[-1], len(names) - 1)
        for index, name in enumerate(names[:-1]):
            manager.add_var(name, index)
    else:
        manager = backend().BDD({name: level for level, name in enumerate(names)})
    manager.configure(reordering=False)
    return manager


def _address(function: Function) -> int:
    return int(function) - 2


@cache
def _c_functions() -> dict[str, int]:
    library = ctypes.PyDLL(sys.modules["dd.cudd"].__file__)
    found = [name for name in cudd.FUNCTIONS if hasattr(library, name)]
    return {name: ctypes.cast(getattr(library, name), ctypes.c_void_p).value or 0 for name in found}


def _c_manager(manager: Manager) -> int:
    """The address of CUDD's manager, or 0 if this build of dd gives no way to it."""
    if not is_cudd(manager) or len(_c_functions()) < len(cudd.FUNCTIONS):
        return 0
    return cudd.manager_address(manager.true, _address(manager.true))


class PythonGuard:
    """Keeps limits between operations, and within those of dd.autoref unless it may be reordering."""

    def __init__(self, manager: Manager, budget: Budget) -> None:
        self.limit, self.memory = NO_LIMIT, budget.memory
        self._manager, self._budget = manager, budget

    def outgrown(self) -> bool:
        self._budget.check()
        if is_cudd(self._manager):
            return False
        if len(self._manager) * _BYTES_A_PYTHON_NODE > self.memory:
            raise MemoryError
        return len(self._manager) > self.limit

    def raise_failure(self) -> None:
        self._budget.check()

    def conjoin(self, left: Function, right: Function) -> Function:
        if is_cudd(self._manager) or self._manager.configure()["reordering"]:
            return left & right
        table = left.manager
        find_or_add = table.find_or_add

        def watched(*node: int) -> int:
            if self.outgrown():
                raise OutgrownError
            return int(find_or_add(*node))

        table.find_or_add = watched
        try:
            return left & right
        finally:
            del table.find_or_add


def guard_of(manager: Manager, budget: Budget) -> cudd.Guard | PythonGuard:
    if address := _c_manager(manager):
        return cudd.Guard(_c_functions(), manager, address, budget)
    return PythonGuard(manager, budget)


def conjoin(guard: cudd.Guard | PythonGuard, left: Function, right: Function) -> Function:
    """`left & right`, unless the guard stops it. The outcome does not depend on when CUDD looks at the guard."""
    try:
        both = guard.conjoin(left, right) if isinstance(guard, PythonGuard) else left & right
    except ValueError:  # dd raises this when CUDD gives up an operation.
        guard.raise_failure()
        raise (MemoryError if guard.limit == NO_LIMIT else OutgrownError) from None
    if guard.outgrown():
        raise OutgrownError
    return both


def with_stack_for(levels: int, work: Callable[[], Result], budget: Budget) -> Result:
    """Do work that recurses once a level, as every operation of dd does."""
    try:
        return work() if levels <= _LEVELS_ON_ANY_STACK else _in_deep_thread(levels, work, budget)
    except BaseException as error:
        traceback.clear_frames(error.__traceback__)  # The frames would keep whole managers alive.
        raise


def _in_deep_thread(levels: int, work: Callable[[], Result], budget: Budget) -> Result:
    depth = sys.getrecursionlimit()
    sys.setrecursionlimit(depth + 4 * levels)
    try:
        with ThreadPoolExecutor(1) as pool:
            usual = threading.stack_size((8 + (_STACK_BYTES_A_LEVEL * levels >> 20)) << 20)
            try:
                return pool.submit(work).result()
            except KeyboardInterrupt:
                budget.cancelled = True
                raise
            finally:
                threading.stack_size(usual)
    finally:
        sys.setrecursionlimit(depth)


@dataclass(frozen=True)
class Diagram:
    """Entry i is node i + 1, from the lowest level up. An edge is 2 * node + negated, and node 0 is false."""

    levels: Ints
    lows: Ints
    highs: Ints
    roots: Ints


def read_diagram(manager: Manager, functions: Sequence[Function], budget: Budget) -> Diagram:
    if _c_manager(manager):
        edges = np.array([_address(function) for function in functions], np.uint64)
        indices, lows, highs, roots = cudd.read_nodes(_c_functions(), edges, budget)
        levels = cudd.levels_of(_c_functions(), _c_manager(manager), indices)
    else:
        levels, lows, highs, roots = _walk(manager, functions, budget)
    upwards = np.argsort(-levels, kind="stable")
    renamed = np.zeros(len(levels) + 1, np.int32)
    renamed[upwards + 1] = np.arange(2, 2 * len(renamed), 2)
    return Diagram(levels[upwards], *(renamed[old >> 1] | old & 1 for old in (lows[upwards], highs[upwards], roots)))


def _walk(manager: Manager, functions: Sequence[Function], budget: Budget) -> tuple[Ints, Ints, Ints, Ints]:
    literals = {int(manager.false): FALSE, int(manager.true): TRUE}
    nodes: list[Function] = []

    def literal(edge: Function) -> int:
        if int(edge) not in literals:
            budget.check()
            node = ~edge if edge.negated else edge
            nodes.append(node)
            literals[int(node)], literals[int(~node)] = 2 * len(nodes), 2 * len(nodes) + 1
        return literals[int(edge)]

    roots = as_ints([literal(function) for function in functions])
    rows = [(node.level, literal(node.low), literal(node.high)) for node in nodes]  # The list grows here.
    levels, lows, highs = as_ints(as_ints(rows).reshape(-1, 3).T)
    return levels, lows, highs, roots
