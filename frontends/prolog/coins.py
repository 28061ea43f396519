"""The tuples behind the atoms of a ground formula: facts, the coins of clauses, decisions, and rows of tables."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from problog.engine_unify import instantiate
from problog.errors import ProbLogError
from problog.logic import Term, term2str

from lineagec.compiler.model.builder import Builder
from lineagec.compiler.model.literals import as_ints
from lineagec.compiler.model.names import Names, as_text
from lineagec.compiler.model.tuples import Tuples
from lineagec.frontends.ground import FIXED, Leaves, as_written, checked_tuples, table_leaves, within_range
from lineagec.frontends.language import DECIMAL, Parameter, Place, name_for_keys, read_probability

from .arithmetic import value_of
from .clauses import ClauseDatabase, ProbabilisticClause
from .formula import group_numbers
from .reading import UNKNOWN, body_of, heads_of, is_mark, subterms, variable_names, written_atom
from .tables import Row

DECISION = Term("?")
_DECIMAL = re.compile(DECIMAL)


class Coin(NamedTuple):
    """`label` is what stands before the `::`. Coins with the same `group` exclude each other."""

    atom: Term
    label: Term
    group: Hashable = None
    choice: ProbabilisticClause | None = None
    position: int = 0  # among the heads of the choice
    values: tuple[Any, ...] = ()  # of the variables of the choice


class CoinEncoder:
    """Adds the tuples to a builder. `literals` has one for each atom, and `leaves` lists the tuples in their order.

    Decisions are independent tuples, and come first. `alternatives` has a number for each, which it shares with those
    of which exactly one must be taken.
    """

    def __init__(
        self, builder: Builder, atoms: Mapping[int, Any], clauses: ClauseDatabase, start: float | None
    ) -> None:
        self._clauses, coins, rows = clauses, dict[Hashable, Coin](), defaultdict[str, list[int]](list)
        for atom in atoms.values():
            if isinstance(atom.identifier, Row):
                rows[atom.identifier.table].append(atom.identifier.id)
            elif atom.identifier not in coins:
                coins.update(self._with_alternatives(atom))
        decided = {key: coin for key, coin in coins.items() if coin.label == DECISION}
        tossed = {key: coin for key, coin in coins.items() if key not in decided}
        self.decisions = list(decided.values())
        self.alternatives = group_numbers([coin.group or key for key, coin in decided.items()])
        if mixed := {coin.group for coin in self.decisions if coin.group} & {coin.group for coin in tossed.values()}:
            first = next(coin for coin in self.decisions if coin.group in mixed)
            raise self._place(first).error("a clause has decisions (?::) or probabilities, but not both")
        self.leaves = [self._decisions(), self._tossed(list(tossed.values()), start)]
        keys: list[Hashable] = [*decided, *tossed]
        for table, ids in rows.items():
            assert clauses.tables is not None
            self.leaves.append(table_leaves(clauses.tables.store, table, as_ints(sorted(ids)), start))
            keys += map(partial(Row, table), self.leaves[-1].ids.tolist())
        literals = dict(
            zip(keys, np.concatenate([builder.add_tuples(each.tuples) for each in self.leaves]), strict=True)
        )
        self.literals = as_ints([literals[atom.identifier] for atom in atoms.values()])

    def _with_alternatives(self, atom: Any) -> Iterator[tuple[Hashable, Coin]]:
        """ProbLog grounds only the heads that are called. Explanations and learning need the others too."""
        choice = self._clauses.choices.get(atom.group[0]) if atom.group else None
        if choice is None:
            yield atom.identifier, Coin(atom.name, atom.probability, atom.group)
            return
        values, group = atom.group[1], atom.group if choice.nodes[1:] else None
        for node in choice.nodes:
            head, label = node.functor.args[2].apply(values), instantiate(node.probability, values)
            yield (*atom.group, node.choice), Coin(head, label, group, choice, node.choice, values)

    def _decisions(self) -> Leaves:
        names = Names.of("id", (_name(self._clauses, coin) for coin in self.decisions))
        return Leaves(Tuples(names, np.full(len(names), 0.5)), as_ints(np.arange(len(names))))

    def _tossed(self, coins: list[Coin], start: float | None) -> Leaves:
        name = partial(_name, self._clauses)
        names = Names(lambda: {"id": as_text([*map(name, coins)])}, len(coins))
        group = group_numbers([coin.group for coin in coins]) if any(coin.group for coin in coins) else as_ints([])
        of_coin = [*map(self._parameter, coins)]
        written = [self._probability(coin, parameter) for coin, parameter in zip(coins, of_coin, strict=True)]
        tuples = checked_tuples(names, as_written(written), group, lambda at: self._place(coins[at]), start)
        numbers = {parameter: number for number, parameter in enumerate(dict.fromkeys(filter(None, of_coin)))}
        parameter = as_ints([FIXED if each is None else numbers[each] for each in of_coin] if numbers else [])
        return Leaves(tuples, as_ints(np.arange(len(coins))), None, parameter, tuple(numbers))

    def _parameter(self, coin: Coin) -> Parameter | None:
        if not is_mark(coin.label) or (mark := self._clauses.marks.get(coin.label.location)) is None:
            return None
        if mark.learned is None:  # All groundings of the clause share it.
            return Parameter(mark.place)
        if coin.choice is None:
            return Parameter(mark.place, "", str(coin.atom))
        head = heads_of(coin.choice.clause)[coin.position]
        keys = dict(zip(map(str, head.probability.args[1:]), coin.label.args[1:], strict=True))
        shown = written_atom(head, self._clauses.renamed).apply(_Substitution(keys))
        others = {name: str(value) for name, value in keys.items() if name not in variable_names(*head.args)}
        return Parameter(mark.place, ",".join(map(str, coin.label.args[1:])), name_for_keys(str(shown), others))

    def _probability(self, coin: Coin, parameter: Parameter | None) -> float:
        label = coin.label
        if is_mark(label):
            learned = self._clauses.marks[label.location].learned if parameter else None
            if learned and parameter and parameter.key is not None and parameter.key in learned:
                return learned[parameter.key]
            if (label := label.args[0]) == UNKNOWN:
                return math.nan
        try:
            value = float(value_of(label) if isinstance(label, Term) else label)
        except (ProbLogError, ArithmeticError, ValueError, TypeError):
            raise self._place(coin).error(f"a probability is a number, not {term2str(label)}") from None
        if isinstance(label, Term) and label.is_constant() and label.location:
            place = self._clauses.place(label)
            if (digits := _DECIMAL.match(place.source.text, place.offset)) and float(digits[0]) == value:
                return read_probability(digits[0])
        return math.inf if math.isnan(value) else float(within_range(value))

    def _place(self, coin: Coin) -> Place:
        """ProbLog keeps no location for the atom of a ground fact, but it does for its label."""
        return self._clauses.place(coin.atom if coin.atom.location else coin.label)


def _name(clauses: ClauseDatabase, coin: Coin) -> str:
    """The name that the other grounder would give. A decision is named by its atom, where that tells it apart."""
    atom = coin.atom
    if atom.signature in clauses.renamed:
        written = written_atom(atom, clauses.renamed)
        atom = -written if atom.functor.endswith("_n") else written
    if coin.choice is None:
        return str(atom)
    heads, body = heads_of(coin.choice.clause), body_of(coin.choice.clause)
    if not coin.values:
        return str(atom) if body == Term("true") or coin.label == DECISION else f"{atom} :- {body}"
    shown = [part.name for part in subterms(heads[coin.position].with_probability()) if part.is_var()]
    values = zip(variable_names(*heads, body), coin.values, strict=False)
    others = "".join(f", {name}={value}" for name, value in values if name not in shown and isinstance(value, Term))
    line = clauses.place(heads[0]).line
    return f"{atom} [line {line}{others}]" if others or coin.label != DECISION else str(atom)


class _Substitution(dict[str, Term]):
    """Leaves a variable that it does not list as it is."""

    __missing__: Callable[..., Term] = staticmethod(Term)
