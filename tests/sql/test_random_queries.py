"""Random queries against DuckDB run in every world. LINEAGEC_SQL_SEEDS="0 1000" searches longer."""

import os
from random import Random

import duckdb
import pytest
from random_queries import Queries, random_tables
from sql_oracle import Worlds, by_row

import lineagec as lc

SEEDS = range(*map(int, os.environ.get("LINEAGEC_SQL_SEEDS", "0 10").split()))
QUERIES_FOR_A_SEED = 4


def cases(seed, make, truth):
    """The queries that DuckDB itself can answer."""
    rng = Random(seed)
    worlds = Worlds(random_tables(rng))
    db = worlds.database(lc.Database())
    for _ in range(QUERIES_FOR_A_SEED):
        query = make(Queries(rng))
        try:
            yield db, query, truth(worlds, query)
        except (duckdb.BinderException, duckdb.NotImplementedException, duckdb.InternalException):
            continue


@pytest.mark.parametrize("seed", SEEDS)
def test_a_row_has_the_probability_of_the_worlds_that_return_it(seed):
    for db, query, expected in cases(seed, lambda each: each.query(depth=1 + seed % 2), Worlds.probabilities):
        assert by_row(db.sql(query)) == pytest.approx(expected, rel=1e-9), query


@pytest.mark.parametrize("seed", SEEDS[::2])
def test_expectations_and_variances_are_those_over_all_worlds(seed):
    for db, query, expected in cases(seed, Queries.expectation, Worlds.moments):
        assert by_row(db.sql(query)) == pytest.approx(expected, rel=1e-9, abs=1e-9, nan_ok=True), query
