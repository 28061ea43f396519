"""Ground rules for the helper predicates that cut intervals into pieces."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from lineagec.compiler.model.builder import Builder
from lineagec.compiler.model.literals import TRUE, Bools, Ints, as_ints
from lineagec.frontends.language import Rule

from ..assembly import GroundProgram, GroundRules, Slice
from ..clocks import from_ticks
from ..select import HOLDS, Extent, Select
from ..values import INTEGER
from ..workspace import Workspace
from .pieces import Cuts, cut
from .rows import clock_of, fetch

# A join by time compares each piece with one piece of every fact, and a join by arguments compares it with all the
# pieces of its own fact. The first is chosen when it makes this many times fewer comparisons, since each of its
# comparisons costs more. The value is an estimate.
_CROWDED = 500


@dataclass(frozen=True)
class _Cover(GroundRules):
    """Atom `heads[r]` says that some interval covers `pieces[r]`, or that none does. `body` has the intervals."""

    pieces: Ints
    cuts: Cuts
    negated: bool

    def where(self, mask: Bools) -> GroundRules:
        pieces = self.pieces[mask]
        cuts = replace(self.cuts, order=as_ints(np.arange(len(self.body[0])))).covering(pieces)
        return replace(self, heads=self.heads[mask], body=[self.body[0][cuts.order]], pieces=pieces, cuts=cuts)

    def literals(self, solved: Slice, builder: Builder) -> Ints:
        return as_ints(self.cuts.lineage(solved.literals_of(self.body[0]), builder)[self.pieces] ^ self.negated)


def check_pieces(rule: Rule, extent: Extent | None, is_cut: bool) -> None:
    """Refuse a predicate whose times are of several kinds, or one that must be cut into pieces and was not.

    Calls may tie a predicate into a recursion, which leaves it uncut. That does no harm to a plain join.
    """
    head, role = rule.head, rule.head.predicate.role
    if extent is not None:
        clock_of(head, extent.sorts)
    if not is_cut and (role == "gaps" or (role == "pieces" and rule.positives[0].predicate.role == "keys")):
        raise head.place.error(
            f"the calls of {head.predicate.name} get their arguments from its own pieces of time; "
            "bind those arguments by other atoms"
        )


def add_pieces(space: Workspace, program: GroundProgram, rules: list[Rule]) -> None:
    """Ground the rules of a predicate with the role `pieces` or `gaps`."""
    head = rules[0].head
    predicate, negated = head.predicate, head.predicate.role == "gaps"
    selects = [Select(rule.body, space.extents) for rule in rules]
    rows = fetch(
        space,
        head,
        [
            (select, [*map(select.value, rule.head.arguments)], select.uncertain or [HOLDS])
            for rule, select in zip(rules, selects, strict=True)
        ],
    )
    cuts = cut(rows.facts, rows.starts, rows.ends, rows.keys.count * negated)
    signed = rows.signed[0][cuts.order]
    possible = ~cuts.covered(signed == TRUE)[:-1] & (cuts.facts[1:] == cuts.facts[:-1]) if negated else cuts.covered()
    pieces = as_ints(np.flatnonzero(possible))
    first = space.add_arrays(
        predicate, len(pieces), [cuts.facts[pieces], cuts.points[pieces], cuts.points[pieces + 1]], (INTEGER,) * 3
    )
    arity, numbers = len(rows.keys.sorts), space.extents[predicate]
    cells = ["p.id", *(f"k.a{i}" for i in range(arity))]
    cells += [f"{from_ticks(f'p.a{i + 1}', rows.clock.kind)} AS a{arity + i}" for i in range(2)]
    table, _ = space.create(
        f"SELECT {', '.join(cells)} FROM {numbers.sql} p JOIN {rows.keys.sql} k ON k.id = p.a0", head.place
    )
    crowded = len(pieces) > _CROWDED * rows.keys.count**2
    space.extents[predicate] = replace(
        numbers, sql=table, sorts=(*rows.keys.sorts, rows.clock, rows.clock), crowded=crowded
    )
    batch = _Cover(as_ints(first + np.arange(len(pieces))), [signed], pieces, cuts, negated)
    program.add(predicate, [batch], [atom.predicate for rule in rules for atom in rule.atoms])
