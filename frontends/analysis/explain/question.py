"""What is to be explained: one answer and the conditions, over just the tuples that they depend on."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from lineagec.compiler.compile.pipeline import compile_lineage
from lineagec.compiler.compile.rearranging import cut_out
from lineagec.compiler.errors import Error
from lineagec.compiler.evaluate.circuit import Circuit
from lineagec.compiler.model.builder import Builder
from lineagec.compiler.model.cone import cone_of
from lineagec.compiler.model.lineage import Lineage
from lineagec.compiler.model.literals import TRUE, Ints, as_ints
from lineagec.compiler.model.names import Names
from lineagec.compiler.model.tuples import Role, Tuples
from lineagec.frontends.inputs.factors import hard_conditions
from lineagec.kernels.base.overlap import Overlap, conjuncts

Source = Lineage | Circuit


@dataclass(frozen=True)
class Question:
    """`source` has exactly one answer. `positions` says where its tuples stand in what it was made from."""

    source: Source
    positions: Ints

    @property
    def tuples(self) -> Tuples:
        return self.source.tuples


def ask(source: Source, answer: object | None) -> Question:
    """Cut out one answer and the conditions. Without an answer, the question is about the conditions alone."""
    chosen = source.answers.positions([] if answer is None else [answer], "answer")
    name = Names.of("answer", ["the conditions" if answer is None else str(answer)])
    if isinstance(source, Circuit):
        pair = [*source.roots[chosen], *source.divisors[chosen]] if len(chosen) else [source.condition] * 2
        return Question(*cut_out(source, name, pair[0], pair[1], source.condition))
    return Question(*_about(source, name, source.roots[chosen[0]] if len(chosen) else TRUE, source.conditions))


def only_answer(source: Source) -> str | None:
    """The answer that is meant when none is named: a lone one, if there are no conditions to repair."""
    conditioned = source.condition != TRUE if isinstance(source, Circuit) else len(source.conditions) > 0
    shown = source.without_helpers().answers if isinstance(source, Lineage) else source.answers
    return shown[0] if len(shown) == 1 and not conditioned else None


def asked(source: Source, answer: object | None, by: str) -> Question:
    """Like `ask`, but refuses a question that this kind of explanation cannot answer."""
    if by != "influence":
        refuse_networks(source, by)
    question = ask(source, answer)
    if answer is None and by != "database":
        remedy = f"choose one of {source.answers!r}" if len(source.answers) else "name one, with --query in a command"
        raise Error(f"an explanation by {by} needs an answer; {remedy}")
    if answer is None and not len(question.tuples) and len(source.answers):
        raise Error(f"there are no conditions to repair; choose an answer to explain from {source.answers!r}")
    return question


def refuse_networks(source: Source, by: str) -> None:
    """A network's tuples are entries of tables, so a set or a world of them would explain nothing."""
    if not source.tuples.have(Role.INDICATOR).any():
        return
    if by == "database":
        raise Error("a compiled network gives no assignments of its variables; pass the network itself, or its file")
    raise Error(f"a network is explained by database or by influence, and not by {by}")


def _about(lineage: Lineage, name: Names, root: int, conditions: ArrayLike) -> tuple[Lineage, Ints]:
    cone = cone_of(lineage.tuples, lineage.graph, np.append([root], as_ints(conditions)))
    return Lineage(cone.tuples, cone.graph, name, cone.roots[:1], np.zeros(1, bool), cone.roots[1:]), cone.positions


def split_conditions(lineage: Lineage) -> tuple[Lineage, Lineage]:
    """The answer with the conditions that bear on it, and the other conditions."""
    root, near = int(lineage.roots[0]), np.zeros(0, bool)
    if len(conditions := conjuncts(lineage.graph, as_ints(lineage.conditions))):
        parts = Overlap(lineage.graph, as_ints(lineage.tuples.group), as_ints(np.append([root], conditions))).labels
        near = parts[1:] == parts[0]
    name = lineage.answers
    return _about(lineage, name, root, conditions[near])[0], _about(lineage, name, TRUE, conditions[~near])[0]


def unweighted(source: Source) -> Question:
    """Leave out the factors, which make some worlds likelier than others but rule none out."""
    if isinstance(source, Lineage):
        return Question(*_about(source, source.answers, source.roots[0], hard_conditions(source)))
    if source.condition != TRUE and source.tuples.have(Role.FACTOR).any():
        raise Error("this circuit was compiled with world_weight rules, which it cannot leave out; explain its lineage")
    return Question(source, as_ints(np.arange(len(source.tuples))))


def conjoined(lineage: Lineage) -> Lineage:
    """The lineage with the conditions made part of its one answer."""
    if not len(lineage.conditions):
        return lineage
    builder = Builder()
    parts = builder.include(lineage, np.append(lineage.roots, lineage.conditions))
    return builder.finish(lineage.answers, builder.all_of([parts]))


def as_conditions(lineage: Lineage) -> Lineage:
    """The same worlds, with the answer made a condition. The compiler looks for tables of factors among conditions."""
    parts = conjuncts(lineage.graph, as_ints(np.append(lineage.roots, lineage.conditions)))
    return replace(lineage, roots=as_ints([TRUE]), conditions=parts)


def compiled(source: Source) -> Circuit:
    return source if isinstance(source, Circuit) else compile_lineage(source)


def for_sets(lineage: Lineage) -> Lineage:
    """The same formulas where any tuple may be present or absent, so that compiling them takes no case for granted."""
    tuples = lineage.tuples
    shares = np.full(len(tuples), 1 / (len(tuples) + 1))
    return replace(lineage, tuples=Tuples(tuples.names, shares, tuples.group))


def numbered(tuples: Tuples) -> Tuples:
    """The tuples named by their positions, as two causes of one fact may share a name."""
    return replace(tuples, names=Names({"id": np.arange(len(tuples))}))
