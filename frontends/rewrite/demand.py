"""Magic sets: restricts each rule to the calls that the question can make (Bancilhon et al. 1986).

A predicate has one relation, whatever its calls bind. For each pattern of bound arguments there is a *demand*
relation of the values asked for, which guards a copy of the predicate's rules. Asking for too much is harmless, so
a binding is passed on only where it narrows the call, or where the callee is unsafe without it.
"""

from __future__ import annotations

from collections.abc import Iterable, Set
from dataclasses import dataclass, replace

from lineagec.frontends.language import (
    DEFINE,
    GOAL,
    KNOWN,
    Aggregates,
    Atom,
    Builtin,
    Constant,
    Literal,
    MayNeedProlog,
    Not,
    Pattern,
    Place,
    Predicate,
    Rule,
    Term,
    Variable,
    atom_of,
    is_recursive,
    missing,
    variables_in,
)

from .ruleset import RuleSet

_FREE: Pattern = frozenset()
# An unfiltered atom restricts a call only if the callee has more than _LARGE rows, and _MUCH_SMALLER times as many as
# the atom. Otherwise the demand relation costs more than it saves. Both values are estimates.
_MUCH_SMALLER, _LARGE = 100, 10_000
# A walk over up to this many rows is done whole, since its demand would be a second walk. A higher value, which is an
# estimate, wastes more rounds where only the start of a long path is asked for.
_SHORT_WALK = 500


@dataclass(frozen=True)
class _Call:
    """An atom of a derived predicate, called with these arguments bound by the literals `before` it."""

    atom: Atom
    pattern: Pattern
    before: tuple[Literal, ...]


@dataclass(frozen=True)
class _Unsafe:
    variable: Variable
    place: Place
    predicate: Predicate


class _Prefix:
    """Some literals of a body, and the variables that they bind."""

    def __init__(self, literals: tuple[Literal, ...]) -> None:
        self.literals, self.known = list(literals), set(variables_in(*literals))

    def add(self, literal: Literal) -> None:
        self.literals.append(literal)
        self.known.update(variables_in(literal))


def restrict(ruleset: RuleSet) -> dict[Predicate, list[Rule]]:
    """The guarded rules that the bodies of the roots need, and the rules of their demand relations."""
    return _DemandAnalysis(ruleset).restrict(ruleset.roots)


def _guard(atom: Atom, pattern: Pattern) -> tuple[Atom, ...]:
    positions = sorted(pattern)
    predicate = atom.predicate.helper("demand", sum(1 << position for position in positions))
    return (Atom(predicate, tuple(atom.arguments[i] for i in positions), atom.place),) if pattern else ()


def _keys(rule: Rule) -> tuple[Term, ...]:
    """The arguments of the head that the body or the call must bind. A reduction gives the others."""
    return rule.head.arguments[: rule.reduction.keys] if rule.reduction else rule.head.arguments


def _tests(literals: Iterable[Literal]) -> list[Builtin]:
    """The builtins that may rule out many rows."""
    builtins = (each for each in literals if isinstance(each, Builtin))
    return [each for each in builtins if not each.implied and each.operator not in (KNOWN, DEFINE)]


def _only_names_a_value(test: Builtin, known: Set[Variable], waiting: list[Literal]) -> bool:
    """Whether it is `X is ...` for a new X that only the head uses, such as a weight. That rules out no row."""
    if test.operator != "is" or not isinstance(name := test.arguments[0], Variable):
        return False
    return name not in known and name not in variables_in(*(each for each in waiting if each is not test))


def _connected(head: Atom, literals: Iterable[Literal]) -> tuple[Literal, ...]:
    """The literals that bear on the head's variables, directly or through others."""
    variables = {literal: set(variables_in(literal)) for literal in literals}
    linked, size = set(variables_in(head)), -1
    while size < len(linked):
        size = len(linked)
        linked = linked.union(*(each for each in variables.values() if each & linked))
    return tuple(literal for literal, each in variables.items() if each & linked)


class _DemandAnalysis:
    def __init__(self, ruleset: RuleSet) -> None:
        self.ruleset, self.rules, self.sizes = ruleset, ruleset.rules, ruleset.sizes()
        self.stratum = {key: stratum for stratum in map(frozenset, ruleset.strata()) for key in stratum}
        self.recursive = {key for key, stratum in self.stratum.items() if is_recursive(stratum, self.rules)}
        self.counting: set[Predicate] = set()  # the predicates in or above a recursion that computes numbers
        self.counters: set[Predicate] = set()  # the predicates in such a recursion
        for stratum in ruleset.strata():
            rules = [rule for key in stratum for rule in self.rules[key]]
            counts = stratum[0] in self.recursive and any(rule.computes for rule in rules)
            self.counters.update(stratum if counts else ())
            if counts or any(atom.predicate in self.counting for rule in rules for atom in rule.atoms):
                self.counting.update(stratum)
        self.above_recursion = ruleset.above(self.recursive)
        self.late = ruleset.late()
        self.bindable = {key: frozenset(range(each.keys)) for key, each in ruleset.reductions().items()}
        self.called_late: set[Predicate] = set()  # Their demand depends on a late atom, and so narrows nothing.
        self.unsafe: dict[tuple[Predicate, Pattern], _Unsafe] = {}

    def restrict(self, roots: list[Rule]) -> dict[Predicate, list[Rule]]:
        while (plans := self._plan_all(roots)) is None:
            pass
        patterns: dict[Predicate, list[Pattern]] = {}
        for predicate, pattern in sorted(plans, key=lambda key: len(key[1])):
            patterns.setdefault(predicate, []).append(pattern)
        result: dict[Predicate, list[Rule]] = {}
        pending, seen = [(GOAL, _FREE)], set()
        while pending:
            predicate, pattern = pending.pop()
            for rule, calls in plans[predicate, pattern]:
                if predicate != GOAL:
                    result[predicate].append(replace(rule, body=rule.body + _guard(rule.head, pattern)))
                for call in calls:
                    callee = call.atom.predicate
                    widest = next(each for each in patterns[callee] if each <= call.pattern)
                    result.setdefault(callee, [])
                    for head in _guard(call.atom, widest):
                        demands, body = result.setdefault(head.predicate, []), _connected(head, call.before)
                        if head not in body and not any((head, body) == (d.head, d.body) for d in demands):
                            demands.append(Rule(head, body))
                    if (callee, widest) not in seen:
                        seen.add((callee, widest))
                        pending.append((callee, widest))
        return result

    def _plan_all(self, roots: list[Rule]) -> dict[tuple[Predicate, Pattern], list[tuple[Rule, list[_Call]]]] | None:
        """Plan every call that the roots lead to.

        Planning assumes that each call is safe and does not depend on a late atom. If it learns otherwise, the result
        is None, and the caller plans again.
        """
        plans: dict[tuple[Predicate, Pattern], list[tuple[Rule, list[_Call]]]] = {}
        pending, known = [(GOAL, _FREE)], (len(self.unsafe), len(self.called_late))
        while pending:
            key = predicate, pattern = pending.pop()
            if key in plans:
                continue
            plans[key] = []
            for rule in self.rules[predicate] if predicate != GOAL else roots:
                if rule.serves is not None and not rule.serves(pattern):
                    continue
                calls = self._plan(rule, pattern)
                if isinstance(calls, _Unsafe):
                    if predicate == GOAL:
                        raise calls.place.error(_unsafe_message(calls), MayNeedProlog)
                    self.unsafe[key] = calls
                    break
                plans[key].append((rule, calls))
                pending += [(call.atom.predicate, call.pattern) for call in calls]
        if (len(self.unsafe), len(self.called_late)) != known:
            return None
        # A reduction must see each grounding once, so all its calls share one pattern.
        reducing = [key for key in plans if key[0] in self.bindable]
        if len(reducing) == len(dict(reducing)):
            return plans
        for predicate, pattern in reducing:
            self.bindable[predicate] &= pattern
        return None

    def _pattern(self, atom: Atom, known: Set[Variable]) -> Pattern:
        terms = atom.arguments[:-2] if atom.spread else atom.arguments
        pattern = frozenset(i for i, term in enumerate(terms) if isinstance(term, Constant) or term in known)
        return pattern & self.bindable.get(atom.predicate, pattern)

    def _plan(self, rule: Rule, pattern: Pattern) -> list[_Call] | _Unsafe:
        """Order the body: tests as soon as they can be decided, then the atom that is most narrowly bound."""
        stratum = self.stratum.get(rule.head.predicate, frozenset())
        # `done` has the literals that are placed so far. `lower` leaves out the recursive atoms, and `narrow` also
        # leaves out those that allow too many values to be worth passing on.
        guard = _guard(rule.head, pattern)
        early_guard = () if rule.head.predicate in self.called_late else guard
        done, lower, narrow = _Prefix(guard), _Prefix(early_guard), _Prefix(early_guard)
        waiting, calls = list(rule.body), []
        while waiting:
            obstacles = [self._obstacle(literal, done.known, rule) for literal in waiting]
            ready = [literal for literal, obstacle in zip(waiting, obstacles, strict=True) if obstacle is None]
            if not ready:
                return next(obstacle for obstacle in obstacles if obstacle is not None)
            literal = min(ready, key=lambda each: self._rank(each, narrow.known, stratum))
            waiting.remove(literal)
            if not isinstance(literal, Builtin) and atom_of(literal).predicate in self.rules:
                calls.append(self._call(rule, atom_of(literal), [narrow, lower, done]))
            if isinstance(literal, Atom):
                done.add(literal)
                early = literal.predicate not in stratum and literal.predicate not in self.late
                if early and self._is_safe(literal, lower.known):
                    lower.add(literal)
                    if self._is_safe(literal, narrow.known) and self._narrows(literal, narrow.known, waiting):
                        narrow.add(literal)
            elif isinstance(literal, Builtin) or self.ruleset.is_fixed(atom_of(literal).predicate):
                for prefix in done, lower, narrow:
                    if not missing(literal, prefix.known):
                        prefix.add(literal)
        unbound = [
            variable
            for variable in (variables_in(*_keys(rule)) if rule.reduction else variables_in(rule.head))
            if variable not in done.known
        ]
        if isinstance(rule.reduction, Aggregates) and rule.reduction.always:
            unbound = variables_in(*(term for at, term in enumerate(_keys(rule)) if at not in pattern))
        return _Unsafe(unbound[0], rule.head.place, rule.head.predicate) if unbound else calls

    def _call(self, rule: Rule, atom: Atom, prefixes: list[_Prefix]) -> _Call:
        """Take the bindings of the first prefix that makes the call safe."""
        stratum = self.stratum.get(rule.head.predicate, frozenset())
        if atom.predicate not in stratum:
            if atom.predicate in self.counting:  # Its recursion may end only because of what the call binds.
                prefixes = [max(prefixes, key=lambda prefix: len(self._pattern(atom, prefix.known))), *prefixes]
            elif atom.predicate not in self.recursive and any(each.predicate in stratum for each in rule.atoms):
                prefixes = [_Prefix(()), *prefixes]  # demand from the step of a recursion would make it non-linear
            elif atom.predicate in self.above_recursion:
                prefixes = [self._short_of_pairs(atom, prefixes[0]), *prefixes]
        elif atom.predicate in self.counters:  # Any atom before the call may be the bound that ends the recursion.
            prefixes = prefixes[1:]
        prefix = next(prefix for prefix in prefixes if self._is_safe(atom, prefix.known))
        sources = [each.predicate for each in prefix.literals if isinstance(each, Atom)]
        if any(key in self.late or (key.owner if key.is_demand else key) in self.called_late for key in sources):
            self.called_late.add(atom.predicate)
        return _Call(atom, self._pattern(atom, prefix.known), tuple(prefix.literals))

    def _short_of_pairs(self, atom: Atom, prefix: _Prefix) -> _Prefix:
        """The start of the prefix, before a second atom binds more of the call's arguments and so makes many pairs.

        A recursion reaches few values from each start, so it is cheaper to list those than to try every pair.
        """
        shorter, combinations = _Prefix(()), 1
        for literal in prefix.literals:
            bound = shorter.known.intersection(atom.arguments)
            if isinstance(literal, Atom) and (set(variables_in(atom)) - bound).intersection(literal.arguments):
                combinations *= self.sizes.get(literal.predicate, 1)
                if combinations > _LARGE and not bound.issubset(literal.arguments):
                    break
            shorter.add(literal)
        return shorter

    def _is_safe(self, atom: Atom, known: Set[Variable]) -> bool:
        return (atom.predicate, self._pattern(atom, known)) not in self.unsafe

    def _obstacle(self, literal: Literal, known: Set[Variable], rule: Rule) -> _Unsafe | None:
        if not isinstance(literal, Atom) and (lacking := missing(literal, known)):
            place = literal.place if isinstance(literal, Builtin) else atom_of(literal).place
            return _Unsafe(lacking[0], place, rule.head.predicate)
        if isinstance(literal, Builtin):
            return None
        atom = atom_of(literal)
        return self.unsafe.get((atom.predicate, self._pattern(atom, known)))

    def _rank(self, literal: Literal, narrow: Set[Variable], stratum: Set[Predicate]) -> tuple[int, ...]:
        if isinstance(literal, Builtin):
            return (0,)
        if isinstance(literal, Not):
            return (0,) if self.ruleset.is_fixed(atom_of(literal).predicate) else (2,)
        bound = len(self._pattern(literal, narrow))
        derived = literal.predicate in self.rules
        goes_on_counting = literal.predicate in stratum and literal.predicate in self.counters
        return (
            1,
            goes_on_counting,
            not bound,
            literal.predicate in stratum,
            -bound,
            not self._is_filtered(literal.predicate),
            derived,
            self.sizes.get(literal.predicate, 1),
        )

    def _is_filtered(self, predicate: Predicate) -> bool:
        """Whether the predicate is a part of a body that took some tests with it when it was projected early."""
        rules = self.rules[predicate] if predicate.role == "projection" else ()
        return any(_tests(rule.body) or any(self._is_filtered(a.predicate) for a in rule.positives) for rule in rules)

    def _narrows(self, atom: Atom, narrow: Set[Variable], waiting: list[Literal]) -> bool:
        """Whether the atom is likely to allow far fewer values than the calls after it would find by themselves."""
        own = set(variables_in(atom))
        if atom.predicate.role in ("among", "asked", "alike", "near"):  # These hold few values, from the question.
            return True
        tests = (test for test in _tests(waiting) if not _only_names_a_value(test, own | narrow, waiting))
        if self._pattern(atom, narrow) or any(not missing(test, own) for test in tests):
            return True
        if self._is_filtered(atom.predicate):
            return True
        later = [atom_of(each).predicate for each in waiting if not isinstance(each, Builtin)]
        large = max(_LARGE, _MUCH_SMALLER * self.sizes[atom.predicate])
        derived = (key for key in later if key in self.rules and not self._is_short_walk(key))
        return any(key in self.recursive or self.sizes[key] > large for key in derived)

    def _is_short_walk(self, predicate: Predicate) -> bool:
        """Whether it has one argument, and its rules only join itself with small tables."""
        if predicate.arity != 1 or self.sizes[predicate] > _SHORT_WALK:
            return False
        body = (literal for rule in self.rules[predicate] for literal in rule.body)
        return all(isinstance(x, Atom) and (x.predicate == predicate or x.predicate not in self.rules) for x in body)


def _unsafe_message(unsafe: _Unsafe) -> str:
    name = unsafe.predicate.name
    whose = f"this rule for {name}" if name else "this goal"
    by_call = ", or call it with that argument bound" if name else ""
    return (
        f"{whose} is unsafe: nothing gives the variable {unsafe.variable} a value; "
        f"use it in an atom of the body that is not negated{by_call}"
    )
