"""A goal that can be grounded for some values of its variables at a time."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from lineagec.compiler.model.literals import FALSE
from lineagec.frontends.ground.grounding import Grounding
from lineagec.frontends.language.program import Program
from lineagec.frontends.language.syntax import ALWAYS, Atom, Clause, Goal, Head, Query, Statement, Variable, name_of
from lineagec.frontends.query.lifted.definitions import Definitions, Target, substituted, variant
from lineagec.frontends.rewrite.ruleset import AMONG

Bindings = Mapping[Variable, ArrayLike]
Grounder = Callable[..., Grounding]  # Database.ground


@dataclass(frozen=True)
class Asked:
    """The goal is the `text`, or else the one query of the program."""

    program: Program
    target: Target
    text: str | None

    @classmethod
    def of(cls, definitions: Definitions, goal: str | Sequence[str] | None) -> Asked | None:
        """None unless there is one goal, with variables."""
        program = definitions.program
        queries = [statement for statement in program.statements if isinstance(statement, Query)]
        alone = len(queries) == 1 and queries[0].body == ALWAYS and not program.listing.queries
        if not (isinstance(goal, str) or (goal is None and alone)):
            return None
        (target,) = definitions.targets(goal)
        return cls(program, target, goal) if target.shown else None

    def with_body(self, body: Goal) -> Asked:
        """Answers of the same names, that hold when another body does."""
        target = self.target
        statements: list[Statement] = [each for each in self.program.statements if not isinstance(each, Query)]
        if self.text is None and isinstance(target.goal, Atom):
            # A zero before the arity makes another predicate of the same name.
            head = replace(target.goal, predicate=f"{name_of(target.goal.predicate)}/0{len(target.goal.arguments)}")
            statements += [Clause((Head(head),), body, target.place), Query(head, False, ALWAYS)]
            return Asked(variant(self.program, statements), replace(target, goal=body), None)
        head = Atom(f"'pruned goal'/{len(target.shown)}", target.shown, target.place)
        statements.append(Clause((Head(head),), body, target.place))
        return Asked(variant(self.program, statements), replace(target, goal=body), str(head))

    def ground(self, grounder: Grounder, among: Bindings | None) -> Grounding:
        columns = None if among is None else {variable.name: cells for variable, cells in among.items()}
        if self.text is not None or among is None:
            return grounder(self.text, among=columns, program=self.program)
        choice = Atom(AMONG, tuple(among), self.target.place)
        statements = (
            replace(each, body=choice) if isinstance(each, Query) else each for each in self.program.statements
        )
        grounding = grounder(None, among=columns, program=variant(self.program, statements))
        possible = np.flatnonzero(grounding.lineage.roots != FALSE)  # a query with a body keeps what cannot hold
        keys = {heading: cells[possible] for heading, cells in grounding.columns.items()}
        return replace(grounding, lineage=grounding.lineage.take(possible), columns=keys)


def asked_for(program: Program, goal: Goal, variables: Sequence[Variable], target: Target) -> Asked:
    """Any goal as a question of its own, which shows these variables under new names."""
    shown = tuple(Variable(f"Shown{position}") for position in range(len(variables)))
    body = substituted(goal, dict(zip(variables, shown, strict=True)))
    return Asked(program, replace(target, shown=shown), "").with_body(body)
