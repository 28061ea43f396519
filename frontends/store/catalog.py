"""The list of relations, rules and views, and how a database file keeps it. docs/tables.md gives the format."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import TYPE_CHECKING, Any

from lineagec.compiler.errors import Error

from .loading import with_rows_from
from .relation import SQL_TYPES, Column, Relation, Roles, new_version

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

FORMAT_VERSION = 2


@dataclass(frozen=True)
class Catalog:
    """`format` is that of the file that it was read from, or None if no file has it yet."""

    relations: Mapping[str, Relation] = field(default_factory=dict)
    rules: tuple[tuple[str, str], ...] = ()
    views: Mapping[str, str] = field(default_factory=dict)
    format: int | None = None
    shape_version: int = field(default_factory=new_version)
    probability_version: int = field(default_factory=new_version)


def read_catalog(connection: DuckDBPyConnection, path: str) -> Catalog:
    """An empty catalog if the file has none."""
    import duckdb

    try:
        if not connection.execute("FROM duckdb_tables() WHERE table_name = 'lineagec_format'").fetchall():
            return Catalog()
        ((version,),) = connection.execute("SELECT version FROM lineagec_format").fetchall()
        if not 1 <= version <= FORMAT_VERSION:
            raise Error(f"{path} has format {version}, and this lineagec reads up to {FORMAT_VERSION}; upgrade it")
        descriptions = connection.execute("SELECT description FROM lineagec_relations ORDER BY number").fetchall()
        relations = [_relation(connection, **json.loads(description)) for (description,) in descriptions]
        for relation in relations:
            connection.execute(f"SELECT id, p, certain, learn, one_of FROM {relation.stored} LIMIT 0")
        rules = connection.execute("SELECT origin, text FROM lineagec_rules ORDER BY position").fetchall()
        views = connection.execute("SELECT name, text FROM lineagec_views").fetchall() if version > 1 else []
    except (duckdb.Error, KeyError, TypeError, ValueError) as error:
        cause = str(error).partition("\n")[0]
        raise Error(f"{path} is damaged ({cause}); restore it, or load its tables into a new file") from None
    return Catalog({relation.name: relation for relation in relations}, tuple(rules), dict(views), version)


def upgraded(connection: DuckDBPyConnection, relation: Relation) -> Relation:
    """Bring the rows of a relation from format 1, which lacks two columns and knows of no extreme values."""
    for column in ("tail", "epsilon"):
        connection.execute(f"ALTER TABLE {relation.stored} ADD COLUMN IF NOT EXISTS {column} DOUBLE")
    return with_rows_from(connection, replace(relation, row_count=0), 0)


def write_catalog(connection: DuckDBPyConnection, catalog: Catalog, before: Catalog) -> None:
    """Write what has changed since `before`."""
    if before.format != FORMAT_VERSION:
        connection.execute(
            f"""CREATE OR REPLACE TABLE lineagec_format AS SELECT {FORMAT_VERSION} AS version;
            CREATE TABLE IF NOT EXISTS lineagec_relations (number INTEGER, description VARCHAR);
            CREATE TABLE IF NOT EXISTS lineagec_rules (position INTEGER, origin VARCHAR, text VARCHAR);
            CREATE TABLE IF NOT EXISTS lineagec_views (name VARCHAR, text VARCHAR)"""
        )
    old, new = ({relation.number: relation for relation in each.relations.values()} for each in (before, catalog))
    for number in old.keys() - new.keys():
        connection.execute("DELETE FROM lineagec_relations WHERE number = ?", [number])
    for number, relation in new.items():
        if number not in old:
            connection.execute("INSERT INTO lineagec_relations VALUES (?, ?)", [number, _description(relation)])
        elif relation != old[number]:
            statement = "UPDATE lineagec_relations SET description = ? WHERE number = ?"
            connection.execute(statement, [_description(relation), number])
    if catalog.rules != before.rules:
        connection.execute("DELETE FROM lineagec_rules")
        for position, rule in enumerate(catalog.rules):
            connection.execute("INSERT INTO lineagec_rules VALUES (?, ?, ?)", (position, *rule))
    if catalog.views != before.views:
        connection.execute("DELETE FROM lineagec_views")
        for view in catalog.views.items():
            connection.execute("INSERT INTO lineagec_views VALUES (?, ?)", view)


def _description(relation: Relation) -> str:
    described = asdict(replace(relation, removed=()))
    return json.dumps({key: value for key, value in described.items() if not key.endswith(("_version", "removed"))})


def _relation(
    connection: DuckDBPyConnection, columns: list[dict[str, Any]], roles: Any, id_end: int, **rest: Any
) -> Relation:
    # Types become part of statements, so each must be one that DuckDB knows, spelt as DuckDB spells it.
    arguments = tuple(Column(**column) for column in columns)
    arguments = tuple(replace(column, type=str(connection.type(column.type))) for column in arguments)
    relation = Relation(
        columns=arguments,
        roles=Roles(**roles | {key: tuple(roles[key]) for key in ("one_of", "ignored")}),
        id_end=int(id_end),
        **rest,
    )
    if not {relation.time or "integer", *(column.kind for column in arguments)} <= SQL_TYPES.keys():
        raise ValueError(f"{relation.name} has a column of an unknown type")
    return relation
