"""From Python formulas to lineage."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from lineagec.compiler.errors import Error
from lineagec.compiler.model.expressions import ALL, NODE_BASE, Expressions
from lineagec.compiler.model.lineage import Lineage
from lineagec.compiler.model.literals import as_ints, tuple_literals
from lineagec.compiler.model.names import Names
from lineagec.compiler.model.tuples import INDEPENDENT, Tuples
from lineagec.frontends.tables import Written

from .formula import NOT, OR, Formula, Operand, TupleFormula, as_formula


def to_lineage(
    formulas: Mapping[Any, Operand] | Iterable[Operand] | Operand, conditions: Iterable[Operand] = ()
) -> Lineage:
    """Lineage for answers by name. A lone formula is named "answer", and those of a list by their positions.

    Its variables are all that were made together with one that is used, in the order in which they were made.
    """
    by_name = _by_name(formulas)
    names = _distinct([str(name) for name in by_name], "answers")
    wanted = [as_formula(formula) for formula in (*by_name.values(), *conditions)]

    gates: list[Formula] = []
    used: list[TupleFormula] = []
    literals: dict[Formula, int] = {}

    def literal(formula: Formula) -> int:
        negated = formula.kind == NOT
        formula = formula.parts[0] if negated else formula
        if (known := literals.get(formula)) is None:
            if isinstance(formula, TupleFormula):
                known = 2 * len(used)  # renumbered below, once all variables are known
                used.append(formula)
            else:
                known = 2 * (NODE_BASE + len(gates)) + (formula.kind == OR)
                gates.append(formula)
            literals[formula] = known
        return known ^ negated

    operands = list(map(literal, wanted))
    for gate in gates:  # grows as it goes
        negated = gate.kind == OR
        operands += [literal(part) ^ negated for part in gate.parts]

    tuples, positions = _tuples(used)
    every = as_ints(operands)
    leaves = every < 2 * NODE_BASE
    every[leaves] = tuple_literals(positions)[every[leaves] >> 1] | (every[leaves] & 1)
    kinds = as_ints([ALL if gate.kind == OR else gate.kind for gate in gates])
    offsets = np.cumsum([0, *(len(gate.parts) for gate in gates)], dtype=np.int64)
    graph, roots = Expressions(kinds, offsets, every[len(wanted) :]).build(len(tuples), every[: len(wanted)])
    helper = np.array([name.startswith("_") for name in names], bool)
    return Lineage(tuples, graph, Names.of("answer", names), roots[: len(names)], helper, roots[len(names) :])


def _by_name(formulas: object) -> Mapping[Any, object]:
    if isinstance(formulas, Mapping):
        return formulas
    if isinstance(formulas, str | os.PathLike) or hasattr(formulas, "columns"):
        raise Error("this takes lineage or formulas, not a file or a table; lineagec.read makes lineage from a dump")
    return dict(enumerate(formulas)) if isinstance(formulas, Iterable) else {"answer": formulas}


def _tuples(used: list[TupleFormula]) -> tuple[Tuples, list[int]]:
    """The tuples, and the position of each used variable among them."""
    families = sorted({variable.siblings[0].serial: variable.siblings for variable in used}.items())
    every = [variable for _, siblings in families for variable in siblings]
    names = _distinct([variable.name for variable in every], "variables")
    groups = {serial: group for group, serial in enumerate(serial for serial, each in families if each[0].exclusive)}
    group = as_ints([groups.get(variable.siblings[0].serial, INDEPENDENT) for variable in every] if groups else [])
    tuples = Written.of([variable.probability for variable in every]).tuples(Names.of("id", names), group, exact=True)
    if any(complete := [each[0].complete for _, each in families if each[0].exclusive]):
        tuples = replace(tuples, complete=np.array(complete, bool))
    position = {variable: at for at, variable in enumerate(every)}
    return tuples, [position[variable] for variable in used]


def _distinct(names: list[str], kind: str) -> list[str]:
    if len(set(names)) < len(names):
        raise Error(f"two {kind} are named {Counter(names).most_common(1)[0][0]!r}; give each a name of its own")
    return names
