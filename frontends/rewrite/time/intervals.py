"""Rewrites flat rules with time into ones without.

A temporal atom that is written without a time is *bare*. A rule holds at each instant at which its bare literals do,
within the interval of its head. Unless some rule binds the ends of a predicate's intervals, only the instants that
they cover matter, and bodies may join pieces in place of intervals, so that overlapping intervals do not multiply.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations

from lineagec.compiler.errors import Error
from lineagec.frontends.language import (
    EARLIEST,
    LATEST,
    Atom,
    Builtin,
    Literal,
    Not,
    Operation,
    Predicate,
    Rule,
    Term,
    Timing,
    Variable,
    atom_of,
    spread_from,
    variables_in,
)

from ..ruleset import RuleSet
from .recursion import INSTANT, linearise, solve_by_instants
from .views import TMAX, TMIN, Span, Views, containing, overlapping, spread


def remove_time(ruleset: RuleSet) -> None:
    """Afterwards, the last literal of an answer's rule is `spread` if the answer has pieces."""
    rules = [*ruleset.roots, *(rule for rules in ruleset.rules.values() for rule in rules)]
    temporal = not ruleset.temporal.isdisjoint(ruleset.read)
    if temporal:
        linearise(ruleset)
    if temporal or ruleset.timing or any(atom.interval for rule in rules for atom in rule.atoms):
        _IntervalRewriter(ruleset).run()


class _IntervalRewriter:
    def __init__(self, ruleset: RuleSet) -> None:
        self.ruleset, self.rules, self.views = ruleset, ruleset.rules, Views(ruleset)
        every = [rule for rules in self.rules.values() for rule in rules]
        seeds = [key for key, table in ruleset.tables.items() if table.time]
        seeds += [rule.head.predicate for rule in every if rule.head.interval]
        uses = ((atom.predicate, rule.head.predicate) for rule in every for atom in rule.atoms if not atom.interval)
        self.temporal = ruleset.temporal = spread_from(seeds, uses)
        for rule in every if self.temporal else ():
            if rule.invented:
                raise rule.head.place.error("a question cannot involve both valid time and ontology rules with !Y")

    def run(self) -> None:
        ruleset, timing = self.ruleset, self.ruleset.timing
        if timing and not any(self._is_bare(rule.body[-1]) for rule in ruleset.answers):
            raise Error(f"{timing.when or 'coalesce'} applies to answers that have a time, and these have none")
        for rule in ruleset.weights:
            if any(map(self._is_bare, rule.body)):
                raise rule.head.place.error(
                    "a world_weight rule cannot apply at each instant; give each temporal atom a time, as in "
                    "p(X)@[Start, End) or p(X)@sometime[tmin, tmax)"
                )
        answers = [self._answer(rule, timing) for rule in ruleset.answers]
        self._share_coins()
        every = [*(rule for rules in self.rules.values() for rule in rules), *ruleset.violations, *answers]
        joined = [(r.head.predicate, atom.predicate) for r in every for atom in r.positives if self._is_bare(atom)]
        self.bound = spread_from((atom.predicate for rule in every for atom in _with_bound_ends(rule)), joined)
        self.certain, self.instantaneous = self.ruleset.certain(), set[Predicate]()
        for stratum in self.ruleset.strata():
            if self.bound.isdisjoint(stratum) and self.certain.isdisjoint(stratum):
                self.instantaneous.update(solve_by_instants(self.ruleset, self.views, stratum))
        for stratum in self.ruleset.strata():
            self._refuse_negative_cycle(stratum)
        self.stratum = {key: number for number, stratum in enumerate(self.ruleset.strata()) for key in stratum}
        for predicate, rules in list(self.rules.items()):
            self.rules[predicate] = [
                r for rule in rules for r in ([rule] if rule.head.spread else self._rewritten(rule))
            ]
        ruleset.violations = [each for rule in ruleset.violations for each in self._rewritten(rule)]
        ruleset.answers = [*map(self._with_time, answers)]

    def _is_bare(self, literal: Literal) -> bool:
        if isinstance(literal, Builtin):
            return False
        atom = atom_of(literal)
        if atom.interval and atom.predicate not in self.temporal:
            raise atom.place.error(
                f"{atom.predicate.name} has no valid time; drop the @, or give its facts intervals or its table "
                "the columns valid_from and valid_to"
            )
        return atom.predicate in self.temporal and not atom.interval

    def _defined_as(self, literal: Atom | Not, variables: list[Variable]) -> Atom:
        head = self.views.helper(atom_of(literal), variables)
        self.rules[head.predicate] = [Rule(head, (literal,))]
        if self._is_bare(literal):
            self.temporal.add(head.predicate)
        return head

    def _ever(self, atom: Atom) -> Atom:
        return replace(atom, interval=self.views.span())

    def _answer(self, rule: Rule, timing: Timing) -> Rule:
        """Rewrite the rule of an answer so that only its last literal is bare.

        A helper that merely removes repeats is skipped, since cutting the answers into pieces does that too.
        """
        *choosing, last = rule.body
        for index, chooser in enumerate(choosing):
            if isinstance(chooser, Atom) and self._is_bare(chooser):
                choosing[index] = self._defined_as(self._ever(chooser), variables_in(chooser))
        if isinstance(last, Not) and self._is_bare(last):
            last = self._defined_as(last, variables_in(last))
        if isinstance(last, Atom) and self._is_bare(last):
            match self.rules.get(last.predicate):
                case _ if timing.when:
                    last = self._defined_as(
                        replace(last, interval=timing.interval, when=timing.when), variables_in(last)
                    )
                case [Rule(head, (Atom() as inner,))] if head == last and self._is_bare(inner) and not choosing:
                    last = inner
        return replace(rule, body=(*choosing, last))

    def _with_time(self, answer: Rule) -> Rule:
        *choosing, last = answer.body
        if isinstance(last, Atom) and self._is_bare(last):
            return replace(answer, body=(*choosing, spread(last, self.views.span())))
        return answer

    def _share_coins(self) -> None:
        """A grounding has one coin for all instants, so its number comes from a predicate without time."""
        timed: dict[Predicate, Atom] = {}
        for rules in list(self.rules.values()):
            for index, rule in enumerate(rules):
                if rule.choice and (
                    (groundings := rule.choice[0].groundings).predicate in self.temporal | timed.keys()
                ):
                    key = groundings.predicate
                    if key not in timed:
                        timed[key] = when = self.views.helper(groundings, variables_in(groundings))
                        self.rules[when.predicate] = [replace(each, head=when) for each in self.rules[key]]
                        self.rules[key] = [Rule(groundings, (self._ever(when),))]
                        self.temporal ^= {key, when.predicate}
                        self.ruleset.possible.add(key)
                    rules[index] = replace(rule, body=(groundings, timed[key]))

    def _rewritten(self, rule: Rule) -> list[Rule]:
        head, views = rule.head, self.views
        bare = [literal for literal in rule.body if self._is_bare(literal)]
        exact = head.predicate in self.bound
        # Where a fact has many overlapping intervals, joining each of them would repeat the other uncertain atoms in
        # the lineage. So such a body joins pieces instead.
        shares = bare[1:] or rule.choice or sum(atom.predicate not in self.certain for atom in rule.atoms) > 1
        body: list[Literal] = []
        spans: list[Span] = []
        for literal in rule.body:
            if isinstance(literal, Atom) and literal.interval:
                body += self._dated(literal, rule)
            elif literal not in bare:
                body.append(literal)
            elif isinstance(literal, Atom):
                spans.append(views.span())
                body.append(spread(self._in_pieces(literal, rule) if shares and not exact else literal, spans[-1]))
        if head.interval:
            span, tests = views.interval(head.interval, head.place)
            body, spans = [*body, *tests], [*spans, span]
        cases = [(body, spans)]
        negated = [atom_of(literal) for literal in bare if isinstance(literal, Not)]
        for index, atom in enumerate(negated):
            if index:  # each negation makes two cases, which a helper unites before the next
                later = [v for v in variables_in(*head.arguments, *negated[index:]) if v != INSTANT]
                later += {INSTANT}.intersection(variables_in(*body))
                step = views.helper(head, later)
                self.rules[step.predicate] = [self._intersected(Rule(step, ()), *case, True) for case in cases]
                spans = [views.span()]
                body = [spread(step, spans[0])]
            gaps, span = (views.whole_gaps if exact else views.gaps)(atom), views.span()
            cases = [([*body, spread(gaps, span)], [*spans, span]), ([*body, Not(views.keys(atom))], spans)]
        return [self._intersected(rule, *case, head.predicate in self.temporal) for case in cases]

    def _intersected(self, rule: Rule, body: list[Literal], spans: list[Span], timed: bool) -> Rule:
        """The rule with this body, for the instants that all the spans share."""
        place = rule.head.place
        if rule.head.predicate in self.instantaneous:
            tests = [test for span in spans for test in containing(span, INSTANT, place)]
            return replace(rule, head=replace(rule.head, interval=None), body=(*body, *tests))
        body = [*body, *(test for pair in combinations(spans, 2) for test in overlapping(*pair, place))]
        if not timed:
            return replace(rule, body=tuple(body))
        if not spans:
            span, tests = self.views.interval((TMIN, TMAX), place)
            body += tests
        elif spans[1:]:
            span = self.views.span()
            for end, operator, ends in zip(span, (LATEST, EARLIEST), zip(*spans, strict=True), strict=True):
                body.append(Builtin("is", (end, Operation(operator, ends)), place, implied=True))
        else:
            (span,) = spans
        return replace(rule, head=spread(rule.head, span), body=tuple(body))

    def _in_pieces(self, atom: Atom, rule: Rule) -> Atom:
        if rule.reduction or atom.predicate in self.certain or self._recurses(atom, rule.head):
            return atom
        others = (literal for literal in rule.body if literal is not atom)
        kept = variables_in(rule.head, *(atom.interval or ()), *others)
        return self.views.pieces(replace(atom, interval=None, when=None), kept)

    def _recurses(self, atom: Atom, head: Atom) -> bool:
        return self.stratum.get(atom.predicate, -1) == self.stratum.get(head.predicate)

    def _refuse_negative_cycle(self, stratum: list[Predicate]) -> None:
        """Refuse a recursion that needs its own gaps, which can be found only once all its intervals are known."""
        for literal in (
            x for key in stratum for rule in self.rules[key] for x in rule.body if not isinstance(x, Builtin)
        ):
            atom, negated = atom_of(literal), isinstance(literal, Not)
            if atom.predicate in stratum and (self._is_bare(atom) if negated else atom.when == "throughout"):
                raise atom.place.error(
                    f"{atom.predicate.name} depends on this rule, which {'negates' if negated else 'asks for'} it "
                    "at each instant; in a recursion, use it at one time, as in p(X)@T, or with an interval"
                )

    def _dated(self, atom: Atom, rule: Rule) -> list[Literal]:
        """The literals for an atom with a time."""
        assert atom.interval is not None
        views, place, span = self.views, atom.place, self.views.span()
        plain = replace(atom, interval=None, when=None)
        if atom.when is None:
            pairs = list(zip(span, atom.interval, strict=True))
            ends = (variable if isinstance(end, Operation) else end for variable, end in pairs)
            tests = (Builtin("=:=", pair, place) for pair in pairs if isinstance(pair[1], Operation))
            return [replace(plain, arguments=(*atom.arguments, *ends), spread=True), *tests]
        if atom.when == "at":
            instant = atom.interval[0]
            if variables_in(instant):
                plain = replace(self._in_pieces(atom, rule), interval=None, when=None)
            return [spread(plain, span), *containing(span, instant, place)]
        window, bindings = views.interval(atom.interval, place)
        if atom.when == "sometime":
            return [spread(plain, span), *bindings, *overlapping(span, window, place)]
        broken = views.helper(atom, [*variables_in(plain), *window])
        self.rules[broken.predicate] = [
            Rule(broken, (spread(views.gaps(plain), span), *overlapping(span, window, place)))
        ]
        return [views.keys(plain), *bindings, Not(broken)]


def _with_bound_ends(rule: Rule) -> Iterator[Atom]:
    """The atoms whose own intervals the rule looks at."""
    for atom in rule.positives:
        if atom.interval and atom.when is None:
            elsewhere: list[Term] = [
                *atom.arguments,
                *variables_in(rule.head, *(x for x in rule.body if x is not atom)),
            ]
            start, end = atom.interval
            if start == end or any(not isinstance(each, Variable) or each in elsewhere for each in (start, end)):
                yield atom
