"""The questions that users ask."""

from __future__ import annotations

from collections.abc import Iterator
from numbers import Integral
from typing import Any

import numpy as np

from lineagec.compiler.errors import Error, ImpossibleError
from lineagec.compiler.limits import make_budget
from lineagec.compiler.model.circuit import Circuit
from lineagec.compiler.model.cone import cone_of
from lineagec.compiler.model.lineage import Lineage
from lineagec.compiler.model.literals import (
    FALSE,
    FIRST_LEAF,
    TRUE,
    UNDEFINED,
    Bools,
    Column,
    Floats,
    as_ints,
    tuple_literals,
)
from lineagec.compiler.model.names import Names
from lineagec.compiler.model.tuples import Tuples
from lineagec.compiler.overrun import within_budget
from lineagec.frontends.inputs.factors.encoding import is_factor
from lineagec.frontends.inputs.sources import Given, source_of
from lineagec.frontends.tables import ResultTable
from lineagec.kernels.base.graph import Graph

from . import attribution
from .costs import chances, world_costs
from .hypothesis import likeliest_hypothesis
from .on_circuit import worlds_of
from .question import Question, Source, ask, compiled, conjoined, split_conditions, unweighted
from .results import Attribution, Explanation
from .search import Search

MEASURES = {"influence": attribution.influence, "banzhaf": attribution.banzhaf, "shapley": attribution.shapley}
RANKED = "database", "derivation"
KINDS = "hypothesis", *RANKED, *MEASURES


def explain(
    source: Any,
    answer: object | None = None,
    *,
    by: str | None = None,
    given: Given = (),
    method: str = "auto",
    threads: int | None = None,
    timeout: float | None = None,
    memory: int | str | None = None,
) -> Explanation | Attribution:
    """Explain an answer of lineage, a circuit, a query or formulas, under its conditions and those in `given`.

    | `by` | result |
    | --- | --- |
    | hypothesis | the likeliest present and absent tuples that force the answer (the default) |
    | database | the likeliest world in which it holds (the default with no answer: the likeliest repair) |
    | derivation | the likeliest minimal set of tuples that makes it hold |
    | influence, banzhaf, shapley | a value for each tuple |

    `method` is "circuit" for max-product, "maxsat", or "auto" for whichever finishes.
    """
    source = source_of(source, given)
    answer = _only_answer(source) if answer is None else answer
    by = by or ("database" if answer is None else "hypothesis")
    if by not in KINDS:
        raise Error(f"by must be one of {', '.join(KINDS)}, not {by!r}")
    search = Search(method, threads, make_budget(timeout, memory))
    if isinstance(source, Circuit) and answer is not None and attribution.is_one_pass(source, by):
        return _attributed(source, *attribution.in_place(source, answer, halved=by == "banzhaf"), by, str(answer))
    question = _asked(source, answer, by)
    name = question.source.answers[0]
    with within_budget(f"explaining {name}"):
        if by in MEASURES:
            game = question.source if by == "influence" else unweighted(question.source).source
            return _attributed(game, game.variables, MEASURES[by](game, threads, search.budget), by, name)
        found = _hypothesis(question, search) if by == "hypothesis" else next(_ranked(question, by, search), None)
    if found is None:
        raise _impossible(answer)
    return found


def explanations(
    source: Any,
    answer: object | None = None,
    *,
    by: str = "database",
    given: Given = (),
    method: str = "auto",
    threads: int | None = None,
    timeout: float | None = None,
    memory: int | str | None = None,
) -> Iterator[Explanation]:
    """The worlds (`by="database"`) or the minimal derivations (`by="derivation"`), lazily and likeliest first."""
    if by not in RANKED:
        raise Error(f"only {' and '.join(RANKED)} explanations come in order, not {by!r}")
    source = source_of(source, given)
    answer = _only_answer(source) if answer is None else answer
    return _ranked(_asked(source, answer, by), by, Search(method, threads, make_budget(timeout, memory)))


def sample(
    source: Any,
    count: int,
    answer: object | None = None,
    *,
    given: Given = (),
    seed: int | np.random.Generator | None = None,
    threads: int | None = None,
    timeout: float | None = None,
    memory: int | str | None = None,
) -> Bools:
    """[count, variables]: exact and independent draws of worlds, given the conditions and the answer."""
    if not isinstance(count, Integral) or count < 0:
        raise Error(f"the number of samples must be a whole number from 0 up, not {count!r}")
    if isinstance(seed, Integral) and seed < 0:
        raise Error(f"seed must be a whole number from 0 up, not {seed}")
    source = source_of(source, given)
    budget, question = make_budget(timeout, memory), ask(source, answer)
    narrowed = question.source if isinstance(question.source, Circuit) else conjoined(question.source)
    with within_budget("sampling"):
        if count * len(source.tuples) > budget.memory:
            raise MemoryError
        circuit = _over(compiled(narrowed, threads, budget), source.tuples, question)
        worlds = np.zeros((count, len(source.tuples)), bool)
        start = int(np.random.default_rng(seed).integers(1 << 63))
        if not worlds_of(circuit, world_costs(source.tuples), budget).sample(worlds.view(np.uint8), start):
            raise _impossible(answer)
    return worlds


def sample_table(source: Source, count: int, answer: object | None = None, **options: Any) -> ResultTable:
    """Rows of `sample, fact, holds`, for the tuples that the answer or the conditions depend on."""
    narrowed = _asked(source, answer, "database").source
    listed = _facts(narrowed, narrowed.variables)
    worlds, facts = sample(narrowed, count, answer, **options)[:, listed], narrowed.variables.text[listed]
    numbers = np.arange(1, count + 1).repeat(worlds.shape[1])
    return ResultTable({"sample": numbers, "fact": np.tile(facts, count), "holds": worlds.ravel()})


def _over(circuit: Circuit, tuples: Tuples, question: Question) -> Circuit:
    """The circuit of a question over all the tuples of its source."""
    offsets, members = circuit.tuples.members
    groups = tuples.group[question.positions[members[offsets[:-1]]]]
    leaves = as_ints(np.r_[FALSE, UNDEFINED, tuple_literals(np.append(question.positions, len(tuples) + groups))])
    graph = Graph(FIRST_LEAF + len(tuples) + tuples.group_count)
    roots = graph.copy_from(circuit.graph, [*circuit.roots, *circuit.divisors, circuit.condition], leaves)
    return Circuit(tuples, graph, circuit.answers, roots[:1], roots[1:2], int(roots[2]))


def _has_conditions(source: Source) -> bool:
    return source.condition != TRUE if isinstance(source, Circuit) else len(source.conditions) > 0


def _only_answer(source: Source) -> str | None:
    """With no conditions to repair, a lone answer need not be named."""
    shown = source.without_helpers().answers if isinstance(source, Lineage) else source.answers
    return shown[0] if len(shown) == 1 and not _has_conditions(source) else None


def _facts(source: Source, names: Names) -> slice | Column:
    """Those of the names that are the user's facts, and no factor's tuple."""
    return np.flatnonzero(~is_factor(names)) if _has_conditions(source) else slice(None)


def _attributed(source: Source, names: Names, values: Floats, by: str, answer: str) -> Attribution:
    listed = _facts(source, names)
    return Attribution(names.text[listed], values[listed], by, answer)


def _asked(source: Source, answer: object | None, by: str) -> Question:
    question = ask(source, answer)
    if answer is None and by != "database":
        remedy = f"choose one of {source.answers!r}" if len(source.answers) else "name one, with --query in a command"
        raise Error(f"an explanation by {by} needs an answer; {remedy}")
    if answer is None and not len(question.tuples) and len(source.answers):
        raise Error(f"there are no conditions to repair; choose an answer to explain from {source.answers!r}")
    return question


def _impossible(answer: object | None) -> Error:
    if answer is None:
        return ImpossibleError("the conditions hold in no world that has any probability")
    return ImpossibleError(f"{str(answer)!r} holds in no world that meets the conditions and has any probability")


def _local(question: Question, search: Search) -> Source | None:
    """The answer with only the conditions that bear on it, or None if the others cannot hold."""
    source = question.source
    if isinstance(source, Lineage):
        near, far = split_conditions(source)
        return None if len(far.conditions) and next(search.worlds(far), None) is None else near
    if source.condition != source.divisors[0] and next(search.worlds(source), None) is None:
        return None
    cone = cone_of(source.tuples, source.graph, [source.roots[0], source.divisors[0]])
    return Circuit(cone.tuples, cone.graph, source.answers, cone.roots[:1], cone.roots[1:], int(cone.roots[1]))


def _ranked(question: Question, by: str, search: Search) -> Iterator[Explanation]:
    with within_budget(f"explaining {question.source.answers[0]}"):
        if by == "database":
            tuples = question.tuples
            costs, (p, not_p, _) = world_costs(tuples), chances(tuples)
            listed = _facts(question.source, tuples.names)
            for world in search.worlds(question.source):
                rows = tuples.names.text[listed], world[listed], np.where(world, p, not_p)[listed]
                yield Explanation(*rows, -costs.of_world(tuples, world))
        elif (local := _local(question, search)) is not None:
            local = unweighted(local).source
            p = chances(local.tuples)[0]
            for chosen in map(np.flatnonzero, search.minimal_sets(local)):
                facts = local.variables.take(chosen).text
                yield Explanation(facts, np.ones(len(chosen), bool), p[chosen], float(np.log(p[chosen]).sum()))


def _hypothesis(question: Question, search: Search) -> Explanation | None:
    if (local := _local(question, search)) is None:
        return None
    if (found := likeliest_hypothesis(local, search)) is None:
        return None
    listed = np.flatnonzero(found.present | found.absent)
    p, not_p, _ = chances(local.tuples)
    holds = found.present[listed]
    return Explanation(
        local.variables.take(listed).text, holds, np.where(holds, p[listed], not_p[listed]), found.log_mass
    )
