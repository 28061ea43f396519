"""Reads every value of a JSON file as the text that was written.

DuckDB's own detection of types respells dates and ignores Ctrl-C, and its parser rounds every fraction to a double.
"""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from lineagec.compiler.errors import Error

from .delimited import trimmed
from .header import plain_name
from .sql import file_name, identifier, string
from .table import PROBABILITY_COLUMNS, Table

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

# A fraction that is long or ends in a zero may not be spelt as its double is.
_DOUBTFUL_NUMBER = r":\s*(-?(?:\d+\.\d+0\b|[\d.]{17,})(?:[eE][-+]?\d+)?)"
# All that comes before the next fraction outside a string, and that fraction.
_UP_TO_A_FRACTION = r'((?:[^"\d-]|-\D|-?\d[-+\deE]*[,}\]\s]|"(?:[^"\\]|\\.)*")*)(-?\d+\.[-+\deE]*)'


class JsonRows:
    """The objects of an array or of JSON Lines. `keys` has those of all objects."""

    def __init__(self, path: Path, connection: DuckDBPyConnection, label: str) -> None:
        self._connection, self._label = connection, label
        largest = min(max(path.stat().st_size, 1 << 24), 1 << 28)
        self._scan = f"{file_name(path)}, hive_partitioning = false, maximum_object_size = {largest}, format = 'auto'"
        self._objects = f"read_json_objects({self._scan})"
        listed = f"SELECT json_keys(json) AS keys FROM {self._objects}"
        first = connection.sql(f"{listed} LIMIT 1").fetchall()
        others = connection.sql(f"SELECT DISTINCT keys FROM ({listed}) ORDER BY len(keys) DESC, keys").fetchall()
        self.keys = list(dict.fromkeys(key for (row,) in first + others for key in row))
        if not self.keys:
            raise Error(f"{label} holds no JSON object with keys; write each row as one")
        spelt: dict[str, str] = {}
        for key in self.keys:
            if spelt.setdefault(key.lower(), key) != key:
                raise Error(f"{label} has both the keys {spelt[key.lower()]!r} and {key!r}; rename one")

    def table(self) -> Table:
        strings = self._keys_of_strings()
        rows = self._with_fractions_quoted() if self._parser_respells() else self._parsed("VARCHAR")
        cells = ", ".join(
            f"{cell if key in strings else trimmed(cell)} AS {cell}" for key in self.keys for cell in [identifier(key)]
        )
        sql, types = f"(SELECT {cells} FROM {rows})", dict.fromkeys(self.keys, "VARCHAR")
        names = frozenset(" ".join(key.split()) for key in strings)
        return Table(self._connection, sql, types, self._label, untyped=True, strings=names)

    def _structure(self, kind: str) -> str:
        return "{" + ", ".join(f"{string(key)}: '{kind}'" for key in self.keys) + "}"

    def _parsed(self, kind: str) -> str:
        return f"read_json({self._scan}, records = true, columns = {self._structure(kind)})"

    def _keys_of_strings(self) -> set[str]:
        tests = (
            f"""(bool_or({cell} LIKE '"_%"'), bool_or({cell} NOT LIKE '"%'))""" for cell in map(identifier, self.keys)
        )
        (found,) = self._connection.sql(f"SELECT {', '.join(tests)} FROM {self._parsed('JSON')}").fetchall()
        self._refuse_twins([key for key, kinds in zip(self.keys, found, strict=True) if all(kinds)])
        return {key for key, (has_strings, _) in zip(self.keys, found, strict=True) if has_strings}

    def _refuse_twins(self, mixed_keys: Sequence[str]) -> None:
        """As text, 1 and "1" would be one value."""
        for key in (key for key in mixed_keys if plain_name(key) not in PROBABILITY_COLUMNS):
            cell, rows = f"{identifier(key)}::VARCHAR", self._parsed("JSON")
            query = (
                f"""SELECT {cell} FROM {rows} INTERSECT SELECT '"' || {cell} || '"' FROM {rows} ORDER BY 1 LIMIT 1"""
            )
            for (quoted,) in self._connection.sql(query).fetchall():
                raise Error(f"{self._label}: {key} holds both {quoted[1:-1]} and {quoted}; write all cells one way")

    def _parser_respells(self) -> bool:
        numbers = f"SELECT unnest(regexp_extract_all(json, '{_DOUBTFUL_NUMBER}', 1)) AS number FROM {self._objects}"
        query = (
            f"FROM ({numbers}) WHERE contains(number, '.') AND TRY_CAST(number AS DOUBLE)::VARCHAR <> number LIMIT 1"
        )
        return bool(self._connection.sql(query).fetchall())

    def _with_fractions_quoted(self) -> str:
        """Each object is put before a last fraction, so that no search for one starts inside a string."""
        quoted = rf"""regexp_replace('[' || json || ',0.0]', '{_UP_TO_A_FRACTION}', '\1"\2"', 'g')"""
        structure = f"to_json([{self._structure('VARCHAR')}])"
        return f"(SELECT unnest(json_transform({quoted}, {structure})[1]) FROM {self._objects})"
