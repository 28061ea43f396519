"""Finds the atoms of each predicate that has a reduction, and leaves their lineage to the ground program."""

from __future__ import annotations

from lineagec.frontends.language import Aggregates, CertainQuery, Comparison, Predicate, Ranks, Rule, Total

from ..assembly import GroundProgram, Unit
from ..select import Extent
from ..workspace import Workspace
from .aggregates import aggregates
from .bodies import joined, named, numbered, sorts_of
from .ranks import ranks
from .thresholds import Groups, SamplingSteps, Thresholds


class Reducer:
    def __init__(self, space: Workspace, program: GroundProgram) -> None:
        self.sampling = SamplingSteps()
        self._space, self._program = space, program
        self._totals: dict[Predicate, Groups] = {}

    def add(self, rule: Rule) -> None:
        """The predicates of the body, negated or not, must have their extents already."""
        space, predicate = self._space, rule.head.predicate
        totals = [self._totals[atom.predicate] for atom in rule.positives if atom.predicate in self._totals]
        unit: Unit
        match reduction := rule.reduction:
            case CertainQuery():
                add_certain_rows(rule, space)
                return
            case Aggregates():
                extent, unit = aggregates(rule, reduction, space)
            case Ranks():
                extent, unit = ranks(rule, reduction, space)
            case Total():
                unit = self._totals[predicate] = Groups(rule, reduction, space, totals[0] if reduction.nested else None)
                extent = unit.extent
            case _:
                assert isinstance(reduction, Comparison)
                unit = Thresholds(rule, reduction, space, totals, self.sampling)
                extent = unit.extent
        space.extents[predicate] = extent
        self._program.add_unit(predicate, unit, [atom.predicate for atom in rule.atoms])


def add_certain_rows(rule: Rule, space: Workspace) -> None:
    select, head, reduction = joined(rule, space), rule.head.arguments, rule.reduction
    assert isinstance(reduction, CertainQuery)
    columns = numbered("c", len(head) - reduction.keys - 1)
    select.add_source(f"LATERAL ({reduction.query.text(select.typed)}) result({', '.join(columns)})")
    keys = [*map(select.typed, head[: reduction.keys])]
    sql = select.sql(named("a", [*keys, *(f"result.{column}" for column in columns)]))
    # The table keeps the order of the rows, which a join with the keys would not.
    if not keys:
        sql = f"SELECT * FROM ({reduction.query.text(select.typed)}) result({', '.join(numbered('a', len(columns)))})"
    name, count = space.create(sql, rule.head.place)
    sql = f"(SELECT rowid AS id, *, rowid AS a{len(head) - 1} FROM {name})"
    space.extents[rule.head.predicate] = Extent(sql, sorts_of(head), 0, count, certain=True)
