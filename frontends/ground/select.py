"""The body of a flat rule as one SQL join."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from lineagec.frontends.language import (
    ANY,
    COMPARISONS,
    DEFINE,
    HOLDS_IN_SQL,
    INVENT,
    KNOWN,
    NAMED,
    TERM_ORDERS,
    TYPE_TESTS,
    Atom,
    Builtin,
    Constant,
    Expression,
    Literal,
    Not,
    Predicate,
    Sql,
    Term,
    Unless,
    Variable,
    atom_of,
    missing,
    variables_in,
)

from .arithmetic import as_integer, compare, compare_terms, evaluate, rounded, type_test
from .values import INTEGER, KindsDiffer, Sort, Value, constant, equal, is_named, unnamed_individual

# This stops a mistaken bound before it fills the memory: so many values take about a gigabyte.
MAX_BETWEEN = 100_000_000
HOLDS = "1"  # atom 0 never holds, so this signed atom always does


@dataclass(frozen=True)
class Extent:
    """The possible atoms of a predicate in SQL: the columns `id` and `a0`, `a1`...

    The atom with a given id has the number `first + id` in the ground program. The atoms of a `certain` extent always
    hold, and need no number; those of a table (`stored`) do where its column `certain` says so. One that is
    `crowded` has few facts with many pieces of time each, so that it is better joined by time than by its arguments.
    A table's extent has the columns as rules see them, and `as_stored` in their own types.
    """

    sql: str
    sorts: tuple[Sort, ...]
    first: int = 0
    count: int = 0
    certain: bool = False
    stored: bool = False
    crowded: bool = False
    as_stored: Extent | None = None

    def read_by(self, atom: Atom) -> Extent:
        is_sql = self.as_stored and any(isinstance(term, Variable) and term.type for term in atom.arguments)
        return self.as_stored if self.as_stored and is_sql else self

    def values(self, alias: str) -> list[Value]:
        return [Value(f"{alias}.a{position}", sort) for position, sort in enumerate(self.sorts)]

    def signed(self, alias: str) -> str:
        """The signed atom, 2 * number, for a row."""
        signed = f"2 * ({alias}.id + {self.first})"
        return (
            HOLDS
            if self.certain
            else f"CASE WHEN {alias}.certain THEN {HOLDS} ELSE {signed} END"
            if self.stored
            else signed
        )


class Select:
    """`values` has the SQL for each variable, and `signed` for the signed atom of each atom or negation in the body.

    Every positive atom needs an extent, which `instead` may replace by position. A negated atom without one holds.
    With `negations` off, only negations of certain extents are checked, which leaves the *possible* groundings.
    A subquery gets the values of some variables from its `outer` query.
    """

    def __init__(
        self,
        body: Sequence[Literal],
        extents: Mapping[Predicate, Extent],
        negations: bool = True,
        instead: Mapping[int, Extent] | None = None,
        outer: Mapping[Variable, Value] | None = None,
    ) -> None:
        self.values: dict[Variable, Value] = dict(outer or {})
        self._extents, self._alias = extents, "t" if outer is None else "u"
        self.conditions: list[str] = []
        self.negations: list[str] = []
        self._sources = ["(SELECT 1)"] if not any(isinstance(literal, Atom) for literal in body) else []
        self._signed: dict[int, str] = {}
        joined = {i: (instead or {}).get(i) or extents[a.predicate] for i, a in enumerate(body) if isinstance(a, Atom)}
        self._known = {test.arguments[0] for test in body if isinstance(test, Builtin) and test.operator == KNOWN}
        self._join(body, joined)
        tests = [literal for literal in body if isinstance(literal, Builtin)]
        while test := next((each for each in tests if not missing(each, self.values.keys())), None):
            tests.remove(test)
            with test.place.blamed():
                self._test(test)
        for index, literal in enumerate(body):
            if isinstance(literal, Not) and not missing(literal, self.values.keys()):
                self._negate(index, atom_of(literal), extents.get(atom_of(literal).predicate), negations)

    @property
    def signed(self) -> list[str]:
        return [self._signed[index] for index in sorted(self._signed)]

    @property
    def uncertain(self) -> list[str]:
        return [signed for signed in self.signed if signed != HOLDS]

    @property
    def signed_cells(self) -> list[str]:
        """The uncertain signed atoms as 32-bit cells. A body without any has one that holds."""
        return [f"CAST({signed} AS INTEGER)" for signed in self.uncertain or [HOLDS]]

    def value(self, term: Term) -> Value:
        return constant(term) if isinstance(term, Constant) else self.values[term]

    def typed(self, term: Term) -> str:
        """The value of a variable of SQL, in its own type."""
        return self.value(term).cast(term.type) if isinstance(term, Variable) and term.type else self.value(term).sql

    def add_source(self, sql: str, join: str = "CROSS") -> None:
        self._sources.append(f"{join} JOIN {sql}" if self._sources else sql)

    def sql(self, columns: Iterable[str]) -> str:
        where = f" WHERE {' AND '.join(self.conditions)}" if self.conditions else ""
        return f"SELECT {', '.join(columns)} FROM {' '.join(self._sources)}{where}"

    def _join(self, body: Sequence[Literal], joined: dict[int, Extent]) -> None:
        cells = []
        for index, extent in joined.items():
            atom = body[index]
            assert isinstance(atom, Atom)
            extent = extent.read_by(atom)
            self.add_source(f"{extent.sql} {self._alias}{index}")
            self._signed[index] = extent.signed(f"{self._alias}{index}")
            cells += [
                (atom, *cell) for cell in zip(atom.arguments, extent.values(f"{self._alias}{index}"), strict=True)
            ]
            cells += [(atom, atom.row, Value(f"{self._alias}{index}.id", INTEGER))] if atom.row else []
        # A variable takes its value from a table if it can, and from the call only if it must.
        timed = set(variables_in(*(test for test in body if isinstance(test, Builtin) and test.implied)))
        crowded, source = {body[index] for index, extent in joined.items() if extent.crowded}, dict[Term, Atom]()
        for atom, term, value in sorted(cells, key=lambda c: (c[0].predicate.is_demand, not c[2].sort.column)):
            if isinstance(term, Variable) and term not in self.values:
                self.values[term], source[term] = _seen_by(term, value), atom
                continue
            pair, matches = {atom, source.get(term, atom)}, self._matches(atom, term, value)
            by_time = pair & crowded and all(timed.intersection(each.arguments) for each in pair)
            self.conditions.append(
                f"coalesce({matches}, false)" if by_time else matches
            )  # coalesce prevents a hash join

    def _same(self, term: Variable, value: Value) -> str:
        """A plain equation makes the better join, where NULL is ruled out anyway."""
        one, other = _seen_by(term, self.values[term]), _seen_by(term, value)
        return f"{one.sql} {'=' if term in self._known else 'IS NOT DISTINCT FROM'} {other.sql}"

    def _matches(self, atom: Atom, term: Term, value: Value) -> str:
        if isinstance(term, Variable) and term.type:
            return self._same(term, value)
        try:
            return equal(self.value(term), value)
        except KindsDiffer as error:
            if atom.predicate.is_demand:  # the caller's own join reports it, if it is a fault
                return "false"
            raise atom.place.error(str(error)) from None

    def _negate(self, index: int, atom: Atom, extent: Extent | None, negations: bool) -> None:
        self._signed[index] = HOLDS
        if extent is None or not (negations or extent.certain):
            return
        alias = f"{self._alias}{index}"
        cells = zip(atom.arguments, extent.values(alias), strict=True)
        matches = " AND ".join(self._matches(atom, term, value) for term, value in cells if term != ANY) or "true"
        if extent.certain:
            self.conditions.append(f"NOT EXISTS (FROM {extent.sql} {alias} WHERE {matches})")
        else:
            self._sources.append(f"LEFT JOIN {extent.sql} {alias} ON {matches}")
            self._signed[index] = f"coalesce({extent.signed(alias)} + 1, {HOLDS})"
            self.negations.append(self._signed[index])

    def _test(self, test: Builtin) -> None:
        operator, arguments = test.operator, test.arguments
        if operator in ("=", "succ") and self._is_unbound(arguments[1]):
            condition = self._unify(arguments[1], self._stepped(test, arguments[0], "+"))
        elif operator in ("=", "succ"):
            condition = self._unify(arguments[0], self._stepped(test, arguments[1], "-"))
        elif operator == "is":
            condition = self._unify(arguments[0], (rounded if test.rounds else evaluate)(arguments[1], self.values))
        elif isinstance(test, Unless):
            condition = self._unless(test)
        elif operator == HOLDS_IN_SQL:
            condition = Sql("{0}", arguments).text(self.typed)
        elif operator == KNOWN:
            condition = f"{self._term(arguments[0]).sql} IS NOT NULL"
        elif operator == DEFINE:
            condition = self._define(*arguments)
        elif operator == INVENT:
            condition = self._unify(arguments[0], unnamed_individual([*map(self._term, arguments[1:])]))
        elif operator == NAMED:
            condition = is_named(self._term(arguments[0]))
        elif operator == "between":
            condition = self._between(*arguments)
        elif operator in COMPARISONS:
            condition = compare(COMPARISONS[operator], *(evaluate(argument, self.values) for argument in arguments))
        elif operator in TERM_ORDERS:
            condition = compare_terms(TERM_ORDERS[operator], *map(self._term, arguments))
        elif operator in TYPE_TESTS:
            condition = type_test(operator, self._term(arguments[0]))
        else:
            left, right = map(self._term, arguments)
            condition, same = f"{left.sql} <> {right.sql}", equal(left, right)
            if left.kind != right.kind:
                condition = f"{left.sql} IS NOT NULL AND {right.sql} IS NOT NULL AND ({same}) IS NOT TRUE"
        self.conditions.append(f"({condition}) IS NOT TRUE" if test.negated else condition)

    def _unless(self, test: Unless) -> str:
        atoms = [literal for literal in test.body if isinstance(literal, Atom)]
        if any(atom.predicate not in self._extents for atom in atoms):
            return "true"
        outer = dict(zip(test.parameters, map(self._term, test.arguments), strict=True))
        inner = Select(test.body, self._extents, outer=outer)
        if len(inner._sources) > 1 or atoms:
            return f"NOT EXISTS ({inner.sql(['1'])})"
        return f"({' AND '.join(inner.conditions) or 'true'}) IS NOT TRUE"

    def _define(self, term: Expression, expression: Expression) -> str:
        assert isinstance(expression, Sql) and expression.type
        value = Value(f"CAST({expression.text(self.typed)} AS {expression.type})", Sort.in_sql(expression.type))
        if isinstance(term, Variable) and term not in self.values:
            self.values[term] = value
            return "true"
        return self._same(term, value) if isinstance(term, Variable) and term.type else equal(self._term(term), value)

    def _term(self, term: Expression) -> Value:
        assert isinstance(term, Variable | Constant)
        return self.value(term)

    def _is_unbound(self, term: Expression) -> bool:
        return isinstance(term, Variable) and term not in self.values

    def _stepped(self, test: Builtin, term: Expression, sign: str) -> Value:
        value = self._term(term)
        if test.operator == "=":
            return value
        whole = as_integer(value)
        return Value(f"if({whole} >= {int(sign == '-')}, {whole} {sign} 1, NULL)", INTEGER)

    def _unify(self, term: Expression, value: Value) -> str:
        if isinstance(term, Variable) and term not in self.values:
            self.values[term] = value
            return f"{value.sql} IS NOT NULL"
        return equal(self._term(term), value)

    def _between(self, term: Expression, *ends: Expression) -> str:
        low, high = (as_integer(evaluate(end, self.values)) for end in ends)
        if not self._is_unbound(term):
            value = self._term(term)
            if value.kind not in ("integer", "mixed"):
                return "false"
            return f"{as_integer(value)} BETWEEN {low} AND {high}"
        alias = f"{self._alias}g{len(self._sources)}"
        refusal = f"error('between/3 gives more than the limit of {MAX_BETWEEN:,} values')"
        self.add_source(f"range({low}, if({high} - {low} < {MAX_BETWEEN}, {high} + 1, {refusal})) {alias}(n)")
        return self._unify(term, Value(f"{alias}.n", INTEGER))


def _seen_by(variable: Variable, value: Value) -> Value:
    """A variable of SQL has a value of its own type, or any integer if it has a type for integers."""
    if variable.type is None:
        return value
    sort = Sort.in_sql(variable.type)
    return Value(
        value.sql if value.sort.sql_type == sort.sql_type and value.kind != "mixed" else value.cast(variable.type), sort
    )


def in_order(values: list[Value]) -> str:
    keys = [f"TRY_CAST({v.sql} AS DOUBLE), {v.sql}" if v.kind == "mixed" else v.sql for v in values]
    return f" ORDER BY {', '.join(keys)}" if keys else ""
