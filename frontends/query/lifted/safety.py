"""Decides whether a union of conjunctive queries is safe or #P-hard (Dalvi and Suciu, JACM 2012).

The rules are independent join, union and projection, and inclusion-exclusion in which equivalent terms cancel first.
Where they get stuck on a query that is shattered and ranked, it is #P-hard.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from itertools import combinations, pairwise, product

from lineagec.frontends.language import DEFINE, Variable

from .queries import Component, Components, Formula, Logic, Outside, Subgoal, Term, components_of, independent

# Deciding safety is exponential in the size of the query. It runs only when a user asks for a plan, so it may take more
# steps than planning does, after which the verdict is "outside".
_STEPS = 2_000_000
_RULES = ("independent join", "independent union", "independent projection", "inclusion-exclusion", "cancellation")


class _Stuck(Exception):
    def __init__(self, clause: Components) -> None:
        self.clause = clause


def classify(conjunctions: list[list[Subgoal]]) -> tuple[bool, str]:
    """Whether the query is safe, and why. Raises Outside if that is not known."""
    logic = Logic(_STEPS)
    query, how = logic.union(conjunctions), ""
    atoms = [atom for each in query for component in each for atom in component.atoms]
    repeated = {symbol for symbol, uses in Counter(atom.symbol for atom in atoms).items() if uses > 1}
    constants = [t for atom in atoms if atom.symbol in repeated for t in atom.terms if not isinstance(t, Variable)]
    ranking = bool(repeated) and not _is_ranked(query)
    all_uncertain = all(subgoal.uncertain for component in components_of(query) for subgoal in component.subgoals)
    try:
        try:
            used = _rules_for(logic, query)
        except _Stuck:
            if not (constants or ranking):
                raise
            sliced = (_slices(logic, each, list(dict.fromkeys(constants)), ranking) for each in query)
            how = ", once the rows are split by " + ("the order of their values" if ranking else "the given values")
            used = _rules_for(logic, logic.union(case for cases in sliced for case in cases))
    except _Stuck as stuck:
        reason = _why_stuck(stuck.clause) + how
        if not all_uncertain and (repeated or len(query) > 1 or not _joins_only_tables(query)):
            raise Outside(f"{reason}; but with certain rows or comparisons, that does not prove it hard") from None
        return False, reason
    return True, "by " + ", ".join(
        rule for rule in _RULES if rule in used
    ) + how if used else "it reads one row at most"


def _rules_for(logic: Logic, query: Formula) -> set[str]:
    used, done = set[str](), set[Formula]()

    def conjunction(clauses: Formula) -> None:
        if clauses in done:
            return
        done.add(clauses)
        if len(groups := independent(clauses)) > 1:
            used.add("independent join")
            for group in groups:
                conjunction(group)
        elif len(clauses) > 1:
            terms = _moebius(logic, clauses)
            used.update(["inclusion-exclusion"], ["cancellation"] * (0 in terms.values()))
            for clause in (clause for clause, coefficient in terms.items() if coefficient):
                conjunction((clause,))
        elif clauses:
            disjunction(clauses[0])

    def disjunction(clause: Components) -> None:
        if len(groups := independent(tuple((component,) for component in clause))) > 1:
            used.add("independent union")
            for group in groups:
                conjunction((components_of(group),))
        elif len(clause) > 1 or any(component.variables or component.atoms[1:] for component in clause):
            if (separated := logic.separated(clause)) is None:
                raise _Stuck(clause)
            used.add("independent projection")
            conjunction(logic.dual(separated[1], False))

    conjunction(logic.dual(query, False))
    return used


def _moebius(logic: Logic, clauses: Formula) -> dict[Components, int]:
    """The coefficient of each union of clauses in the probability of their conjunction."""
    terms: Counter[Components] = Counter()
    for clause in clauses:
        for earlier, coefficient in list(terms.items()):
            terms[logic.minimal([earlier + clause], True)[0]] -= coefficient
        terms[clause] += 1
    return terms


def _is_ranked(query: Formula) -> bool:
    """Whether each component has an order of its variables that all its atoms follow."""
    for component in components_of(query):
        order = TopologicalSorter[Variable]()
        for earlier, later in (pair for atom in component.atoms for pair in pairwise(atom.variables)):
            order.add(later, earlier)
        try:
            order.prepare()
        except CycleError:
            return False
    return True


def _slices(logic: Logic, conjunction: Components, constants: list[Term], ranking: bool) -> Iterator[list[Subgoal]]:
    """The cases of which variables equal which constants and, with `ranking`, of how the others are ordered."""
    for cases in product(*(_cases(logic, component, constants, ranking) for component in conjunction)):
        logic.spend(100)
        yield [subgoal for case in cases for subgoal in case]


def _cases(logic: Logic, component: Component, constants: list[Term], ranking: bool) -> list[tuple[Subgoal, ...]]:
    variables, found = component.variables, list[tuple[Subgoal, ...]]()
    for values in product(*([*constants, *(range(len(variables)) if ranking else [i])] for i in range(len(variables)))):
        logic.spend(5)
        ranks = {value for value in values if isinstance(value, int)}
        if ranking and ranks != set(range(len(ranks))):
            continue
        names = [Variable(f"{variables[values.index(v)]}#c{component.number}.{v}") for v in values]
        rank = {name: value for name, value in zip(names, values, strict=True) if isinstance(value, int)}
        terms = {old: new if isinstance(v, int) else v for old, new, v in zip(variables, names, values, strict=True)}
        found.append(tuple(_sliced(subgoal.bound(terms), rank, ranking) for subgoal in component.subgoals))
    return found


def _sliced(atom: Subgoal, rank: dict[Variable, int], ranking: bool) -> Subgoal:
    if not atom.uncertain:
        return atom
    kept = sorted(set(atom.variables), key=rank.__getitem__) if ranking else atom.variables
    slices = tuple((kept.index(term) if ranking else 0) if isinstance(term, Variable) else term for term in atom.terms)
    return Subgoal(atom.symbol, tuple(kept), slices)


def _joins_only_tables(query: Formula) -> bool:
    """Whether the certain subgoals are atoms of different predicates. Without repeats, the dichotomy then holds."""
    subgoals = (subgoal for component in components_of(query) for subgoal in component.subgoals)
    # Computing a column of the answer from constants cannot make the join easier.
    computing = (s for s in subgoals if s.variables or getattr(s.symbol, "operator", None) != DEFINE)
    symbols = [s.symbol for s in computing if not s.uncertain]
    predicates = {getattr(symbol, "predicate", None) for symbol in symbols}
    return None not in predicates and len(predicates) == len(symbols)


def _why_stuck(clause: Components) -> str:
    for component in clause:
        where = {v: {atom for atom in component.atoms if v in atom.terms} for v in component.variables}
        for (x, here), (y, there) in combinations(where.items(), 2):
            if here & there and here - there and there - here:
                return f"{component} is not hierarchical: {x} and {y} share an atom, and each has one without the other"
    union = " ; ".join(map(str, clause))
    return f"it needs {union}, which has no separator: no variable is in every atom, at one position of each relation"
