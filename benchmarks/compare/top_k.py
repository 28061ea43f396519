"""The ten best answers against all answers, on a generated movie database: python -m benchmarks.compare.top_k"""

import argparse
import time

import lineagec as lc

from ..movies import GOALS, TOO_HARD, movie_database

QUESTIONS = {"all": {}, "top 10": {"top": 10}, "rank only": {"top": 10, "rank_only": True}}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--cast", type=int, default=14, help="actors in the average movie")
    parser.add_argument("--only", choices=GOALS | TOO_HARD, action="append", help="a class of query; repeatable")
    parser.add_argument("--cap", type=float, default=20, help="seconds for each query")
    options = parser.parse_args()
    db = movie_database(options.rows, options.cast)
    db.query(GOALS["hierarchical"], top=1)  # It pays for the imports.
    print(f"{sum(table.row_count for table in db.relations.values()):,} rows")
    print(f"{'class':13} {'asked':10} {'seconds':>8} {'CPU':>7} {'speed-up':>9}")
    for name in options.only or GOALS | TOO_HARD:
        everything = None
        for asked, question in QUESTIONS.items():
            db = movie_database(options.rows, options.cast)  # The last one would answer from its cache.
            start, cpu = time.perf_counter(), time.process_time()
            try:
                reading = db.query((GOALS | TOO_HARD)[name], timeout=options.cap, **question).reading
            except lc.BudgetError:
                reading = "unfinished"
            seconds, cpu = time.perf_counter() - start, time.process_time() - cpu
            everything = everything or seconds
            print(f"{name:13} {asked:10} {seconds:8.2f} {cpu:7.2f} {everything / seconds:9.1f}  {reading or ''}")


if __name__ == "__main__":
    main()
