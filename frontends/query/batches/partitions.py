"""Reads one partition of a dump: its own answers, all helpers and conditions, and only the tuples that they use."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lineagec.compiler.model.cone import cone_of
from lineagec.compiler.model.lineage import HELPER_PREFIX, Lineage
from lineagec.compiler.model.literals import Column
from lineagec.frontends.inputs.dumps import (
    CONDITIONS,
    conditioned,
    holds_integers,
    key_sql,
    key_text,
    open_dump,
    open_probabilities,
    services,
    streaming_connection,
)
from lineagec.frontends.inputs.readers import read
from lineagec.frontends.inputs.shards import Job
from lineagec.frontends.tables import Table, identifier, string

from .planning import check_inputs
from .share import read_share


class Partition(NamedTuple):
    """`rows` tells where each tuple stands among those of the whole dump, as numbers that rise."""

    lineage: Lineage
    rows: Column


def read_partition(job: Job, index: int) -> Partition:
    check_inputs(job)
    partition = _read(job, index)
    check_inputs(job)
    return partition


def _read(job: Job, index: int) -> Partition:
    if job.partitions == 1:
        lineage = read(job.dump, job.sources, answer=job.answer)
        return Partition(lineage.given(job.given).without_helpers(), np.arange(len(lineage.tuples)))
    with streaming_connection() as connection:
        dump, keys = open_dump(job.dump, connection, job.answer)
        if dump.find("lineage"):
            return _share_of(read(job.dump, job.sources, answer=job.answer), job, index)
        tables = open_probabilities(job.sources, dump)
        helpers = _helpers(dump, keys, tables)
        share = dump.subset(_condition(dump, keys, job, index, helpers))
        lineage, rows = read_share(share, keys, tables, dump.size_hint(), job.partitions)
    lineage = conditioned(lineage).given(job.given)
    if helpers:  # The rows that use a helper may all be in other partitions.
        found = lineage.answers.find(helpers)
        lineage.helper[found[found >= 0]] = True
    if index and job.given:  # Every partition has the answers that are given, and the first prints them.
        lineage.helper[lineage.answers.positions(job.given)] = True
    return Partition(lineage.without_helpers(), rows)


def _share_of(lineage: Lineage, job: Job, index: int) -> Partition:
    lineage = lineage.given(job.given).without_helpers()
    count = len(lineage.roots)
    own = lineage.take(np.arange(count * index // job.partitions, count * (index + 1) // job.partitions))
    cone = cone_of(own.tuples, own.graph, np.concatenate([own.roots, own.conditions]))
    roots, conditions = np.split(cone.roots, [len(own.roots)])
    smaller = replace(own, tuples=cone.tuples, graph=cone.graph, roots=roots, conditions=conditions)
    return Partition(smaller, cone.positions.astype(np.int64))


def _helpers(dump: Table, keys: list[str], tables: dict[str | None, Table]) -> list[str]:
    """The names of the answers that any row of the whole dump uses."""
    service, *others = services(dump, keys, tables)
    if others or not service.textual or holds_integers(dump, keys[0]):
        return []
    cells = ", ".join(f"ltrim({dump.text(column)}, '~ ')" for column in service.columns)
    may_use = " OR ".join(f"contains({identifier(column)}::VARCHAR, '{HELPER_PREFIX}')" for column in service.columns)
    named = f"FROM (SELECT unnest([{cells}]) AS name FROM {dump.sql} WHERE {may_use}) WHERE name ^@ '{HELPER_PREFIX}'"
    ids = f"SELECT {service.table.text(service.table.require('id'))} AS id FROM {service.table.sql}"
    with dump.reading():
        if not dump.connection.sql(
            f"FROM {dump.sql} WHERE {key_text(dump, keys[0])} ^@ '{HELPER_PREFIX}' LIMIT 1"
        ).fetchall():
            return []
        return [name for (name,) in dump.connection.sql(f"({named}) EXCEPT ({ids})").fetchall()]


def _condition(dump: Table, keys: list[str], job: Job, index: int, helpers: list[str]) -> str:
    """SQL for whether a row belongs to a partition."""
    if job.cuts is None:
        cells = ", ".join(key_sql(dump, key) for key in keys)
        conditions = [f"hash({cells}) % {job.partitions} = {index}"]
    else:
        key = identifier(keys[0])
        limits = [f"{key} >= {cut}" for cut in job.cuts[index - 1 : index]] if index else []
        conditions = [" AND ".join(limits + [f"{key} < {cut}" for cut in job.cuts[index : index + 1]])]
        conditions += [] if index else [f"{key} IS NULL"]  # The first partition refuses such rows.
    if not holds_integers(dump, keys[0]):
        conditions.append(f"{key_text(dump, keys[0])} = {string(CONDITIONS)}")
    if shared := ", ".join(map(string, [*helpers, *job.given])):
        conditions += [f"{name} IN ({shared})" for name in _spellings(dump, keys)]
    return " OR ".join(f"({condition})" for condition in conditions)


def _spellings(dump: Table, keys: list[str]) -> list[str]:
    """SQL for an answer's name without quotes and, if it has several keys, with them, as `Names` accepts both."""
    bare = [f"coalesce({key_text(dump, key)}, '')" for key in keys]
    quoted = [
        f"""if(regexp_matches({cell}, ',|^"'), '"' || replace({cell}, '"', '""') || '"', {cell})""" for cell in bare
    ]
    return [" || ',' || ".join(cells) for cells in ([bare, quoted] if len(keys) > 1 else [bare])]
