"""SQL over uncertain rows against DuckDB with every row certain: python -m benchmarks.compare.sql FOLDER

FOLDER has queries in .sql files, such as those of TPC-H, and their tables in FOLDER/data. DuckDB reads the same stored
rows, and takes expected(x) for x. A query that is too large to answer exactly is sampled. With --worlds, each result is
checked against DuckDB run in that many sampled worlds, which needs independent rows.
"""

import argparse
import re
import time
from collections import defaultdict
from pathlib import Path
from statistics import geometric_mean

import numpy as np

import lineagec as lc

REPEATS = 2


def plain_cursor(db, present="true"):
    """A cursor of DuckDB's that sees the stored rows for which `present` holds, under their own names."""
    cursor = db.connection.cursor()
    cursor.execute("CREATE TEMP MACRO expected(x) AS x")
    for name, table in db.relations.items():
        cells = ", ".join(f'a{at} AS "{column.name}"' for at, column in enumerate(table.columns))
        kept = present.format(table=table.number)
        cursor.execute(f'CREATE TEMP VIEW "{name}" AS SELECT {cells} FROM {table.stored} WHERE {kept}')
    return cursor


def answer(path, query, sampled):
    """The answers and their seconds, from a database that has no circuit of an earlier run."""
    with lc.Database(path) as db:
        start = time.perf_counter()
        return db.sql(query, **sampled), time.perf_counter() - start


def timed(cursor, query):
    start = time.perf_counter()
    cursor.execute(query).fetchnumpy()
    return time.perf_counter() - start


def worst_deviation(db, query, worlds, sampled):
    """The number of values compared, and their largest distance from the mean over worlds, in standard errors.

    Each expectation is checked by itself, and before ORDER BY and LIMIT choose among the rows.
    """
    query = re.sub(r"\s+ORDER BY[^()]*$", "", query.strip().rstrip(";"))
    query = re.sub(
        r"(?:\d+ \* )?(expected\(.*?\))\s+/ (?=expected)|(?<=\)) / \d+", lambda m: f"{m[1]}, " if m[1] else "", query
    )
    answers = db.sql(query, **sampled)
    cursor = plain_cursor(
        db, "hash(hash((getvariable('world')::BIGINT << 48) + ({table}::BIGINT << 36) + id)) / 2 ** 64 < p"
    )
    names = [name for name in answers.columns if not name.endswith(("lower", "upper", "probability"))]
    kinds = re.findall(r"expected\((\w+)", query)
    keys = len(names) - len(kinds)
    samples = defaultdict(lambda: np.tile([np.nan if kind == "avg" else 0.0 for kind in kinds or ["row"]], (worlds, 1)))
    for world in range(worlds):
        cursor.execute(f"SET VARIABLE world = {world}")
        for row in cursor.execute(query).fetchall():
            samples[_key(row[:keys])][world] = [float(cell or 0) for cell in row[keys:]] or [1]
    found = {_key(row[:keys]): np.array(row[keys:], float) for row in answers}
    assert samples.keys() <= found.keys(), "a sampled world has a row that is missing from the answers"
    distances = []
    for key, values in found.items():
        seen, width = samples[key], len(values) // len(kinds or ["row"])
        lower, upper = values.reshape(-1, width)[:, -min(width, 2) :].T[[0, -1]]
        mean = np.nanmean(seen, axis=0)
        # A rare event may not show at all, so the error is at least that of one more world with the largest value.
        largest = np.maximum(np.nanmax(np.abs(seen), axis=0), 1 if not kinds else np.abs(upper) * worlds * (mean == 0))
        error = np.nanstd(seen, axis=0) / np.sqrt(worlds) + largest / worlds + 1e-12
        distances += list(np.maximum(lower - mean, mean - upper).clip(min=0) / error)
    return len(distances), max(distances, default=0)


def _key(cells):
    return tuple(round(float(cell), 6) if hasattr(cell, "real") else cell for cell in cells)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="+", help="names of queries, such as q1")
    parser.add_argument("--sample", nargs="*", default=["q11", "q15", "q22"], help="the queries that are sampled")
    parser.add_argument("--epsilon", type=float, default=0.01)
    parser.add_argument("--worlds", type=int, help="check the results in place of timing them")
    options = parser.parse_args()
    path, ratios = options.folder / "tables.db", []
    files = sorted(options.folder.glob("*.sql"), key=lambda file: (len(file.stem), file.stem))
    with lc.Database(path) as db:  # It stays open, so that the rows stay in DuckDB's memory.
        if not db.relations:
            db.add_folder(options.folder / "data")
        cursor = plain_cursor(db)
        for file in (file for file in files if not options.only or file.stem in options.only):
            query = file.read_text()
            sampled = {"epsilon": options.epsilon, "delta": 0.05} if file.stem in options.sample else {}
            if options.worlds:
                count, worst = worst_deviation(db, query, options.worlds, sampled)
                print(f"{file.stem:6} {count:7,} values, at most {worst:.1f} standard errors off", flush=True)
                continue
            plain = min(timed(cursor, query) for _ in range(REPEATS + 1))
            runs = [answer(path, query, sampled) for _ in range(1 if sampled else REPEATS)]
            rows, seconds = len(runs[0][0]), min(seconds for _, seconds in runs)
            ratios += [] if sampled else [seconds / plain]
            how = "sampled" if sampled else f"{seconds / plain:.1f} times"
            print(f"{file.stem:6} DuckDB {plain:6.3f} s, lineagec {seconds:6.3f} s, {rows:7,} rows, {how}", flush=True)
    if ratios:
        print(f"the {len(ratios)} exact queries take {geometric_mean(ratios):.2f} times as long, by geometric mean")


if __name__ == "__main__":
    main()
