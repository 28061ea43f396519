"""lineagec and Graphillion side by side on whether all nodes, or six of them, are connected.

    python -m benchmarks.compare.connectivity [PROGRAM ...]

lineagec is timed from the text of a program to its probability, and Graphillion from a list of edges, in the better of
its two orders. A PROGRAM is a file with the facts `P::link(A, B)` and `terminal(A)`, and the query `ok`.
"""

import math
import multiprocessing
import re
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from statistics import geometric_mean

from graphillion import GraphSet

import lineagec as lc

from ..programs import connected


def with_lineagec(program: str) -> float:
    db = lc.Database()
    db.add_rules(program)
    return db.query("ok", threads=1).probability.item()


def with_graphillion(program: str, traversal: str) -> float:
    chances = {(int(a), int(b)): float(p) for p, a, b in re.findall(r"([\d.]+)::link\((\d+), ?(\d+)\)", program)}
    GraphSet.omp_set_num_threads(1)
    GraphSet.set_universe(list(chances), traversal=traversal)
    return GraphSet.reliability(chances, [int(node) for node in re.findall(r"terminal\((\d+)\)", program)])


def timed(job: Callable[[], float]) -> tuple[float, float]:
    """The least CPU time of up to three runs, and the value."""
    times: list[float] = []
    while len(times) < 3 and sum(times) < 0.5:
        start = time.process_time()
        value = job()
        times.append(time.process_time() - start)
    return min(times), value


def best_of_graphillion(program: str) -> tuple[float, float]:
    """The worse order may never finish, so both run in processes that are stopped, with ever more time."""
    found, seconds = [], 4
    while not found:
        for order in ("bfs", "greedy"):
            with multiprocessing.get_context("spawn").Pool(1) as pool, suppress(multiprocessing.TimeoutError):
                found.append(pool.apply_async(timed, [partial(with_graphillion, program, order)]).get(seconds))
        seconds *= 4
    return min(found)


def main() -> None:
    programs = {Path(path).stem: Path(path).read_text() for path in sys.argv[1:]} or {
        f"{marked or 'all'} of {shape} {size}": connected(shape, size, marked)
        for shape, size, marked in [
            *[("grid", side, None) for side in (9, 10, 11)],
            *[("grid", side, 6) for side in (7, 8, 9)],
            *[("network", nodes, marked) for nodes in (40, 60) for marked in (None, 6)],
        ]
    }
    ratios = []
    for name, program in programs.items():
        ours, value = timed(partial(with_lineagec, program))
        theirs, expected = best_of_graphillion(program)
        assert math.isclose(value, expected, rel_tol=1e-8), (name, value, expected)
        ratios.append(theirs / ours)
        print(f"{name:20} lineagec {ours:7.3f} s   Graphillion {theirs:7.3f} s   {theirs / ours:6.1f}", flush=True)
    print(f"geometric mean over all {len(ratios)} cases: {geometric_mean(ratios):.1f}")


if __name__ == "__main__":
    main()
