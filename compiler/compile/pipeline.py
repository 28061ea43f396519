"""From lineage to a circuit: condition, plan, compile the tasks on all threads, and assemble."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import nullcontext
from typing import Unpack

import numpy as np

from lineagec.compiler.errors import BudgetError, Error
from lineagec.compiler.limits import LimitOptions, limited, overtime, resource
from lineagec.compiler.model.circuit import Circuit
from lineagec.compiler.model.lineage import Lineage
from lineagec.compiler.model.literals import FIRST_LEAF, TRUE, Ints, as_ints
from lineagec.compiler.model.tuples import Tuples
from lineagec.kernels.base.budget import Budget
from lineagec.kernels.base.graph import graph_from_arrays
from lineagec.kernels.compile.assemble import assemble
from lineagec.kernels.compile.conditions import condition
from lineagec.kernels.compile.plan import Plan

from .schedule import Schedule

TARGETS = ("dnnf", "obdd")


def compile_lineage(
    lineage: Lineage,
    *,
    given: Iterable[object] | str = (),
    target: str = "dnnf",
    order: Iterable[object] | None = None,
    sift: bool = False,
    budget: Budget | None = None,
    work: int | None = None,
    **limits: Unpack[LimitOptions],
) -> Circuit:
    """Compile the answers that are not helpers, under the lineage's conditions and the answers in `given`.

    `work` limits the counted work on each answer, at roughly 15 million units a second. Unlike a timeout, it leaves
    the same answers unfinished in every run.
    """
    if target not in TARGETS:
        raise Error(f"target must be {' or '.join(map(repr, TARGETS))}, not {target!r}")
    lineage = lineage.given(given).without_helpers()
    if target != "obdd" and (order is not None or sift):
        raise Error('an order of the tuples, and sifting, apply to target="obdd" only')
    with limited("compiling", **limits) as allowed:
        budget = budget or allowed.budget()
        if target == "obdd":
            from lineagec.compiler.obdd import compile_obdd

            return compile_obdd(lineage, order=order, sift=sift)
        try:
            return _compile(lineage, allowed.threads, budget, work)
        except (TimeoutError, MemoryError) as error:
            raise unfinished_error(lineage, resource(error), as_ints(range(len(lineage.roots))), None) from None


def _compile(lineage: Lineage, threads: int, budget: Budget, work: int | None) -> Circuit:
    tuples, graph, count = lineage.tuples, lineage.graph, len(lineage.roots)
    roots, first_numerator = as_ints(lineage.roots), graph.first_gate + len(graph)
    if len(lineage.conditions):
        graph = graph_from_arrays(graph.first_gate, *graph.arrays())
        conditions, group = as_ints(lineage.conditions), as_ints(tuples.group)
        roots, divisors, whole, first_numerator = condition(graph, roots, conditions, group, budget)
        roots = as_ints(np.concatenate([roots, divisors, [whole]]))
    plan = Plan(graph, roots, _variables(tuples), first_numerator, tuples.group_count, budget)
    schedule = Schedule(plan, tuples, threads, budget)
    notes = schedule.run(work)
    with overtime() if schedule.shortage() == "time" else nullcontext():
        gates, roots = assemble(plan, schedule.results, schedule.new_draft())
    roots = np.concatenate([roots, np.full(2 * count + 1 - len(roots), TRUE, np.int32)])
    roots, divisors, whole = roots[:count], roots[count:-1], int(roots[-1])
    finished = (roots >= 0) & (whole >= 0)
    if whole >= 0 and finished.all():
        return Circuit(tuples, gates, lineage.answers, roots, divisors, whole, notes)
    kept, circuit = np.flatnonzero(finished), None
    if len(kept):
        circuit = Circuit(tuples, gates, lineage.answers.take(kept), roots[kept], divisors[kept], whole, notes)
    raise unfinished_error(lineage, schedule.shortage(), as_ints(np.flatnonzero(~finished)), circuit)


def _variables(tuples: Tuples) -> Ints:
    """For each leaf, the first leaf of its group, or itself. Empty when there are no groups."""
    if not tuples.group_count:
        return as_ints([])
    offsets, members = tuples.members
    variable = np.arange(FIRST_LEAF + len(tuples), dtype=np.int32)
    variable[FIRST_LEAF + members] = FIRST_LEAF + members[offsets[tuples.group[members]]]
    return variable


def unfinished_error(lineage: Lineage, lacking: str, positions: Ints, circuit: Circuit | None) -> BudgetError:
    """The error for the answers at these positions, when the `circuit` of the others is all that the budget allowed."""
    names = lineage.answers.take(positions)
    what = f"{len(names):,} of {len(lineage.answers):,} answers" if len(lineage.answers) else "the conditions"
    return BudgetError(f"{lacking} ran out with {what} unfinished: {names!r}", names, circuit, lacking)
