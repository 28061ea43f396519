"""Valid time as a dialect of the rule grounder."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from lineagec.frontends.ground.dialect import Asked, Dialect, Outputs
from lineagec.frontends.ground.grounding import Grounding
from lineagec.frontends.ground.instances import Instantiator
from lineagec.frontends.ground.workspace import Workspace
from lineagec.frontends.language.program import Program
from lineagec.frontends.language.syntax import Atom
from lineagec.frontends.rewrite.question import Question, pose
from lineagec.frontends.rewrite.time.preparing import Prepared
from lineagec.frontends.rewrite.time.rewriting import rewrite
from lineagec.frontends.rewrite.time.ruleset import TimedRuleSet
from lineagec.frontends.rewrite.time.timing import Timing
from lineagec.frontends.store import Relation
from lineagec.kernels.base.budget import Budget

from .instances import TimedInstantiator
from .outputs import TimedAnswers, has_pieces


@dataclass(frozen=True)
class InTime(Dialect):
    timing: Timing = field(default_factory=Timing)

    def pose(
        self,
        program: Program,
        relations: Mapping[str, Relation],
        goal: Asked,
        among: Sequence[str] = (),
        probes: Sequence[tuple[Atom, ...]] = (),
    ) -> Question:
        atoms = [] if goal is None or isinstance(goal, str) else [program.signed_atom(text) for text in goal]
        prepared = Prepared(program, relations, atoms)
        ruleset = TimedRuleSet(prepared, relations)
        return rewrite(pose(prepared.program, relations, goal, among, probes, ruleset), ruleset, self.timing)

    def instantiator(self, space: Workspace, question: Question) -> Instantiator:
        assert isinstance(question.ruleset, TimedRuleSet)
        return TimedInstantiator(space, question.ruleset)

    def outputs(self, question: Question, instances: Instantiator, goal: str | None) -> Outputs:
        assert isinstance(instances, TimedInstantiator)
        named_in_time = goal is None and (self.timing or any(rule.head.interval for rule in question.answers))
        if named_in_time or any(map(has_pieces, question.answers)):
            return TimedAnswers(question, instances, goal is not None)
        return super().outputs(question, instances, goal)

    def finish(self, grounding: Grounding, budget: Budget) -> Grounding:
        if not self.timing.coalesce:
            return grounding
        from .coalescing import coalesced

        return coalesced(grounding, budget)
