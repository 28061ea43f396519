"""Reads one partition of a dump: its own answers, all helpers and conditions, and only the tuples that they use."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lineagec.compiler.model.cone import cone_of
from lineagec.compiler.model.lineage import Lineage
from lineagec.compiler.model.literals import Column
from lineagec.frontends.inputs.dumps.answers import HELPER_PREFIX
from lineagec.frontends.inputs.dumps.cells import holds_integers, id_sql, streaming_connection
from lineagec.frontends.inputs.dumps.probabilities import open_probabilities
from lineagec.frontends.inputs.dumps.reading import conditioned, open_dump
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
        share = dump.subset(_condition(dump, keys, job, index))
        lineage, rows = read_share(share, keys, tables, dump.size_hint(), job.partitions)
    lineage = conditioned(lineage).given(job.given)
    if index and job.given:  # every partition has the answers that are given, and the first prints them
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


def _condition(dump: Table, keys: list[str], job: Job, index: int) -> str:
    """SQL for whether a row belongs to a partition."""
    if job.cuts is None:
        cells = ", ".join(id_sql(dump, key, not holds_integers(dump, key)) for key in keys)
        conditions = [f"hash({cells}) % {job.partitions} = {index}"]
    else:
        key = identifier(keys[0])
        limits = [f"{key} >= {cut}" for cut in job.cuts[index - 1 : index]] if index else []
        conditions = [" AND ".join(limits + [f"{key} < {cut}" for cut in job.cuts[index : index + 1]])]
        conditions += [] if index else [f"{key} IS NULL"]  # to be refused
    if not holds_integers(dump, keys[0]):
        conditions.append(f"starts_with({dump.text(keys[0])}, {string(HELPER_PREFIX)})")
    if job.given:
        name = " || ',' || ".join(f"coalesce({dump.text(key)}, '')" for key in keys)
        conditions.append(f"{name} IN ({', '.join(map(string, job.given))})")
    return " OR ".join(f"({condition})" for condition in conditions)
