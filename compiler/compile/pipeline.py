"""From lineage to a circuit: condition, plan, compile the tasks on all threads, and assemble."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import nullcontext
from dataclasses import replace
from functools import cache, partial
from typing import Unpack

import numpy as np

from lineagec.compiler.errors import BudgetError, Error
from lineagec.compiler.evaluate.circuit import Circuit
from lineagec.compiler.evaluate.deferred import DeferredCircuit
from lineagec.compiler.evaluate.forms import Form, Zeros
from lineagec.compiler.limits import LimitOptions, limited, overtime, remedy, resource
from lineagec.compiler.model.lineage import Lineage
from lineagec.compiler.model.literals import FIRST_LEAF, TRUE, Ints, as_ints
from lineagec.compiler.model.tuples import Tuples
from lineagec.kernels.base.budget import Budget
from lineagec.kernels.base.graph import Graph, graph_from_arrays
from lineagec.kernels.compile.assemble import assemble
from lineagec.kernels.compile.conditions import condition
from lineagec.kernels.compile.plan import JobPlan
from lineagec.kernels.methods.circuit_writer import CircuitWriter

from . import schedule
from .key_groups import MANY_RIVALS, with_keys_as_groups
from .networks import Networks
from .observed import without_observed_tuples
from .schedule import Groups, Schedule, leaves_by_group

TARGETS = ("dnnf", "obdd")
_EASY_WORK = 1 << 16  # This takes a few milliseconds.
_EASY_WORK_PER_NODE = 128  # This is a few times what factoring takes, so lineage that factors counts as easy.


def compile_lineage(
    lineage: Lineage,
    *,
    target: str = "dnnf",
    order: Iterable[object] | None = None,
    sift: bool = False,
    work: int | None = None,
    **limits: Unpack[LimitOptions],
) -> Circuit:
    """Compile the answers that are not helpers, under the lineage's conditions.

    `work` limits the counted work on each answer, at roughly 15 million units a second. Unlike a timeout, it leaves
    the same answers unfinished in every run.
    """
    if target not in TARGETS:
        raise Error(f"target must be {' or '.join(map(repr, TARGETS))}, not {target!r}")
    lineage = lineage.without_helpers()
    if target != "obdd" and (order is not None or sift):
        raise Error('an order of the tuples, and sifting, apply to target="obdd" only')
    with limited("compiling", **limits) as allowed:
        if target == "obdd":
            from lineagec.compiler.obdd import compile_obdd

            return compile_obdd(lineage, order=order, sift=sift)
        try:
            circuit, unfinished, lacking = _compile(lineage, allowed.threads, allowed.budget(), work)
        except (TimeoutError, MemoryError, BudgetError) as error:
            circuit, unfinished, lacking = None, as_ints(range(len(lineage.roots))), resource(error)
        if circuit is None or len(unfinished):  # Raised here, the error keeps none of the compiler's memory alive.
            raise unfinished_error(lineage, lacking, unfinished, circuit)
        return circuit


def _compile(lineage: Lineage, threads: int, budget: Budget, work: int | None) -> tuple[Circuit | None, Ints, str]:
    """The circuit of the answers that finished, the positions of the others, and what those ran out of."""
    keyed = with_keys_as_groups(lineage, budget)
    form, lacking = None, ""
    if keyed is None or np.diff(keyed[1].offsets).max() <= MANY_RIVALS:
        form, lacking = _own_form(lineage, threads, budget, work if keyed is None else _easy_work(lineage, work))
    if keyed is not None and (form is None or not form.finished) and lacking != "time":
        form, lacking = _own_form(keyed[0], threads, budget, work)
        form = replace(form, keys=keyed[1])
    assert form is not None
    finished = (form.roots >= 0) & (form.condition >= 0)
    if form.finished:
        return DeferredCircuit.of(form, lineage.answers, lineage, _compile_again), as_ints([]), ""
    kept, circuit = as_ints(np.flatnonzero(finished)), None
    if len(kept):
        circuit = DeferredCircuit.of(form.take(kept), lineage.answers.take(kept), lineage.take(kept), _compile_again)
    return circuit, as_ints(np.flatnonzero(~finished)), lacking


def _own_form(lineage: Lineage, threads: int, budget: Budget, work: int | None) -> tuple[Form, str]:
    return _form_of(lineage, cache(partial(Zeros.of, lineage.tuples)), threads, budget, work)


def _easy_work(lineage: Lineage, work: int | None) -> int:
    """A shortcut can save an exponent, but gradients then compile again. So lineage that is this easy takes none."""
    answers = max(len(lineage.roots), 1)
    easy = (_EASY_WORK + _EASY_WORK_PER_NODE * (len(lineage.graph) + len(lineage.tuples) + answers)) // answers
    return max(1, min(easy, work or easy))


def _compile_again(lineage: Lineage, zeros: Zeros | None) -> Form:
    with limited("compiling again for other probabilities, or for gradients") as allowed:
        form, lacking = _form_of(lineage, lambda: zeros, allowed.threads, allowed.budget(), None)
        if not form.finished:
            raise TimeoutError if lacking == "time" else MemoryError
        return form


def _form_of(
    lineage: Lineage, find_zeros: Callable[[], Zeros | None], threads: int, budget: Budget, work: int | None
) -> tuple[Form, str]:
    """The form, in which what is unfinished has a negative literal, and the resource that ran out for that."""
    groups, networks = leaves_by_group(lineage.tuples, lineage.tuples.complete), None
    if "contraction" in schedule.METHODS:
        networks = Networks.within(lineage, CircuitWriter(*groups, budget), find_zeros, work)
    rest = lineage if networks is None else networks.rest_of(lineage)
    zeros = find_zeros() if lineage.tuples.group_count else None
    if zeros is None or not zeros.none.any():
        form, lacking = _gates_of(rest, groups, threads, budget, work)
    else:
        form, lacking = _gates_of(rest, groups, threads, budget, _easy_work(rest, work))
        if not form.finished and lacking != "time":
            complete = zeros.none if lineage.tuples.complete is None else zeros.none | lineage.tuples.complete
            form, lacking = _gates_of(rest, leaves_by_group(lineage.tuples, complete), threads, budget, work)
            form = replace(form, zeros=zeros.of_groups())
    return form if networks is None else replace(networks.joined(form), zeros=find_zeros()), lacking


def _gates_of(lineage: Lineage, groups: Groups, threads: int, budget: Budget, work: int | None) -> tuple[Form, str]:
    lineage = without_observed_tuples(lineage) if len(lineage.conditions) else lineage
    tuples, graph, count = lineage.tuples, lineage.graph, len(lineage.roots)
    roots, first_numerator = as_ints(lineage.roots), graph.first_gate + len(graph)
    if not count and not len(lineage.conditions):
        return Form(tuples, Graph(graph.first_gate + tuples.group_count), roots, roots, TRUE, {}), ""
    if len(lineage.conditions):
        graph = graph_from_arrays(graph.first_gate, *graph.arrays())
        conditions, group = as_ints(lineage.conditions), as_ints(tuples.group)
        roots, divisors, whole, first_numerator = condition(graph, roots, conditions, group, budget)
        roots = as_ints(np.concatenate([roots, divisors, [whole]]))
    plan = JobPlan(graph, roots, _variables(tuples), first_numerator, tuples.group_count, budget)
    jobs = Schedule(plan, groups, threads, budget)
    notes = jobs.run(work)
    with nullcontext() if jobs.shortage() == "work" else overtime():  # A spent budget must not lose what finished.
        gates, roots = assemble(plan, jobs.results, jobs.new_writer())
    roots = np.concatenate([roots, np.full(2 * count + 1 - len(roots), TRUE, np.int32)])
    divisors = roots[count:-1]
    np.minimum(roots[:count], divisors, out=roots[:count], where=divisors < 0)  # An answer needs its divisor too.
    return Form(tuples, gates, roots[:count], divisors, int(roots[-1]), notes), jobs.shortage()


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
    advice = "" if lacking == "work" else f"; {remedy(lacking)}"
    return BudgetError(f"{lacking} ran out with {what} unfinished: {names!r}{advice}", names, circuit, lacking)
