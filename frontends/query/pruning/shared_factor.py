"""A factor that all answers share, and that is independent of the rest, cannot change their order."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from lineagec.compiler.model.builder import copied
from lineagec.compiler.model.lineage import Lineage
from lineagec.compiler.model.literals import FALSE, Column
from lineagec.compiler.model.names import Names
from lineagec.frontends.ground import Workspace
from lineagec.frontends.language import And, Atom, Definitions, Goal, Target, Variable, conjuncts, variables_in

from ..lifted import connected
from .ceilings import Ceiling, rows_of
from .relaxation import bound_in, leaves_of, relax

# The calls that are unfolded in the search for a common factor. It bounds the time spent on deep rules.
_MAX_UNFOLDED = 32
# A lower bound on the factor is tried with this many rows, and then with that many. More rows bring the bound nearer to
# 1 and take longer to ground. Both values are estimates.
WITNESSES = 128, 4096


def split_common(definitions: Definitions, target: Target) -> tuple[And, And] | None:
    """The conjuncts that depend on the answer, and those that are common to all answers and independent of the rest.

    None if there are no common ones.
    """
    if definitions.has_time(target.goal):
        return None
    own: list[Goal] = []
    apart: list[list[Goal]] = []
    for group in connected(_unfolded(definitions, target.goal), _share_a_variable):
        if definitions.sources(*group) and set(variables_in(*group)).isdisjoint(target.shown):
            apart.append(group)
        else:
            own += group
    while tied := [g for g in apart if definitions.sources(*g) & definitions.sources(*own, *definitions.forbidden)]:
        own += [goal for group in tied for goal in group]
        apart = [group for group in apart if group not in tied]
    return (And(tuple(own)), And(tuple(goal for group in apart for goal in group))) if apart else None


def witnesses(
    definitions: Definitions, space: Workspace, common: And, target: Target
) -> Iterator[tuple[Target, dict[Variable, Column]]]:
    """Goals and bindings that each imply the common factor, and so bound it from below.

    They restrict it to ever more of the likeliest rows of its smallest table.
    """
    relaxed = relax(definitions, common)
    bound = set(bound_in(relaxed)) & set(variables_in(common))
    if usable := [leaf for leaf in leaves_of(relaxed) if bound.intersection(leaf.atom.arguments)]:
        leaf = min(usable, key=lambda each: each.table.row_count)
        rows = rows_of(leaf)
        values = {variable: value for variable, value in rows.values("t").items() if variable in bound}
        share = target.asking(common, tuple(values))
        shown = Ceiling(rows.sql, share.shown, tuple(value.sort for value in values.values()))
        cells = ", ".join(value.sql for value in values.values())
        present = " AND ".join(f"{value.sql} IS NOT NULL" for value in values.values())
        order = f"FROM {rows.sql} t WHERE {present} ORDER BY most DESC, id"
        for count in WITNESSES:
            yield share, shown.fetched(space, f"SELECT DISTINCT {cells} FROM ({order} LIMIT {count}) t")
            if count >= leaf.table.row_count:
                break


def any_answer(lineage: Lineage) -> Lineage:
    builder, roots, conditions = copied(lineage, lineage.roots)
    return builder.finish(Names.of("answer", ["any"]), builder.any_of([np.append(roots, [FALSE])]), conditions)


def _unfolded(definitions: Definitions, goal: Goal) -> list[Goal]:
    """The conjuncts, with each call replaced by its body where a single plain rule defines it."""
    waiting, done, calls = list(conjuncts(goal)), list[Goal](), 0
    while waiting:
        part = waiting.pop(0)
        is_view = isinstance(part, Atom) and calls < _MAX_UNFOLDED and definitions.is_view(part.predicate)
        if isinstance(part, Atom) and is_view and len(bodies := definitions.unfold(part)) == 1:
            waiting[:0], calls = conjuncts(bodies[0]), calls + 1
        else:
            done.append(part)
    return done


def _share_a_variable(one: Goal, other: Goal) -> bool:
    return not set(variables_in(one)).isdisjoint(variables_in(other))
