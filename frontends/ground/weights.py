"""The groundings of world_weight rules, as factors."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from lineagec.compiler.limits import current
from lineagec.compiler.model.builder import Builder
from lineagec.compiler.model.literals import Column, Ints, as_ints
from lineagec.compiler.model.names import as_text
from lineagec.compiler.model.runs import sorted_runs
from lineagec.compiler.model.tuples import join_groups
from lineagec.frontends.inputs.factors import NAME, weigh
from lineagec.frontends.language import Builtin, Rule, variables_in
from lineagec.frontends.tables import string
from lineagec.kernels.compile.keys import find_keys

from .arithmetic import as_float
from .assembly import Slice
from .discovery import can_fire
from .instances import Instantiator
from .leaves import Leaves
from .select import Select
from .workspace import Workspace

_LEAST_RIVALS = 3  # The compiler makes no group of a smaller key.


class _WeightRule:
    """The head of the rule has the weight. Its groundings that have the same uncertain atoms become one factor."""

    def __init__(self, rule: Rule, space: Workspace) -> None:
        self.rule, self._space = rule, space
        self._select = select = Select(rule.body, space.extents)
        with rule.head.place.blamed():
            weight = as_float(select.value(rule.head.arguments[0]))
        self._atoms = {f"n{position}": sql for position, sql in enumerate(select.signed_cells)}
        valid = f"{weight} >= 0 AND isfinite({weight})"
        log = f"CASE WHEN {valid} THEN CASE WHEN {weight} > 0 THEN ln({weight}) ELSE '-inf' END ELSE 'nan' END"
        *signed, self.logs = self._merged(log, "sum") if _may_share_atoms(rule, space) else self._fetched(log)
        self.signed = list(map(as_ints, signed))
        if np.isnan(self.logs).any():
            shown = self._merged(f"if({valid}, NULL, {self._name()})", "min")[-1][np.isnan(self.logs).argmax()]
            raise rule.head.place.error(f"{shown} has no usable weight; a weight is a finite number from 0 up")

    def names(self) -> Column:
        return as_text(self._merged(self._name(), "min")[-1])

    def _name(self) -> str:
        values, head = self._select.values, self.rule.head
        shown = [v for v in variables_in(*self.rule.body) if v in values and not v.name.startswith("_")]
        bindings = "".join(f" || {string(f', {v}=')} || {values[v].spelling}" for v in shown)
        weight = self._select.value(head.arguments[0]).spelling
        return f"'{NAME}' || {weight} || ') [line {head.place.line}'{bindings} || ']'"

    def _groundings(self, cell: str) -> str:
        return self._select.sql([*(f"{sql} AS {key}" for key, sql in self._atoms.items()), f"{cell} AS cell"])

    def _merged(self, cell: str, aggregate: str) -> list[Column]:
        keys = ", ".join(self._atoms)
        sql = f"SELECT {keys}, {aggregate}(cell) FROM ({self._groundings(cell)}) GROUP BY ALL ORDER BY {keys}"
        return self._space.columns(sql, self.rule.head.place)

    def _fetched(self, log: str) -> list[Column]:
        """The sums of `_merged`, in the same order, which `names` relies on. NumPy is quicker if few rows merge."""
        *signed, logs = self._space.columns(self._groundings(log), self.rule.head.place)
        order, starts = sorted_runs(*signed)
        first = order[starts]
        return [*(column[first] for column in signed), np.add.reduceat(logs[order], starts)]


class Factors:
    """`signed` has the atoms whose lineage the factors need. After `finish`, `describe` puts a condition into words."""

    def __init__(self, rules: Sequence[Rule], instances: Instantiator) -> None:
        rules = [rule for rule in rules if can_fire(rule, instances.space.extents)]
        for rule in rules:
            instances.check_arithmetic(rule)
            _refuse_missing_weights(rule, instances.space)
        self._rules = [_WeightRule(rule, instances.space) for rule in rules]
        self._causes: list[Ints] = []
        self.signed = [column for rule in self._rules for column in rule.signed]
        self.log_normaliser = 0.0

    def finish(self, solved: Slice, builder: Builder, leaves: list[Leaves], hard: Ints) -> Ints:
        """The literals that must hold beside the `hard` ones. The factors' own tuples are added to `leaves`."""
        conditions = [as_ints([])]
        group = _with_keys(join_groups([each.tuples for each in leaves]), builder, hard) if self._rules else as_ints([])
        for rule in self._rules:
            bodies = np.column_stack([solved.literals_of(column) for column in rule.signed])
            weighed = weigh(builder, bodies, rule.logs, group, rule.names)
            leaves.append(Leaves(weighed.tuples, as_ints(np.arange(len(weighed.tuples)))))
            conditions.append(weighed.conditions)
            self._causes.append(weighed.causes)
            self.log_normaliser += weighed.log_normaliser
        return np.concatenate(conditions)

    def describe(self, position: int) -> str:
        for rule, causes in zip(self._rules, self._causes, strict=True):
            if position < len(causes):
                return f"{rule.rule.head.place}: {rule.names()[causes[position]]}"
            position -= len(causes)
        raise IndexError(position)


def _may_share_atoms(rule: Rule, space: Workspace) -> bool:
    """Whether many groundings may have the same uncertain atoms. They cannot if those fix the rows of the others.

    An atom of a stored table counts among the others, because all its certain rows have the same signed atom.
    """
    extents = {atom: space.extents[atom.predicate] for atom in rule.positives}
    others = [atom for atom, extent in extents.items() if extent.certain or extent.stored]
    fixed = {*variables_in(*(atom for atom in extents if atom not in others))}
    if not fixed or any(isinstance(test, Builtin) and test.operator == "between" for test in rule.body):
        return True
    for atom in others:
        select = Select([atom], space.extents)
        key = ", ".join(select.values[variable].sql for variable in variables_in(atom) if variable in fixed)
        if space.rows(f"{select.sql(['1'])} GROUP BY ({key}) HAVING count(*) > 1 LIMIT 1", atom.place):
            return True
    return False


def _refuse_missing_weights(rule: Rule, space: Workspace) -> None:
    """Raise an error for an empty weight. It would otherwise drop its grounding, and so count as the weight 1."""
    for test in rule.body:
        if isinstance(test, Builtin) and test.operator == "is" and test.arguments[0] == rule.head.arguments[0]:
            select = Select([literal for literal in rule.body if literal is not test], space.extents, negations=False)
            for variable in variables_in(test.arguments[1]):
                value = select.values[variable]
                if space.rows(f"FROM ({select.sql([f'{value.sql} AS cell'])}) WHERE cell IS NULL LIMIT 1", test.place):
                    raise test.place.error(f"the weight needs {variable}, which is empty in some row; fill it in")


def _with_keys(group: Ints, builder: Builder, hard: Ints) -> Ints:
    """Rivals under a key count as a group too, since the worlds that have two of them weigh nothing."""
    if builder.deferred is not None or not len(group):  # A recursion's placeholders must not be read as gates.
        return group
    if (found := find_keys(builder.graph, group, hard, _LEAST_RIVALS, current().budget())) is None:
        return group
    return as_ints(np.where(found[0] < 0, group, found[0] + group.max() + 1))
