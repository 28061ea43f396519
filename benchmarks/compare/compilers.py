"""lineagec, d4, Ganak, tididi and CUDD side by side: compile plus one evaluation, on one thread, from memory.

    python -m benchmarks.compare.compilers results.json                    generated lineage, every tool
    python -m benchmarks.compare.compilers results.json --cases FOLDER     dumps NAME.csv, each with a NAME.p.csv
    python -m benchmarks.compare.compilers results.json --rerun lineagec --picture docs/images/compilers.png

Each run has a process of its own, capped in CPU time and memory. Results are kept in the JSON file, and only the
missing ones are measured. A peer is stopped once it is well behind another, as only the best one counts.
"""

import argparse
import json
import math
import multiprocessing
import os
import re
import resource
import signal
import sys
from collections.abc import Callable, Iterator
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path
from statistics import geometric_mean

import numpy as np
import psutil

import lineagec as lc

from .. import families
from .counters import PEERS, TOOLS

MEMORY_CAP = 4 << 30
OWN_CAP = 60
REPEATS, SECONDS_FOR_REPEATS = 7, 0.3
# d4 prints six digits, and a DNF reaches the counters negated, so their small values are differences.
RELATIVE_TOLERANCE, ABSOLUTE_TOLERANCE = 1e-5, {"d4": 1e-6, "ganak": 1e-12, "tididi": 1e-12}

Result = dict[str, object]
Results = dict[str, dict[str, dict[str, Result]]]  # by suite, case and tool


def _cpu_seconds() -> float:
    """While a CPU timer is set, Linux advances `time.process_time` only at each tick; this stays exact."""
    usage = resource.getrusage(resource.RUSAGE_SELF)
    return usage.ru_utime + usage.ru_stime


def _timed(tool: str, way: int, lineage: lc.Lineage, cap: float, pipe: Connection) -> None:
    """Runs in the child, which SIGPROF ends at the cap."""
    sys.stderr = os.fdopen(os.dup(2), "w")  # tracebacks are shown, the peers' logs are not
    for stream in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    prepare, times = TOOLS[tool][way], []
    prepare(families.h0_dense(3))()  # imports are not timed
    while len(times) < REPEATS and sum(times) < SECONDS_FOR_REPEATS:
        job = prepare(lineage)
        signal.setitimer(signal.ITIMER_PROF, cap)
        start = _cpu_seconds()
        values = job()
        times.append(_cpu_seconds() - start)
        signal.setitimer(signal.ITIMER_PROF, 0)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    pipe.send({"seconds": min(times), "memory": peak, "values": values() if callable(values) else values})


def measure(tool: str, way: int, lineage: lc.Lineage, cap: float) -> Result:
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([f"{__package__}.counters"])
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=_timed, args=(tool, way, lineage, cap, sender))
    child.start()
    sender.close()
    try:
        watched = psutil.Process(child.pid)
        while not receiver.poll(0.1):
            if watched.memory_info().rss > MEMORY_CAP:
                return {"stopped": "memory", "cap": cap}
        return receiver.recv()
    except (EOFError, psutil.NoSuchProcess):
        child.join()
        return {"stopped": "time" if child.exitcode == -signal.SIGPROF else f"exit {child.exitcode}", "cap": cap}
    finally:
        child.kill()
        child.join()


def best_peer(case: dict[str, Result]) -> float:
    return min(case.get(peer, {}).get("seconds", math.inf) for peer in PEERS)


def run(tool: str, lineage: lc.Lineage, case: dict[str, Result], cap: float) -> Result:
    limit = min(cap, 0.5 + 2 * best_peer(case)) if tool in PEERS else OWN_CAP
    results = []
    for way in range(len(TOOLS[tool])):
        results.append(measure(tool, way, lineage, limit))
        limit = min(limit, 0.1 + results[-1].get("seconds", math.inf))
    return min(results, key=lambda result: result.get("seconds", math.inf))


def _read(dump: Path) -> lc.Lineage:
    return lc.read(dump, probs=dump.with_suffix(".p.csv")).without_helpers()


def inputs(folders: list[Path], seeds: list[int]) -> Iterator[tuple[str, str, Callable[[], lc.Lineage]]]:
    for folder in folders:
        for probabilities in sorted(folder.glob("*.p.csv")):
            name = probabilities.name.removesuffix(".p.csv")
            yield folder.name, name, partial(_read, folder / f"{name}.csv")
    for seed in seeds:
        for suite, names, scales in (
            ("generated joins", families.JOINS, (0.5, 1, 1.5)),
            ("generated hard", families.HARD, (1,)),
            ("generated fault trees", families.FAULT_TREES, (0.5, 1, 1.5, 2)),
        ):
            for name in names:
                for scale in scales:
                    size = round(families.FAMILIES[name][1] * scale)
                    yield suite, f"{name} {size} #{seed}", partial(families.generate, name, scale, seed)


def disagreeing(case: dict[str, Result]) -> list[str]:
    """The tools whose values differ from those of the first that finished."""
    values = {tool: case[tool]["values"] for tool in TOOLS if "values" in case.get(tool, {})}
    first = next(iter(values), "")
    return [
        f"{tool} and {first}"
        for tool, own in values.items()
        if not np.allclose(
            own, values[first], RELATIVE_TOLERANCE, max(ABSOLUTE_TOLERANCE.get(name, 0) for name in (tool, first))
        )
    ]


def own_time(case: dict[str, Result]) -> float:
    return case["lineagec"].get("seconds", OWN_CAP) if "lineagec" in case else math.nan


def _cell(result: Result | None) -> str:
    if result is None:
        return "-"
    if "seconds" in result:
        return f"{result['seconds']:.4f}"
    return f">{result['cap']:.1f}" if result["stopped"] == "time" else result["stopped"]


def summarise(results: Results, cap: float) -> None:
    for suite, cases in results.items():
        print(f"\n{suite:28}", *(f"{tool:>13}" for tool in TOOLS), f"{'ratio':>9}")
        ratios = {name: min(best_peer(case), cap) / own_time(case) for name, case in cases.items()}
        for name, case in cases.items():
            faults = "".join(f"  {pair} DISAGREE" for pair in disagreeing(case))
            print(f"{name:28}", *(f"{_cell(case.get(tool)):>13}" for tool in TOOLS), f"{ratios[name]:9.1f}{faults}")
        finished = [case for case in cases.values() if best_peer(case) < math.inf]
        # Where no peer finishes, the ratio is only a lower bound, which says nothing about a loss.
        worst = min(ratios, key=lambda name: (best_peer(cases[name]) == math.inf, ratios[name]))
        peak = max(case.get("lineagec", {}).get("memory", 0) for case in cases.values())
        print(f"  best peer / lineagec: geometric mean {geometric_mean(ratios.values()):.1f}", end="")
        print(f", least {ratios[worst]:.2f} ({worst}); a peer that does not finish counts as {cap:g} s")
        print(f"  total over the {len(finished)} of {len(cases)} cases that a peer finishes: ", end="")
        print(f"lineagec {sum(map(own_time, finished)):.3f} s, best peers {sum(map(best_peer, finished)):.3f} s")
        print(f"  lineagec's largest process: {peak / 2**20:.0f} MB")


def draw(results: Results, cap: float, path: Path) -> None:
    """A row for each case, with a mark for each tool that finished."""
    from matplotlib.figure import Figure

    marks = {
        "lineagec": ("o", "#c2410c"),
        "d4": ("s", "#1d4ed8"),
        "cudd": ("^", "#047857"),
        "tididi": ("D", "#7e22ce"),
        "ganak": ("v", "#475569"),
    }
    heights = [len(cases) + 1 for cases in results.values()]
    figure = Figure((8, 1 + 0.17 * sum(heights) + 0.3 * len(heights)), layout="constrained")
    panels = figure.subplots(len(results), sharex=True, squeeze=False, height_ratios=heights)[:, 0]
    for axes, (suite, cases) in zip(panels, results.items(), strict=True):
        rows = np.arange(len(cases))
        best = np.array([best_peer(case) for case in cases.values()])
        axes.hlines(rows, [own_time(case) for case in cases.values()], np.minimum(best, cap), color="#cbd5e1", zorder=1)
        for tool, (marker, colour) in marks.items():
            seconds = [case.get(tool, {}).get("seconds", math.nan) for case in cases.values()]
            axes.scatter(seconds, rows, 18, colour, marker=marker, label=tool, zorder=3 if tool == "lineagec" else 2)
        axes.scatter(np.where(best > cap, cap, math.nan), rows, 22, "black", marker="x", label="no peer finishes")
        axes.set_yticks(rows, list(cases), fontsize=7)
        axes.set(xscale="log", ylim=(len(cases), -1))
        axes.set_title(suite, loc="left", fontsize=9, fontweight="bold")
        axes.grid(axis="x", color="#e2e8f0")
        axes.set_axisbelow(True)
    panels[-1].set_xlabel("CPU seconds to compile and evaluate (peers far behind the best one are stopped)")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=6, frameon=False)
    figure.savefig(path, dpi=100)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("results", type=Path, help="the JSON file that keeps the results")
    parser.add_argument("--cases", type=Path, nargs="+", default=[], help="folders of dumps")
    parser.add_argument("--seeds", type=int, nargs="+", help="of generated lineage (default: 0, or none with --cases)")
    parser.add_argument("--tools", nargs="*", choices=TOOLS, default=["lineagec", *PEERS], help="run where missing")
    parser.add_argument("--rerun", nargs="+", choices=TOOLS, help="run only these, replacing their results")
    parser.add_argument("--only", default="", help="a pattern for 'suite/case'")
    parser.add_argument("--cap", type=float, default=10, help="CPU seconds for a peer")
    parser.add_argument("--picture", type=Path)
    options = parser.parse_args()
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", RAYON_NUM_THREADS="1")

    kept: Results = json.loads(options.results.read_text()) if options.results.exists() else {}
    shown: Results = {}
    for suite, name, make in inputs(options.cases, options.seeds or ([] if options.cases else [0])):
        if not re.search(options.only, f"{suite}/{name}"):
            continue
        case = shown.setdefault(suite, {})[name] = kept.setdefault(suite, {}).setdefault(name, {})
        if tools := options.rerun or [tool for tool in options.tools if tool not in case]:
            lineage = make()
            for tool in tools:
                case.pop(tool, None)
                case[tool] = run(tool, lineage, case, options.cap)
                print(f"{suite}/{name}: {tool} {_cell(case[tool])}", file=sys.stderr)
            draft = options.results.with_suffix(".part")
            draft.write_text(json.dumps(kept, indent=1))
            draft.replace(options.results)
    summarise(shown, options.cap)
    if options.picture:
        draw(shown, options.cap, options.picture)
    every = [case for cases in shown.values() for case in cases.values()]
    return any(disagreeing(case) or case.get("lineagec", {}).get("stopped", "").startswith("exit") for case in every)


if __name__ == "__main__":
    sys.exit(main())
