"""The most probable hypothesis (Ceylan, Borgwardt and Lukasiewicz, 2017).

A hypothesis is a set of claims, each that a tuple is present or that it is absent. It forces the answer if no world
that extends it meets the conditions and fails the answer. Its mass is that of its extensions that meet the conditions.

Candidates are the minimal sets of claims that beat some adversary worlds, once laid over them. A SAT solver looks for
a world that a candidate does not beat, which then joins the adversaries (Janota and Marques-Silva, 2011). That is
needed only for tuples whose two literals clash in some disjunction. Any other literal is simply false unless it is
claimed, so without clashes the first adversary suffices. Candidates come in the order of the product of their claims'
probabilities, which bounds the mass.
"""

from __future__ import annotations

from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice
from math import exp, inf

import numpy as np

from lineagec.compiler.caching import cached_property
from lineagec.compiler.errors import ImpossibleError
from lineagec.compiler.evaluate.circuit import Circuit
from lineagec.compiler.evaluate.unfolding import as_lineage
from lineagec.compiler.limits import current
from lineagec.compiler.model.builder import Builder
from lineagec.compiler.model.lineage import Lineage
from lineagec.compiler.model.literals import FALSE, FIRST_LEAF, TRUE, Bools, Ints, as_ints, tuple_literals
from lineagec.compiler.model.names import Names
from lineagec.compiler.model.tuples import INDEPENDENT, Tuples
from lineagec.compiler.sat.solver import Cnf, Solver, clauses_of
from lineagec.compiler.worlds import chances
from lineagec.kernels.analyse.polarity import clashing, literals_reached, substitute
from lineagec.kernels.base.graph import Graph
from lineagec.kernels.base.overlap import Overlap, conjuncts

from .max_product import LEAST_COST
from .question import Source, compiled, numbered, unweighted
from .search import BestFirstSearch

# More adversaries a round mean fewer rounds, but each adds a copy of the lineage to every later search.
_ADVERSARIES_A_ROUND = 16


@dataclass(frozen=True)
class Hypothesis:
    present: Bools
    absent: Bools
    log_mass: float


def likeliest_hypothesis(source: Source, search: BestFirstSearch) -> Hypothesis | None:
    """The likeliest hypothesis for a source that has one answer."""
    hard = unweighted(source)
    lineage = source if isinstance(source, Lineage) else as_lineage(source, current().budget())
    masses = _Masses(lineage, hard.positions)
    game = _Game(hard.source if isinstance(hard.source, Lineage) else lineage, masses)
    found = _solve(game, search, source if isinstance(source, Circuit) and source.condition == TRUE else None)
    if found is None:
        return None
    claims = np.zeros((2, len(source.tuples)), bool)
    claims[:, hard.positions] = found.present, found.absent
    return Hypothesis(claims[0], claims[1], found.log_mass)


def _solve(game: _Game, search: BestFirstSearch, circuit: Circuit | None) -> Hypothesis | None:
    """`circuit` is the answer compiled, if there are no conditions and it is at hand."""
    adversaries, best = [game.first_adversary()], None
    with ExitStack() as stack:
        referee = cache(lambda: stack.enter_context(Solver(game.refutations, current().budget())))
        if circuit is not None and not game.complete.any():
            # These are the candidates against the empty world, and they need no compiling.
            for present in islice(search.minimal_sets(circuit), 1):
                if not game.refute(referee(), present, nothing := np.zeros_like(present)):
                    return Hypothesis(present, nothing, game.masses.of(present, nothing))
        if game.contested.any():
            search = replace(search, most_cost=game.drop_dear_claims(search))
        while True:
            for claims in search.minimal_sets(game.beating(adversaries)):
                present, absent = game.read(claims)
                if best and game.log_bound(present, absent) <= best.log_mass + LEAST_COST:
                    return best
                if game.contested.any() and (worlds := game.refute(referee(), present, absent, len(adversaries))):
                    adversaries += worlds
                    search = replace(search, maxsat_first=True)  # Several copies of the lineage seldom compile.
                    break
                if (log_mass := game.masses.of(present, absent)) > (best.log_mass if best else -inf):
                    best = Hypothesis(*game.simplified(present, absent), log_mass)
                    if game.log_bound(present, absent) <= log_mass + LEAST_COST:
                        return best
            else:
                return best


class _Masses:
    """Finds the logarithm of the mass of claims on the tuples at `positions`, under all conditions and factors."""

    def __init__(self, lineage: Lineage, positions: Ints) -> None:
        conditions = replace(lineage.take([]), tuples=replace(numbered(lineage.tuples), scale=None))
        self._circuit = cache(lambda: compiled(conditions))
        self._positions, self.has_factors = positions, len(positions) < len(lineage.tuples)

    def of(self, present: Bools, absent: Bools) -> float:
        if (present & absent).any():
            return -inf
        evidence = dict(
            zip(self._positions[present | absent].tolist(), present[present | absent].tolist(), strict=True)
        )
        try:
            return float(self._circuit().evaluate(evidence=evidence).log_condition_probability)
        except ImpossibleError:
            return -inf

    @cached_property
    def total(self) -> float:
        return self.of(nothing := np.zeros(len(self._positions), bool), nothing)


class _Game:
    """Candidates against adversary worlds, which differ only in the `contested` tuples."""

    def __init__(self, lineage: Lineage, masses: _Masses) -> None:
        self.lineage, self.masses, self.budget, self.tuples = lineage, masses, current().budget(), lineage.tuples
        self.p, self.not_p, self.none = chances(self.tuples)
        self.offsets, self.members = self.tuples.members
        self.groups = self.tuples.group[self.members]
        self.complete = self.none == 0  # One of the group's tuples is always present.

        count = len(self.tuples)
        self._wanted = wanted = as_ints(np.append(lineage.roots, lineage.conditions ^ 1))
        signs = literals_reached(lineage.graph, wanted)[2 * FIRST_LEAF : 2 * (FIRST_LEAF + count)]
        self.helps, self.harms = signs.reshape(-1, 2).T.copy()
        # Where an alternative harms, or one must be present, any claim on the group may serve to rule it out.
        tangled = self.members[(self.complete | self._any_in_group(self.harms))[self.groups]]
        self.helps[tangled] = self.harms[tangled] = True
        self.is_one_sided = not (self.helps & self.harms).any()
        self.contested = self.helps & self.harms
        alone = np.setdiff1d(np.flatnonzero(self.contested), self.members)
        self.contested[alone] = clashing(lineage.graph, wanted, tuple_literals(alone), self.budget)
        self._settled = alone[~self.contested[alone]]
        self._claims = np.array([self.helps, self.harms])  # which tuples may be claimed present, and which absent
        self._claims[0, self.members] = True
        self._alone = np.isin(np.arange(count), self.members, invert=True)
        self._random = np.random.default_rng(0)

    @cached_property
    def refutations(self) -> Cnf:
        return clauses_of(self.lineage, np.append(self._wanted, tuple_literals(np.arange(len(self.tuples)))))

    @cached_property
    def _refuting(self) -> Ints:
        return np.append(-self.refutations.roots[: len(self._wanted)], self.refutations.chosen[self.complete])

    def drop_dear_claims(self, search: BestFirstSearch) -> float:
        """The best path of the lineage is a hypothesis. Return its cost, and drop the claims that cost more."""
        builder, claims = self._with_claims()
        paths = builder.finish(self.lineage.answers, _said(builder, self.lineage.graph, self.lineage.roots, claims))
        for best in islice(search.minimal_sets(paths), 1):
            cost = LEAST_COST * (1 + len(best)) - self.masses.of(*self.read(best))
            self._claims &= ~(self._alone & (np.array([self.p, self.not_p]) < exp(-cost)))
            return inf if len(self.members) else cost  # Absent rivals are less likely together than their product.
        return inf

    def first_adversary(self) -> Bools:
        world = self.harms & ~self.helps
        world[self.members[self.offsets[:-1][self.complete]]] = True
        return world

    def refute(self, referee: Solver, present: Bools, absent: Bools, known: int = 1) -> list[Bools]:
        """Adversaries that the claims do not beat, or none if they force the answer. `known` is how many there are.

        Those near the first adversary leave a candidate few ways out, and their copies of the lineage share most gates.
        Those near its opposite and near a random world rule out candidates that have nothing to do with this one.
        """
        first, free = self.first_adversary(), self.contested & self._alone
        if not (found := self._near(first, referee, present, absent, min(known, _ADVERSARIES_A_ROUND))):
            return []
        centres = first ^ free, first ^ (free & (self._random.random(len(free)) < 0.5))
        for centre in centres[:known] if free.any() else ():
            found += self._near(centre, referee, present, absent, 1)
        return found

    def _near(self, centre: Bools, referee: Solver, present: Bools, absent: Bools, count: int) -> list[Bools]:
        """Up to `count` refutations, each of which departs from the centre in a minimal set of tuples of its own."""
        claimed = present | absent
        values = np.where(claimed, present, centre)
        variables = np.where(values, 1, -1) * np.arange(1, len(values) + 1)
        fixed, found = claimed | (self._alone & (self.helps != self.harms)), list[Bools]()
        referee.prefer(variables)  # Each needless departure would take a call of the solver to undo.
        while len(found) < count and referee.solve(np.append(self._refuting, variables[fixed])):
            departs = referee.world() != values
            for position in np.flatnonzero(departs):
                kept = ~departs
                kept[position] = True
                if departs[position] and referee.solve(np.append(self._refuting, variables[kept])):
                    departs = referee.world() != values
            # An adversary grants a candidate no claim that it need not, so that it rules out other candidates too.
            found.append(np.where(claimed & ~self.contested & self._alone, centre, values ^ departs))
            if not departs.any():
                break
            fixed |= departs
        return found

    def beating(self, adversaries: list[Bools]) -> Lineage:
        """Lineage over claims, which holds for the sets that beat these worlds and plainly break no condition."""
        builder, claims = self._with_claims()
        (graph, ways, part), wins = self._ways_to_win, []
        for world in adversaries:
            literals = self._laid_over(builder, claims, world)
            wins.append(builder.any_by(part, _said(builder, graph, ways, literals), part.max(initial=0) + 1))
        unbroken = _said(builder, self.lineage.graph, self._wanted[1:], claims) ^ 1
        root = builder.any_of([builder.all_of(np.column_stack(wins))])
        return builder.finish(self.lineage.answers, root, unbroken[unbroken != TRUE])

    @cached_property
    def _ways_to_win(self) -> tuple[Graph, Ints, Ints]:
        """The disjuncts that claims can make true, and the independent part of each.

        An adversary may play one world in one part and another in the next, so a hypothesis must win a single part.
        """
        builder = Builder()
        leaves = builder.add_tuples(self.tuples)
        at_stake = self._claims | self.contested
        at_stake[:, self.members] = True
        # The worst world for a one-sided answer is the best for the conditions: if they fail there, they always do.
        wanted = self._wanted[:1] if self.is_one_sided else self._wanted
        said = _said(builder, self.lineage.graph, wanted, as_ints(np.where(at_stake, [leaves, leaves ^ 1], FALSE)))
        left = builder.finish(Names({"answer": np.arange(len(said))}), said)
        ways = conjuncts(left.graph, left.roots ^ 1) ^ 1
        labels = Overlap(left.graph, as_ints(self.tuples.group), ways).labels
        return left.graph, ways, as_ints(np.unique(labels, return_inverse=True)[1])

    def _with_claims(self) -> tuple[Builder, Ints]:
        """A builder with a tuple for each claim, and their literals: a row for presence and one for absence."""
        group, made = np.full(self._claims.shape, INDEPENDENT), self._claims
        group[0, self.members] = self.groups
        both = np.flatnonzero(made.all(axis=0) & (group[0] == INDEPENDENT))
        group[:, both] = len(self.none) + np.arange(len(both))
        builder, claims = Builder(), np.full(made.shape, FALSE, np.int32)
        names, probability = Names({"id": np.arange(made.sum())}), np.array([self.p, self.not_p])
        claims[made] = builder.add_tuples(Tuples(names, probability[made], as_ints(group[made])))
        return builder, claims

    def read(self, claims: Bools) -> tuple[Bools, Bools]:
        chosen = np.zeros_like(self._claims)
        chosen[self._claims] = claims
        return chosen[0], chosen[1]

    def _laid_over(self, builder: Builder, claims: Ints, world: Bools) -> Ints:
        """A row that says whether each tuple may count as present against this world, and a row for absent.

        A literal counts if it is claimed or the world has it, even where a claim overrules the world. That lets more
        candidates through, but makes the formula monotone in the claims, which is far easier to search.
        """
        (present, absent), kept = claims, as_ints([world, ~world])
        if len(self.members):
            # In a complete group, the place of a tuple that is claimed absent goes to the next in a queue.
            queue = self.members[np.lexsort((~world[self.members], self.groups))]
            place = np.arange(len(queue)) - self.offsets[self.groups]
            ahead_gone = as_ints(np.where(place > 0, np.roll(absent[queue], 1), TRUE))
            for step in 1 << np.arange(int(place.max()).bit_length()):
                later = np.flatnonzero((place >= step) & self.complete[self.groups])
                ahead_gone[later] = builder.all_of(np.column_stack([ahead_gone[later], ahead_gone[later - step]]))
            kept[0, queue] = np.where(self.complete[self.groups], ahead_gone, world[queue])
            # The world's own tuple of a group is also absent if a rival is claimed.
            rivals = self.members[~world[self.members]]
            overruled = builder.any_by(self.tuples.group[rivals], present[rivals], len(self.none))
            kept[1, self.members] = np.where(world[self.members], overruled[self.groups], TRUE)
        kept[:, self._settled] = FALSE
        return builder.any_of(np.column_stack([claims.ravel(), kept.ravel()])).reshape(2, -1)

    def log_bound(self, present: Bools, absent: Bools) -> float:
        """An upper bound on the logarithm of the mass of this candidate, and of each later one."""
        product = float(np.log(self.p[present]).sum() + np.log(self.not_p[absent]).sum())
        if self.is_one_sided and not len(self.members) and not self.masses.has_factors:
            return product + self.masses.total  # By Harris's inequality, claims make the conditions no likelier.
        return min(product, self.masses.total)

    def simplified(self, present: Bools, absent: Bools) -> tuple[Bools, Bools]:
        """Where all but one tuple of a complete group are claimed absent, claim that one present instead."""
        left = np.bincount(self.groups, ~absent[self.members], len(self.none))
        settled = self.complete & (left == 1) & self._any_in_group(absent)
        present, absent = present.copy(), absent.copy()
        present[self.members] |= settled[self.groups] & ~absent[self.members]
        absent[self.members] &= ~self._any_in_group(present)[self.groups]
        return present, absent

    def _any_in_group(self, flags: Bools) -> Bools:
        return np.bincount(self.groups, flags[self.members], len(self.none)) > 0


def _said(builder: Builder, graph: Graph, roots: Ints, literals: Ints) -> Ints:
    """The roots, with a row of literals in place of the tuples and a row in place of their negations."""
    return substitute(builder.graph, graph, as_ints(roots), as_ints(np.append(np.arange(2 * FIRST_LEAF), literals.T)))
