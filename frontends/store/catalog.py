"""The list of relations and rules, and how a database file keeps it. docs/tables.md gives the format."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from itertools import count
from typing import TYPE_CHECKING, Any

from lineagec.compiler.errors import Error

from .relation import SQL_TYPES, Column, Relation, Roles

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

FORMAT_VERSION = 1

new_version = count().__next__  # never repeats, so a version that was rolled back is not met again


@dataclass(frozen=True)
class Catalog:
    relations: Mapping[str, Relation] = field(default_factory=dict)
    rules: tuple[tuple[str, str], ...] = ()
    shape_version: int = field(default_factory=new_version)
    probability_version: int = field(default_factory=new_version)


def read_catalog(connection: DuckDBPyConnection, path: str) -> Catalog:
    """An empty catalog if the file has none."""
    import duckdb

    if not connection.execute("FROM duckdb_tables() WHERE table_name = 'lineagec_format'").fetchall():
        return Catalog()
    try:
        ((version,),) = connection.execute("SELECT version FROM lineagec_format").fetchall()
        if version != FORMAT_VERSION:
            raise Error(f"{path} has format {version}, and this lineagec reads format {FORMAT_VERSION}; upgrade it")
        descriptions = connection.execute("SELECT description FROM lineagec_relations ORDER BY number").fetchall()
        relations = [_relation(**json.loads(description)) for (description,) in descriptions]
        for relation in relations:
            connection.execute(f"SELECT id, p, certain, learn, one_of FROM {relation.table} LIMIT 0")
        rules = connection.execute("SELECT origin, text FROM lineagec_rules ORDER BY position").fetchall()
    except (duckdb.Error, KeyError, TypeError, ValueError) as error:
        cause = str(error).partition("\n")[0]
        raise Error(f"{path} is damaged ({cause}); restore it, or load its tables into a new file") from None
    return Catalog({relation.name: relation for relation in relations}, tuple(rules))


def write_catalog(connection: DuckDBPyConnection, catalog: Catalog, before: Catalog) -> None:
    """Every commit writes the row of lineagec_format, so DuckDB refuses the second of two that overlap."""
    connection.execute(
        f"""CREATE TABLE IF NOT EXISTS lineagec_format (version INTEGER);
        CREATE TABLE IF NOT EXISTS lineagec_relations (number INTEGER, description VARCHAR);
        CREATE TABLE IF NOT EXISTS lineagec_rules (position INTEGER, origin VARCHAR, text VARCHAR);
        DELETE FROM lineagec_format; INSERT INTO lineagec_format VALUES ({FORMAT_VERSION});
        DELETE FROM lineagec_relations"""
    )
    if relations := [(relation.number, json.dumps(asdict(relation))) for relation in catalog.relations.values()]:
        connection.executemany("INSERT INTO lineagec_relations VALUES (?, ?)", relations)
    if catalog.rules != before.rules:
        connection.execute("DELETE FROM lineagec_rules")
        for position, rule in enumerate(catalog.rules):
            connection.execute("INSERT INTO lineagec_rules VALUES (?, ?, ?)", (position, *rule))


def _relation(columns: list[dict[str, Any]], roles: Any, id_end: int, **rest: Any) -> Relation:
    arguments = tuple(Column(**column) for column in columns)
    relation = Relation(
        columns=arguments,
        roles=Roles(**roles | {key: tuple(roles[key]) for key in ("one_of", "ignored")}),
        id_end=int(id_end),
        **rest,
    )
    if not {relation.time or "integer", *(column.kind for column in arguments)} <= SQL_TYPES.keys():
        raise ValueError(f"{relation.name} has a column of an unknown type")
    return relation
