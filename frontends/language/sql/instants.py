"""Aggregates and ranks of temporal tables, which are answered anew wherever some row starts or ends."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from lineagec.frontends.store import SQL_TYPES, Relation

from ..syntax import Atom, Clause, Head, Place, Sql, Variable
from ..targets import Target
from .parts import Certain

_ENDS = {"integer": (f"-{2**63 - 1}", f"{2**63 - 1}")}


class Stretches:
    """The stretches of time, from `start` up to `end`, in which no row of the tables starts or ends."""

    def __init__(self, tables: Sequence[Relation], place: Place) -> None:
        kinds = {table.time for table in tables if table.time and table.time_settled} or {"integer"}
        kind = "timestamp" if "timestamp" in kinds else min(kinds)
        sql_type, (low, high) = SQL_TYPES[kind], _ENDS.get(kind, ("'-infinity'", "'infinity'"))
        low, high = f"CAST({low} AS {sql_type})", f"CAST({high} AS {sql_type})"
        ends = (f"SELECT unnest([valid_from, valid_to])::{sql_type} FROM {table.stored}" for table in tables)
        instants = f"({' UNION '.join([f'SELECT {low}', *ends])}) instants(instant)"
        sql = f"SELECT instant, lead(instant, 1, {high}) OVER (ORDER BY instant) FROM {instants} WHERE instant < {high}"
        self.start, self.end = (Variable(f"{name}#", type=sql_type) for name in ("start", "end"))
        self.part = Certain(Sql.verbatim(sql), [self.start, self.end, Variable("stretch#", type="BIGINT")], place)

    @staticmethod
    def dated(target: Target, head: Atom) -> Target:
        """The last two columns of the target become the time of its answers."""
        *shown, start, end = target.shown
        head = replace(head, arguments=tuple(shown))
        clause = Clause((Head(replace(head, interval=(start, end))),), target.goal, target.place)
        rules = (*target.rules, clause)
        return replace(target, goal=head, shown=tuple(shown), rules=rules, headings=target.headings[:-2])
