"""Grounds a question with ProbLog's engine, and gives the same kind of result as our own grounder."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from problog.errors import ProbLogError
from problog.logic import Clause, Term, is_ground, term2str

from lineagec.compiler.errors import Error
from lineagec.compiler.model.builder import Builder
from lineagec.compiler.model.literals import FALSE, TRUE, Bools, Column, Floats, Ints, as_ints
from lineagec.compiler.model.names import Columns, Names, as_text
from lineagec.compiler.options import phrase
from lineagec.compiler.progress import report
from lineagec.frontends.ground import Grounding, Workspace, distinct
from lineagec.frontends.language import Asked, Program, Source, Target, Variable, text_of
from lineagec.frontends.store import Store

from .arithmetic import value_of
from .clauses import ClauseDatabase
from .coins import CoinEncoder
from .engine import Engine, EngineFormula, translating_errors
from .formula import GroundFormula, Node
from .tables import Tables


class Asking(NamedTuple):
    """The answers to a question. One that is not `required` is left out if it can never hold."""

    columns: Columns
    nodes: list[Node]
    required: list[bool]
    name: str | None = None  # of the one answer of a goal that has no columns


def load(program: Program, tables: Tables | None = None) -> tuple[Engine, ClauseDatabase]:
    """Parse the program. No directive has run yet."""
    engine = Engine()
    clauses = ClauseDatabase(engine.get_builtins())
    clauses.load(program, tables)
    return engine, clauses


@contextmanager
def grounder(program: Program, store: Store) -> Iterator[Grounder]:
    space = Workspace(store.connection)
    with space.within_limits(), translating_errors():
        engine, clauses = load(program, Tables(store, space))
        try:
            yield Grounder(engine, clauses)
        finally:
            clauses.tables = None  # ProbLog's objects refer to each other, and would keep the store open.


class Grounder:
    """Serves one question. `has_open_answers` says whether an answer was found that still has variables."""

    def __init__(self, engine: Engine, clauses: ClauseDatabase) -> None:
        report("grounding", 0)
        self._engine, self._clauses, self._formula = engine, engine.prepare(clauses), EngineFormula()
        self.has_open_answers = False

    def ground(
        self, goal: Asked, among: Mapping[Variable, ArrayLike] | None, start: float | None, why: str
    ) -> Grounding:
        if isinstance(goal, Target):
            asking = self._goal(goal, among or {})
        else:
            asking = self._queries() if goal is None else self._atoms(goal)
        grounding, coins = self._finish(asking, start)
        if coins.decisions:
            call = phrase(python="db.decide()", command_line="lineagec decide")
            decision = coins.decisions[0].atom
            raise self._clauses.place(decision).error(f"{decision} is a decision, and has no probability; use {call}")
        return replace(grounding, why_prolog=why)

    def ground_decisions(self) -> tuple[Grounding, Floats, Ints]:
        """An answer for each utility, the amounts, and `Coins.alternatives` for the decisions among the tuples."""
        self._refuse_merged_amounts()
        found = []
        for goal, amount in dict.fromkeys(self._facts("utility", 2)):
            try:
                value = float(value_of(amount))
            except (ProbLogError, AttributeError, ValueError):
                value = np.nan
            if not np.isfinite(value):
                raise self._clauses.place(goal).error(f"the utility of {goal} is a number, not {term2str(amount)}")
            found += [(str(atom), node, value) for atom, node in self._instances(goal)]
        if not found:
            raise Error("the program has nothing to gain or lose; add facts such as utility(wet, -10).")
        names, nodes, amounts = zip(*found, strict=True)
        grounding, coins = self._finish(Asking({"answer": as_text(names)}, list(nodes), [True] * len(nodes)), None)
        return grounding, np.array(amounts), coins.alternatives

    def _refuse_merged_amounts(self) -> None:
        """Equal amounts that a rule reads from different rows would make one utility."""
        index, tables = self._clauses.find(Term("utility", None, None)), self._clauses.tables
        assert tables is not None
        tables.on_matches = _refuse_equal_rows
        for clause in map(self._clauses.to_clause, () if index is None else self._clauses.get_node(index).children):
            if isinstance(clause, Clause) and not clause.head.args[1].is_ground():
                clauses = self._clauses.extend()
                head = Term("$utility", *clause.head.args, *clause.body.variables())
                clauses.add_clause(head << clause.body)
                groundings = self._engine.query(clauses, head.with_args(*[None] * head.arity))
                for (goal, amount), count in Counter(tuple(each)[:2] for each in groundings).most_common(1):
                    if count > 1:
                        raise self._clauses.place(goal).error(
                            f"utility({goal}, {amount}) is derived {count} times, and would count once; to count each, "
                            f"keep in {goal.functor} a column that tells them apart, such as an id"
                        )
        tables.on_matches = None

    def _facts(self, name: str, arity: int) -> list[tuple[Any, ...]]:
        return [tuple(each) for each in self._engine.query(self._clauses, Term(name, *[None] * arity))]

    def _instances(self, goal: Term) -> list[tuple[Term, Node]]:
        """In order. A goal with variables that never holds has no instance."""
        found = self._engine.instances(self._clauses, goal, self._formula)
        if not goal.is_ground() and found == {goal: self._formula.FALSE}:
            return []
        self.has_open_answers |= not all(atom.is_ground() for atom in found)
        return sorted(found.items(), key=lambda item: _order(abs(item[0]).args))

    def _queries(self) -> Asking:
        if not (queries := self._facts("query", 1)) and self._clauses.find(Term("query", None)) is None:
            raise Error("the program asks nothing; add a line such as query(p(_)). or give a goal")
        found: dict[str, tuple[Node, bool]] = {}
        for (query,) in queries:
            for atom, node in self._instances(query):
                found[str(atom)] = node, query.is_ground() or found.get(str(atom), (None, False))[1]
        return Asking({"answer": as_text(list(found))}, [n for n, _ in found.values()], [r for _, r in found.values()])

    def _atoms(self, texts: Sequence[str]) -> Asking:
        found = []
        for text in texts:
            atom = self._clauses.parse_goal(Source(f"the atom {text!r}", f"{text.strip().removesuffix('.')}\n."))
            if not atom.is_ground() or atom.functor in (",", ";"):
                raise self._clauses.place(atom).error("one atom without variables is expected")
            found += self._instances(atom)
        names = as_text([str(atom) for atom, _ in found])
        return Asking({"answer": names}, [node for _, node in found], [True] * len(found))

    def _goal(self, target: Target, among: Mapping[Variable, ArrayLike]) -> Asking:
        """A variable that no answer binds, such as the template of a findall, gets no column."""
        head = self._clauses.add_goal(self._clauses.parse_goal(target.place.source))
        proofs = self._engine.proofs(self._clauses, head, self._formula)
        shown = [i for i in range(head.arity) if not proofs or any(isinstance(row[i], Term) for row, _ in proofs)]
        self.has_open_answers = not all(is_ground(row[i]) for row, _ in proofs for i in shown)
        self.has_open_answers |= len(shown) < len(target.shown)
        by_row = defaultdict(list)
        for row, node in proofs:
            by_row[tuple(row[i] for i in shown)].append(node)
        rows = sorted(by_row, key=_order)
        if not shown:
            return Asking({}, [self._formula.add_or(by_row[()]) if rows else None], [True], target.text)
        columns = {head.args[i].name: _column([row[at] for row in rows]) for at, i in enumerate(shown)}
        kept = _among(columns, among, target) if among else np.ones(len(rows), bool)
        nodes = [self._formula.add_or(by_row[row]) for row, is_kept in zip(rows, kept, strict=True) if is_kept]
        return Asking({heading: cells[kept] for heading, cells in columns.items()}, nodes, [False] * len(nodes))

    def _conditions(self) -> Iterator[tuple[Node, str]]:
        """The nodes that must hold, each with its description."""
        clauses, negate = self._clauses, self._formula.negate
        for goal, *truth in self._facts("evidence", 2) + self._facts("evidence", 1):
            if (value := term2str(truth[0]) if truth else "true") not in ("true", "false", "none"):
                raise clauses.place(goal).error(f"evidence is true or false, not {value}")
            for atom, node in self._engine.instances(clauses, goal, self._formula).items() if value != "none" else ():
                yield node if value == "true" else negate(node), f"{clauses.place(goal)}: evidence({atom}, {value})"
        for head, place in clauses.constraints:
            for row, node in self._engine.proofs(clauses, head, self._formula):
                bound = [f"{name} = {value}" for name, value in zip(head.args, row, strict=True) if is_ground(value)]
                yield negate(node), f"{place}: the constraint{' with ' + ', '.join(bound) if bound else ''}"

    def _finish(self, asking: Asking, start: float | None) -> tuple[Grounding, CoinEncoder]:
        conditions, builder, count = list(self._conditions()), Builder(), len(asking.nodes)
        nodes = [*asking.nodes, *(node for node, _ in conditions)]
        needed = GroundFormula(self._formula, nodes)
        coins = CoinEncoder(builder, needed.atoms, self._clauses, start)
        literals = needed.literals(builder, coins.literals, nodes)
        kept = np.array(asking.required, bool) | (literals[:count] != FALSE)
        columns = {heading: cells[kept] for heading, cells in asking.columns.items()}
        different, first = np.unique(literals[count:], return_index=True)
        binding = as_ints(np.sort(first[different != TRUE]))
        names = Names(columns) if columns else Names.of("answer", [asking.name or ""])
        lineage = builder.finish(names, literals[:count][kept], literals[count:][binding])
        lineage = replace(lineage, tuples=replace(lineage.tuples, names=distinct(lineage.variables)))
        described = [conditions[position][1] for position in binding.tolist()]
        assert self._clauses.tables is not None
        read = frozenset(self._clauses.tables.read)
        return Grounding(lineage, columns, coins.leaves, described.__getitem__, relations=read), coins


def _is_number(term: Any) -> bool:
    return isinstance(term, Term) and term.is_constant() and not term.is_string()


def _order(terms: Sequence[Any]) -> list[tuple[int, Any]]:
    """Numbers come first, by value, and then the rest by their text."""
    return [(0, term.value) if _is_number(term) else (1, _text(term)) for term in terms]


def _text(term: Any) -> str:
    return text_of(str(term)) if isinstance(term, Term) and not term.args else term2str(term)


def _column(terms: Sequence[Any]) -> Column:
    """Numbers if all are integers or all are floats, and otherwise text."""
    if terms and all(map(_is_number, terms)) and len({type(term.value) for term in terms}) == 1:
        numbers = np.array([term.value for term in terms])
        if numbers.dtype.kind == ("f" if terms[0].is_float() else "i"):
            return numbers
    return as_text([*map(_text, terms)])


def _among(columns: Columns, among: Mapping[Variable, ArrayLike], target: Target) -> Bools:
    """Which answers have one of the given rows of values."""
    for variable in among:
        if variable.name not in columns:
            raise target.place.error(f"there are values for {variable}, which is not a variable of this goal")
    allowed = Names({variable.name: np.asarray(cells) for variable, cells in among.items()})
    return np.asarray(allowed.find(Names({variable.name: columns[variable.name] for variable in among})) >= 0)


def _refuse_equal_rows(rows: list[Term]) -> None:
    for row, count in Counter(rows).items():
        if count > 1 and any(argument.is_constant() for argument in row.args):
            raise Error(
                f"a utility reads {count} rows {row}, which would count once; give {row.functor} a column of ids"
            )
