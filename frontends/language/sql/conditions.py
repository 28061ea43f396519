"""When a condition is true, or false, in SQL's logic of three values.

Conditions on ordinary values go to DuckDB as they are. A subquery becomes an atom or its negation, and a comparison
with an aggregate becomes a threshold, so that neither has to list its values.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from math import ceil, floor
from typing import Literal, cast

from ..reductions import is_number
from ..syntax import Place, Sql, Variable, variables_in
from .catalog import INTEGERS
from .parts import Absent, Amount, Compare, Either, Group, Part, RankedRows, Same, Scalar, Test
from .scopes import NULL, Aggregated, Context, Truth, compared, is_null

_OPPOSITE = {"=": "<>", "<>": "=", "<": ">=", ">=": "<", ">": "<=", "<=": ">"}
_MIRRORED = {"=": "=", "<>": "<>", "<": ">", ">": "<", "<=": ">=", ">=": "<="}
_ZERO = Sql("0", (), "constant")
Linear = tuple[dict[Variable, float], Scalar]  # a factor for some aggregates, and what is added to them


def restrict(parts: list[Part], condition: Scalar, context: Context, place: Place) -> None:
    """Keep the rows for which the condition is true."""
    for conjunct in conjuncts_of(condition):
        if not _limit_rank(parts, conjunct):
            parts += ConditionTranslator(context, place).holds(conjunct, True)


def conjuncts_of(condition: Scalar) -> Iterator[Scalar]:
    match condition:
        case Sql(_, operands, "AND"):
            for operand in operands:
                yield from conjuncts_of(cast(Scalar, operand))
        case _:
            yield condition


def number_of(value: object) -> float | None:
    """The value of a numeric constant."""
    try:
        return float(value.operator) if isinstance(value, Sql) and value.symbol == "constant" else None
    except ValueError:
        return None


def replaced(value: Scalar, changes: dict[Scalar, Scalar]) -> Scalar:
    """With each largest expression that is among the changes replaced."""
    if value in changes or isinstance(value, Variable):
        return changes.get(value, value)
    return replace(value, operands=tuple(replaced(operand, changes) for operand in operands_of(value)))


def operands_of(value: Sql) -> tuple[Scalar, ...]:
    return cast("tuple[Scalar, ...]", value.operands)


def _limit_rank(parts: list[Part], condition: Scalar) -> bool:
    """Make a bound on a rank part of the ranking, which then stops counting there."""
    match condition:
        case Sql(_, (rank, low, high), "BETWEEN"):
            ends = [(">=", low), ("<=", high)]
        case Sql(_, (Variable() as rank, end), sign) if sign in _MIRRORED and sign != "<>":
            ends = [(sign, end)]
        case Sql(_, (end, rank), sign) if sign in _MIRRORED and sign != "<>":
            ends = [(_MIRRORED[sign], end)]
        case _:
            return False
    numbers = [(sign, number) for sign, end in ends if (number := number_of(end)) is not None and abs(number) < 2**31]
    for position, part in enumerate(parts):
        if isinstance(part, RankedRows) and part.rank == rank and len(numbers) == len(ends):
            firsts = [floor(n) + 1 if sign == ">" else ceil(n) for sign, n in numbers if "<" not in sign]
            lasts = [ceil(n) - 1 if sign == "<" else floor(n) for sign, n in numbers if ">" not in sign]
            lasts += [] if part.ranks.last is None else [part.ranks.last]
            ranks = replace(part.ranks, first=max([part.ranks.first, *firsts]), last=min(lasts, default=None))
            parts[position] = replace(part, ranks=ranks)
            return True
    return False


class ConditionTranslator:
    def __init__(self, context: Context, place: Place) -> None:
        self._context, self._meanings, self._place = context, context.meanings, place

    def holds(self, condition: Scalar, truth: bool) -> list[Part]:
        """Parts that hold when the condition has this truth value."""
        place = (condition.place if isinstance(condition, Sql) else None) or self._place
        plain = Test(condition if truth else Sql("(NOT {0})", (condition,)), place)
        if isinstance(condition, Variable):
            meaning = self._meanings.get(condition)
            return [*(meaning.true if truth else meaning.false)] if isinstance(meaning, Truth) else [plain]
        symbol, operands = condition.symbol, operands_of(condition)
        if symbol == "NOT":
            return self.holds(operands[0], not truth)
        if symbol == ("AND" if truth else "OR"):
            return [part for operand in operands for part in self.holds(operand, truth)]
        if self._has_meaning(condition) and (parts := self._decided(condition, truth, plain)) is not None:
            return parts
        match operands:
            case (Variable() as left, Variable() as right) if symbol == ("=" if truth else "<>"):
                if left.type == right.type or {left.type, right.type} <= set(INTEGERS):
                    return [Same(left, right, place)]
        return [plain]

    def _has_meaning(self, value: Scalar) -> bool:
        return any(variable in self._meanings for variable in variables_in(value))

    def _decided(self, condition: Sql, truth: bool, plain: Test) -> list[Part] | None:
        symbol, operands = condition.symbol, operands_of(condition)
        if symbol in ("AND", "OR"):
            return [Either([self.holds(operand, truth) for operand in operands], [], self._place)]
        if symbol == "BETWEEN":
            both = compared(operands[0], ">=", operands[1]), compared(operands[0], "<=", operands[2])
            return self.holds(Sql("({0} AND {1})", both, "AND"), truth)
        if symbol in ("IS NULL", "IS NOT NULL") and (found := self._aggregated(operands[0])):
            if found.call.function == "count":
                return [] if (symbol == "IS NULL") != truth else [Test(NULL, self._place)]
            return [self._some(found, None, (symbol == "IS NULL") != truth)]
        if symbol in _OPPOSITE:
            sign, (left, right) = symbol if truth else _OPPOSITE[symbol], operands
            return self._extreme(left, right, sign) or self._threshold(left, right, sign, plain)
        return None

    def _aggregated(self, value: Scalar) -> Aggregated | None:
        meaning = self._meanings.get(value) if isinstance(value, Variable) else None
        return meaning if isinstance(meaning, Aggregated) else None

    def _some(self, found: Aggregated, condition: Scalar | None, truth: bool) -> Part:
        """Whether some row of the group passes the condition, which by default is to have a value."""
        test = self.holds(is_null(found.argument), False) if condition is None else self.holds(condition, True)
        return _some_row(found.group, test, truth, self._place)

    def _extreme(self, left: Scalar, right: Scalar, sign: str) -> list[Part] | None:
        """A maximum is above a value if some row is, and below it if there are rows and none of them reaches it."""
        for one, other, own in (left, right, sign), (right, left, _MIRRORED[sign]):
            found = self._aggregated(one)
            if found and found.call.function in ("min", "max") and own not in ("=", "<>"):
                if (">" in own) == (found.call.function == "max") and not self._has_meaning(other):
                    return [self._some(found, compared(found.argument, own, other), True)]
                if not self._has_meaning(other):
                    reaches = compared(found.argument, _OPPOSITE[own], other)
                    known = Test(Sql("({0} IS NOT NULL)", (other,)), self._place)
                    return [known, self._some(found, None, True), self._some(found, reaches, False)]
        return None

    def _threshold(self, left: Scalar, right: Scalar, sign: str, plain: Test) -> list[Part] | None:
        difference = Sql("({0} - {1})", (right, left) if "<" in sign else (left, right), "-")
        chosen = [v for v in variables_in(difference) if self._amount(v, 1.0)]
        sums = all(self._meanings[v].call.function in ("sum", "count") for v in chosen)  # type: ignore[union-attr]
        chosen = chosen[: 2 if sums or self._context.sampled else 1]
        if not chosen or not all(map(is_number, self._context.catalog.types([left, right]))):
            return None
        if (linear := _linear(difference, chosen)) is None or not all(linear[0].values()):
            return None
        cases: list[list[Part]] = []
        for direction in (1, -1) if sign == "<>" else (1,):
            amounts = [cast(Amount, self._amount(v, direction * factor)) for v, factor in linear[0].items()]
            own = cast('Literal[">", ">=", "="]', {"<": ">", "<=": ">=", "<>": ">"}.get(sign, sign))
            bound = Sql(f"({-direction} * CAST({{0}} AS DOUBLE))", (linear[1],))
            cases.append([Compare(amounts, own, bound, plain, self._place)])
        for variable in chosen:
            found = cast(Aggregated, self._meanings[variable])
            counts = found.call.function == "count"
            if (counts and not found.group.keys) or (not counts and _is_coalesced(difference, variable)):
                empty = replaced(compared(left, sign, right), {variable: _ZERO if counts else NULL})
                absent = _some_row(found.group, [], False, self._place) if counts else self._some(found, None, False)
                cases.append([*self.holds(empty, True), absent])
        return cases[0] if len(cases) == 1 else [Either(cases, [], self._place, instead=(chosen, plain))]

    def _amount(self, variable: Variable, factor: float) -> Amount | None:
        """The aggregate as a side of a threshold. Only sampling can compare one that is made of others."""
        found = self._aggregated(variable)
        if found is None or not is_number(variable.type):
            return None
        amount = Amount(found.group, found.call, factor)
        if self._context.sampled and found.call.function != "count" and not found.call.distinct:
            inner = [each for each in variables_in(found.argument) if self._amount(each, 1.0)]
            if len(inner) == 1 and (multiple := multiple_of(found.argument, inner[0])) is not None:
                return replace(amount, inner=self._amount(inner[0], multiple))
        return amount if found.call.function in ("count", "sum", "avg") else None


def _some_row(group: Group, tests: list[Part], truth: bool, place: Place) -> Part:
    body = [*group.rows, *tests]
    return Either([body], [], place, shared=group.keys) if truth else Absent(body, place, group.keys)


def multiple_of(value: Scalar, variable: Variable) -> float | None:
    """The constant by which the expression multiplies the variable, if that is all that it does."""
    linear = None if _is_coalesced(value, variable) else _linear(value, [variable])
    return linear[0][variable] if linear and linear[1] is _ZERO else None


def _is_coalesced(value: Scalar, variable: Variable) -> bool:
    if isinstance(value, Variable):
        return False
    inside = (_is_coalesced(operand, variable) for operand in operands_of(value))
    return (value.symbol == "COALESCE" and value.operands[0] == variable) or any(inside)


def _linear(value: Scalar, chosen: list[Variable]) -> Linear | None:
    """The expression as a sum of multiples of the chosen variables, where none of them is NULL."""
    if not set(chosen) & set(variables_in(value)):
        return {}, value
    if isinstance(value, Variable):
        return {value: 1.0}, _ZERO
    operands = operands_of(value)
    numbers = [*map(number_of, operands)]
    match value.symbol, numbers:
        case "COALESCE", _ if operands[0] in chosen:
            scales = [1.0]
        case (("DOUBLE" | "+"), [_]):
            scales = [1.0]
        case "-", [_]:
            scales = [-1.0]
        case (("+" | "-"), [_, _]):
            scales = [1.0, float(f"{value.symbol}1")]
        case "*", [float(number), None]:
            operands, scales = operands[1:], [number]
        case (("*" | "/"), [None, float(number)]) if number:
            scales = [number if value.symbol == "*" else 1 / number]
        case _:
            return None
    factors, rest = dict[Variable, float](), cast(Scalar, _ZERO)
    for operand, scale in zip(operands, scales, strict=False):
        if (linear := _linear(operand, chosen)) is None:
            return None
        for variable, factor in linear[0].items():
            factors[variable] = factors.get(variable, 0.0) + scale * factor
        if linear[1] is not _ZERO:
            rest = Sql(f"({{0}} + {scale!r} * CAST({{1}} AS DOUBLE))", (rest, linear[1]))
    return (factors, rest) if factors.keys() >= set(chosen) & set(variables_in(value)) else None
