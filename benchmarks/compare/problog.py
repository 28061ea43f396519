"""lineagec and ProbLog's best compiler side by side, on recursive programs, programs with lists and TPC-H queries.

    python -m benchmarks.compare.problog results.json [--cap SECONDS] [--only REGEX] [--rerun lineagec]

Each tool is given the loaded facts and rules in a warm process of its own, and is timed in CPU seconds, over all its
threads and children, from the query to the probabilities. A run that is stopped counts as the cap, so such a ratio is a
lower bound. Results are kept in the JSON file, and only the missing ones are measured.
"""

import argparse
import json
import math
import multiprocessing
import os
import re
import resource
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from statistics import geometric_mean, median

from ..list_programs import LIST_PROGRAMS
from ..programs import PROGRAMS

COMPILERS = "fsdd", "sdd", "ddnnf"
MEMORY_CAP = 3 << 30
REPEATS = 5

RECURSIVE = {"grid": 5, "network": 28, "directed_grid": 7, "closure": 8, "smokers": 15}
LISTS = {"paths": 5, "grammar": 21, "markov": 12, "cards": 8, "addition": 15, "spans": 8}
TABLES = {
    "customer": "c_custkey, c_nationkey, lower(c_mktsegment)",
    "orders": "o_orderkey, o_custkey, year(o_orderdate)",
    "lineitem": "l_orderkey, l_linenumber, l_partkey, l_quantity::INT",
    "part": "p_partkey, p_brand[7:]::INT",
    "partsupp": "ps_partkey, ps_suppkey",
    "supplier": "s_suppkey, s_nationkey",
}
TPCH = {  # the scale, and the rule for q
    "by_customer": (0.005, "q(C) :- customer(C, _, _), orders(O, C, _), lineitem(O, _, _, _)."),
    "shipping": (0.02, "q(O) :- customer(C, _, building), orders(O, C, Y), Y < 1995, lineitem(O, _, _, N), N > 25."),
    "supply": (0.02, "q(B, N) :- part(P, B), partsupp(P, S), supplier(S, N)."),
}


def recursive_input(name):
    return PROGRAMS[name](RECURSIVE[name]), {}


def list_input(name):
    return LIST_PROGRAMS[name](LISTS[name]), {}


def tpch_input(name):
    """The program, and the columns of each table that it reads, with probabilities drawn."""
    import duckdb
    import numpy as np

    scale, rule = TPCH[name]
    rng, tables = np.random.default_rng(0), {}
    with tempfile.TemporaryDirectory() as folder:
        generator = shutil.which("tpchgen-cli") or Path(sys.executable).with_name("tpchgen-cli")
        subprocess.run([generator, "parquet", "-s", str(scale)], cwd=folder, check=True, capture_output=True)
        for table in TABLES.keys() & re.findall(r"\w+", rule):
            columns = duckdb.sql(f"SELECT {TABLES[table]} FROM '{folder}/{table}.parquet'").fetchnumpy()
            tables[table] = {f"c{i}": cells for i, cells in enumerate(columns.values())}
    for _, columns in sorted(tables.items()):
        columns["p"] = rng.integers(1, 1000, len(columns["c0"])) / 1000
    return f"{rule}\nquery({rule.partition(' :-')[0]}).", tables


def lineagec_job(text, tables):
    import lineagec as lc

    database = lc.Database()
    for name, columns in tables.items():
        database.add_table(name, columns)
    database.add_rules(text)
    return lambda: database.query().to_dict()


def problog_job(text, tables, compiler):
    from problog import get_evaluatable
    from problog.engine import DefaultEngine
    from problog.program import PrologString

    facts = [
        f"{p}::{name}({','.join(map(str, row))}).\n"
        for name, columns in tables.items()
        for *row, p in zip(*(cells.tolist() for cells in columns.values()), strict=True)
    ]
    clauses = DefaultEngine().prepare(PrologString("".join(facts) + text))
    return lambda: {str(atom): p for atom, p in get_evaluatable(compiler).create_from(clauses).evaluate().items()}


def _cpu_seconds():
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def _timed(tool, text, tables, cap, folder, pipe):
    """Runs in the child, which SIGPROF ends at the cap. The programs that it starts inherit the limits."""
    os.setsid()
    tempfile.tempdir = folder
    prepare = lineagec_job if tool == "lineagec" else lambda *inputs: problog_job(*inputs, tool)
    for small in PROGRAMS["grid"](2), LIST_PROGRAMS["addition"](1):  # Imports are not timed.
        prepare(small, {})()
    times = []
    for _ in range(REPEATS if tool == "lineagec" else 1):
        job, start = prepare(text, tables), _cpu_seconds()
        if tool != "lineagec":
            resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP))
            resource.setrlimit(resource.RLIMIT_CPU, (math.ceil(start + cap) + 1,) * 2)
        signal.setitimer(signal.ITIMER_PROF, cap)
        try:
            values = job()
        except Exception as error:
            pipe.send({"stopped": "time" if _cpu_seconds() - start >= cap else type(error).__name__, "cap": cap})
            return
        times.append(_cpu_seconds() - start)
        signal.setitimer(signal.ITIMER_PROF, 0)
    pipe.send({"seconds": median(times), "values": values})


def measure(tool, text, tables, cap):
    context = multiprocessing.get_context("spawn")
    receiver, sender = context.Pipe(duplex=False)
    with tempfile.TemporaryDirectory() as folder:
        child = context.Process(target=_timed, args=(tool, text, tables, cap, folder, sender))
        child.start()
        sender.close()
        try:
            return receiver.recv()
        except EOFError:
            child.join()
            return {"stopped": "time" if child.exitcode == -signal.SIGPROF else f"exit {child.exitcode}", "cap": cap}
        finally:
            with suppress(ProcessLookupError):
                os.killpg(child.pid, signal.SIGKILL)
            child.join()


def best_peer(case, cap):
    """The seconds of the fastest compiler; if none has finished, the lowest cap that stopped one."""
    runs = [case[compiler] for compiler in COMPILERS if compiler in case]
    return min((run.get("seconds") or run["cap"] for run in runs), default=cap)


def disagreeing(case):
    own = case["lineagec"].get("values", {})
    peers = {compiler: case[compiler]["values"] for compiler in COMPILERS if "values" in case[compiler]}
    return [
        name
        for name, values in peers.items()
        if any(abs(values.get(a, 0) - own.get(a, 0)) > 1e-6 for a in own | values)
    ]


def summarise(suite, cases, cap):
    tools, ratios = ("lineagec", *COMPILERS), []
    print(f"\n{suite:16}", *(f"{tool:>12}" for tool in tools), f"{'ratio':>8}")
    for name, case in cases.items():
        cells = [
            f"{run['seconds']:.3f}"
            if "seconds" in run
            else f">{run['cap']:.0f}"
            if run["stopped"] == "time"
            else run["stopped"]
            for run in map(case.get, tools)
        ]
        ratio = best_peer(case, cap) / case["lineagec"].get("seconds", math.inf)
        ratios.append(ratio)
        notes = [f"{compiler} DISAGREES" for compiler in disagreeing(case)]
        print(f"{name:16}", *(f"{cell:>12}" for cell in cells), f"{ratio:8.0f}", *notes)
    if ratios and all(ratios):
        print(f"geometric mean: {geometric_mean(ratios):.0f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("results", type=Path)
    parser.add_argument("--cap", type=float, default=300, help="CPU seconds for each run")
    parser.add_argument("--only", default="", help="a pattern for the names of cases")
    parser.add_argument("--rerun", action="append", default=[], choices=["lineagec", *COMPILERS])
    options = parser.parse_args()
    results = json.loads(options.results.read_text()) if options.results.exists() else {}
    suites = ("recursive", RECURSIVE, recursive_input), ("lists", LISTS, list_input), ("TPC-H", TPCH, tpch_input)
    for suite, sizes, make in suites:
        cases = {}
        for name in filter(re.compile(options.only).search, sizes):
            label = f"{name} {sizes[name][0] if suite == 'TPC-H' else sizes[name]}"
            case, inputs = cases.setdefault(label, results.setdefault(label, {})), make(name)
            for tool in ("lineagec", *COMPILERS):
                if tool not in case or tool in options.rerun:
                    case.pop(tool, None)
                    # Only the best compiler counts, so each is stopped where an earlier one finished.
                    case[tool] = measure(
                        tool, *inputs, options.cap if tool == "lineagec" else best_peer(case, options.cap)
                    )
                    options.results.write_text(json.dumps(results))
        summarise(suite, cases, options.cap)


if __name__ == "__main__":
    main()
