"""What the names in a FROM clause can stand for, and the types that DuckDB gives to expressions."""

from __future__ import annotations

import difflib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from lineagec.compiler.errors import Error
from lineagec.frontends.store import Relation, Spellings, spelt
from lineagec.frontends.tables import identifier, plain_message

from ..constants import spell_text, text_of
from ..definitions import Definitions
from ..predicates import Predicate
from ..syntax import Sql, Variable, variables_in

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

INTEGERS = ("TINYINT", "SMALLINT", "INTEGER", "BIGINT")


@dataclass(frozen=True)
class Schema:
    """`arguments_of` gives the DuckDB type and the spellings of each argument of a predicate that has clauses."""

    cursor: DuckDBPyConnection
    definitions: Definitions
    views: Mapping[str, str]
    arguments_of: Callable[[Predicate], Sequence[tuple[str, Spellings]]]

    def view(self, name: str) -> str | None:
        """The name of a view as it was written."""
        return _named(name, list(self.views))

    def predicates(self, name: str) -> list[Predicate]:
        """The table or the predicates of this name, in any letter case."""
        known = self._predicates()
        found = _named(name, [text_of(each.name) for each in known])
        return [each for each in known if found is not None and each.name == spell_text(found)]

    def table(self, predicate: Predicate) -> Relation | None:
        """The table, if it is all that defines the predicate."""
        return self.definitions.tables[predicate] if self.definitions.is_table(predicate) else None

    def arguments(self, predicate: Predicate) -> Sequence[tuple[str, Spellings]]:
        if table := self.table(predicate):
            return [(each.type, spelt(f"{table.name}.{each.name}", each.spellings)) for each in table.columns]
        return self.arguments_of(predicate)

    def column_names(self, predicate: Predicate) -> list[str]:
        """The arguments of rules are named as the first head that has a different variable for each names them."""
        if table := self.definitions.tables.get(predicate):
            return [column.name for column in table.columns]
        for clause, position in self.definitions.clauses.get(predicate, ()):
            names = [str(variable).lower() for variable in variables_in(*clause.heads[position].atom.arguments)]
            if len({name for name in names if not name.startswith("_")}) == predicate.arity:
                return names
        return [f"col{position}" for position in range(predicate.arity)]

    def unknown(self, name: str) -> str:
        """What to say of a name that stands for nothing."""
        known = [*self.views, *(text_of(each.name) for each in self._predicates())]
        known += self.definitions.program.other_tables
        close = difflib.get_close_matches(name.lower(), known, 1)
        hint = f"did you mean {close[0]}?" if close else f"there are {', '.join(known[:20]) or 'none'}"
        return f"there is no table {name}; {hint}"

    def describe(self, query: Sql) -> tuple[list[str], list[str]]:
        """The names and types of a query's columns. DuckDB binds it, and does not run it."""
        import duckdb

        names = {variable: f"operand_{position}" for position, variable in enumerate(variables_in(query))}
        sql = query.text(names.__getitem__)
        if names:
            sql = f"SELECT result.* FROM {_operands(names)}, LATERAL ({sql}) result"
        try:
            relation = self.cursor.sql(sql)
        except duckdb.Error as error:
            raise Error(plain_message(error)) from None
        return list(relation.columns), [str(each).replace('"NULL"', "INTEGER") for each in relation.types]

    def types(self, expressions: Sequence[Variable | Sql]) -> list[str]:
        """The type of each expression. One that is not scalar is an error, as it is in a WHERE clause."""
        if all(each.type for each in expressions):
            return [str(each.type) for each in expressions]
        names = {variable: f"operand_{position}" for position, variable in enumerate(variables_in(*expressions))}
        texts = [Sql("{0}", (each,)).text(names.__getitem__) for each in expressions]
        sql = f"SELECT {', '.join(texts)} FROM {_operands(names)} WHERE {' AND '.join(f'{t} IS NULL' for t in texts)}"
        return self.describe(Sql.verbatim(sql))[1]

    def _predicates(self) -> list[Predicate]:
        definitions = self.definitions
        known = dict.fromkeys([*definitions.tables, *definitions.clauses, *definitions.listed])
        return [each for each in known if not each.role]


def rows_in_sql(table: Relation) -> str:
    """A query for the rows of a table, under the names of its columns. Its text changes with them, for caches."""
    cells = ", ".join(f"a{position} AS {identifier(each.name)}" for position, each in enumerate(table.columns))
    return f"SELECT {cells} FROM {table.stored} /* {table.rows_version} */"


def _operands(names: Mapping[Variable, str]) -> str:
    return f"(SELECT {', '.join(f'CAST(NULL AS {v.type}) AS {name}' for v, name in names.items()) or 1})"


def _named(name: str, names: list[str]) -> str | None:
    return name if name in names else next((each for each in names if each.lower() == name.lower()), None)
