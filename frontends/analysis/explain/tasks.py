"""`explain`, `explanations` and `sample`."""

from __future__ import annotations

from collections.abc import Iterator
from numbers import Integral
from typing import Any, Unpack

import numpy as np

from lineagec.compiler.compile.rearranging import cut_out, merged
from lineagec.compiler.errors import Error, ImpossibleError
from lineagec.compiler.evaluate.circuit import Circuit
from lineagec.compiler.limits import LimitOptions, Limits, current, limited
from lineagec.compiler.model.lineage import Lineage
from lineagec.compiler.model.literals import Bools, Floats
from lineagec.compiler.model.tuples import Role
from lineagec.compiler.worlds import chances, world_costs, worlds_of
from lineagec.frontends.inputs import Given, source_of
from lineagec.frontends.inputs.networks import Network
from lineagec.frontends.tables import ResultTable

from ..components import Components
from . import attribution
from .assignments import likeliest_assignments, sampled_assignments
from .hypothesis import likeliest_hypothesis
from .information import information
from .question import (
    Question,
    Source,
    as_conditions,
    ask,
    asked,
    compiled,
    only_answer,
    refuse_networks,
    split_conditions,
    unweighted,
)
from .results import Attribution, Explanation
from .search import BestFirstSearch, likeliest_world

MEASURES = {"influence": attribution.influence, "banzhaf": attribution.banzhaf, "shapley": attribution.shapley}
RANKED = "database", "derivation"
VALUES = *MEASURES, "information"
KINDS = "hypothesis", *RANKED, *VALUES
_FEW_NAMES = 1000  # Spelling so many at once takes about as long as picking out those of thirty derivations.


def explain(
    source: Any,
    answer: object | None = None,
    *,
    by: str | None = None,
    given: Given = (),
    method: str = "auto",
    **limits: Unpack[LimitOptions],
) -> Explanation | Attribution:
    """Explain an answer of lineage, a circuit, a query or formulas, under its conditions and those in `given`.

    | `by` | result |
    | --- | --- |
    | hypothesis | the likeliest present and absent tuples that force the answer (the default) |
    | database | the likeliest world in which it holds (the default with no answer: the likeliest repair) |
    | derivation | the likeliest minimal set of tuples that makes it hold |
    | influence, banzhaf, shapley | a value for each tuple |
    | information | the bits that each tuple's truth tells about the answer, or by default about all the answers |

    `method` is "circuit" for max-product, "maxsat", or "auto" for whichever finishes. The likeliest world of a
    network, which is its default, has the columns `variable` and `state`.
    """
    if by == "information" and getattr(source, "is_compiled", False) and not given:
        source = source.circuit
    source, search = source_of(source, given), BestFirstSearch(method)
    answer = only_answer(source) if answer is None else answer
    by = by or ("database" if answer is None or isinstance(source, Network) else "hypothesis")
    if by not in KINDS:
        raise Error(f"by must be one of {', '.join(KINDS)}, not {by!r}")
    with limited(_explaining(answer), **limits):
        if by in VALUES:
            return _attribution(source, answer, by).about(source.variables)
        if by == "hypothesis":
            found = _hypothesis(asked(source, answer, by), search)
        else:
            found = next(_ranked(source, answer, by, search), None)
    if found is None:
        raise _impossible(answer)
    return found.about(source.variables)


def explanations(
    source: Any,
    answer: object | None = None,
    *,
    by: str = "database",
    given: Given = (),
    method: str = "auto",
    **limits: Unpack[LimitOptions],
) -> Iterator[Explanation]:
    """The worlds (`by="database"`) or the minimal derivations (`by="derivation"`), lazily and likeliest first."""
    if by not in RANKED:
        raise Error(f"only {' and '.join(RANKED)} explanations come in order, not {by!r}")
    source = source_of(source, given)
    answer, allowed = only_answer(source) if answer is None else answer, Limits(**limits)
    ranked = _ranked(source, answer, by, BestFirstSearch(method))

    def next_one() -> Explanation | None:
        with allowed.applied(_explaining(answer)):
            found = next(ranked, None)
            return None if found is None else found.about(source.variables)

    return iter(next_one, None)


def sample(
    source: Any,
    count: int,
    answer: object | None = None,
    *,
    given: Given = (),
    seed: int | np.random.Generator | None = None,
    **limits: Unpack[LimitOptions],
) -> Any:
    """Exact and independent draws of worlds, given the conditions and the answer: a Boolean array [count, variables].

    For a network, they are a table with a column of states for each of its variables.
    """
    if not isinstance(count, Integral) or count < 0:
        raise Error(f"the number of samples must be a whole number from 0 up, not {count!r}")
    if isinstance(seed, Integral) and seed < 0:
        raise Error(f"seed must be a whole number from 0 up, not {seed}")
    source, start = source_of(source, given), int(np.random.default_rng(seed).integers(1 << 63))
    with limited("sampling", **limits):
        if isinstance(source, Network):
            return sampled_assignments(source.given([] if answer is None else [answer]), count, start)
        refuse_networks(source, "database")
        question = ask(source, answer)
        narrowed = question.source if isinstance(question.source, Circuit) else as_conditions(question.source)
        current().reserve(count * len(source.tuples))
        circuit = merged(
            [compiled(narrowed).with_own_probabilities()], [question.positions], source.tuples, question.source.answers
        )
        worlds: Bools = np.zeros((count, len(source.tuples)), bool)
        if not worlds_of(circuit, world_costs(source.tuples)).sample(worlds.view(np.uint8), start):
            raise _impossible(answer)
    return worlds


def sample_table(source: Source, count: int, answer: object | None = None, **options: Any) -> ResultTable:
    """Rows of `sample, fact, holds`, for the tuples that the answer or the conditions depend on."""
    if isinstance(source, Network):
        table: ResultTable = sample(source, count, answer, **options)
        return table
    narrowed = asked(source, answer, "database").source
    listed = narrowed.tuples.have(Role.FACT)
    worlds, facts = sample(narrowed, count, answer, **options)[:, listed], narrowed.variables.text[listed]
    numbers = np.arange(1, count + 1).repeat(worlds.shape[1])
    return ResultTable({"sample": numbers, "fact": np.tile(facts, count), "holds": worlds.ravel()}).about(
        source.variables
    )


def _attribution(source: Source, answer: object | None, by: str) -> Attribution:
    values: Floats
    if by == "information":
        chosen = source if answer is None else source.take(source.answers.positions([answer], "answer"))
        positions, values = information(compiled(_with_met_conditions(chosen)))
        facts = source.tuples.have(Role.FACT)[positions]
        names = source.variables.take(positions[facts]).text
        return Attribution(names, values[facts], by, "the answers" if answer is None else str(answer))
    if isinstance(source, Circuit) and answer is not None and attribution.is_one_pass(source, by):
        tuples, values = attribution.in_place(source, answer, halved=by == "banzhaf")
    else:
        game = asked(source, answer, by).source
        game = game if by == "influence" else unweighted(game).source
        tuples, values = game.tuples, MEASURES[by](game)
    listed = slice(None) if tuples.role is None else tuples.have(Role.FACT)
    return Attribution(tuples.names.text[listed], values[listed], by, str(answer))


def _with_met_conditions(source: Source) -> Source:
    """Conditions that no answer meets need not compile. One world shows that they can hold."""
    if isinstance(source, Circuit) or not len(source.conditions):
        return source
    parts = Components(source)
    met = parts.having(parts.of_answer)
    likeliest_world(parts.only(~met))
    return parts.only(met)


def _explaining(answer: object | None) -> str:
    return f"explaining {'the conditions' if answer is None else answer}"


def _impossible(answer: object | None) -> Error:
    if answer is None:
        return ImpossibleError("the conditions hold in no world that has any probability")
    return ImpossibleError(f"{str(answer)!r} holds in no world that meets the conditions and has any probability")


def without_far_conditions(question: Question, search: BestFirstSearch) -> Source | None:
    """The answer with only the conditions that bear on it, or None if the others cannot hold."""
    source = question.source
    if isinstance(source, Lineage):
        near, far = split_conditions(source)
        return None if len(far.conditions) and next(search.worlds(far), None) is None else near
    if source.condition != source.divisors[0] and next(search.worlds(source), None) is None:
        return None
    return cut_out(source, source.answers, source.roots[0], source.divisors[0], source.divisors[0])[0]


def _ranked(source: Source, answer: object | None, by: str, search: BestFirstSearch) -> Iterator[Explanation]:
    """A bad question is refused at once, and the search starts when the first explanation is asked for."""
    if isinstance(source, Network) and by == "database":
        return likeliest_assignments(source.given([] if answer is None else [answer]), search)
    return (_worlds if by == "database" else _derivations)(asked(source, answer, by), search)


def _worlds(question: Question, search: BestFirstSearch) -> Iterator[Explanation]:
    tuples = question.tuples
    costs, (p, not_p, _), listed = world_costs(tuples), chances(tuples), tuples.have(Role.FACT)
    for world in search.worlds(question.source):
        rows = tuples.names.text[listed], world[listed], np.where(world, p, not_p)[listed]
        yield Explanation(*rows, -costs.of_world(tuples, world))


def _derivations(question: Question, search: BestFirstSearch) -> Iterator[Explanation]:
    if (local := without_far_conditions(question, search)) is not None:
        local = unweighted(local).source
        p = chances(local.tuples)[0]
        for chosen in map(np.flatnonzero, search.minimal_sets(local)):
            facts = local.variables.text[chosen] if len(p) <= _FEW_NAMES else local.variables.take(chosen).text
            yield Explanation(facts, np.ones(len(chosen), bool), p[chosen], float(np.log(p[chosen]).sum()))


def _hypothesis(question: Question, search: BestFirstSearch) -> Explanation | None:
    if (local := without_far_conditions(question, search)) is None:
        return None
    if (found := likeliest_hypothesis(local, search)) is None:
        return None
    listed = np.flatnonzero(found.present | found.absent)
    p, not_p, _ = chances(local.tuples)
    holds = found.present[listed]
    return Explanation(
        local.variables.take(listed).text, holds, np.where(holds, p[listed], not_p[listed]), found.log_mass
    )
