"""The steps of grounding that an extension of the language may replace. Valid time does."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Protocol

from lineagec.compiler.model.builder import Builder
from lineagec.compiler.model.literals import Ints
from lineagec.compiler.model.names import Columns, Names
from lineagec.frontends.language.program import Program
from lineagec.frontends.language.syntax import Atom, atoms_in, goals_of
from lineagec.frontends.rewrite.question import Question, pose
from lineagec.frontends.store import Relation
from lineagec.kernels.base.budget import Budget

from .assembly import Slice
from .grounding import Grounding
from .instances import Instantiator
from .outputs import AtomAnswers, GoalAnswers
from .workspace import Workspace

Asked = str | Sequence[str] | None


class Outputs(Protocol):
    """`signed` has the atoms that the answers need. `finish` gives their names, literals and key columns."""

    signed: list[Ints]

    def finish(self, solved: Slice, builder: Builder) -> tuple[Names, Ints, Columns]: ...


class Dialect:
    """The language without time."""

    def pose(
        self,
        program: Program,
        relations: Mapping[str, Relation],
        goal: Asked,
        among: Sequence[str] = (),
        probes: Sequence[tuple[Atom, ...]] = (),
    ) -> Question:
        return pose(program, relations, goal, among, probes)

    def instantiator(self, space: Workspace, question: Question) -> Instantiator:
        return Instantiator(space, question.ruleset)

    def outputs(self, question: Question, instances: Instantiator, goal: str | None) -> Outputs:
        if goal is None:
            return AtomAnswers(question, instances)
        return GoalAnswers(question.answers[0], goal, instances.space)

    def finish(self, grounding: Grounding, budget: Budget) -> Grounding:
        return grounding


def dialect_for(program: Program, relations: Mapping[str, Relation], goal: Asked) -> Dialect:
    atoms = (atom for statement in program.statements for part in goals_of(statement) for atom in atoms_in(part))
    texts = [goal] if isinstance(goal, str) else goal or ()
    if any(table.time for table in relations.values()) or any(a.interval for a in atoms) or "@" in "".join(texts):
        from .time.dialect import InTime

        return InTime()
    return Dialect()
