"""Hands a plan's jobs to threads, so that a job that cannot finish costs the others as little as possible."""

from __future__ import annotations

from collections import defaultdict
from itertools import pairwise
from math import inf
from queue import Empty, SimpleQueue

import numpy as np

from lineagec.compiler.limits import parallel_map
from lineagec.compiler.model.literals import FIRST_LEAF, Bools, Column, Floats, Ints, as_ints, tuple_literals
from lineagec.compiler.model.tuples import Tuples
from lineagec.kernels.base.budget import Budget
from lineagec.kernels.compile.jobs import BETTER_APART, OUT_OF_MEMORY, OUT_OF_TIME, OUT_OF_WORK, Results, Worker
from lineagec.kernels.compile.plan import JobPlan
from lineagec.kernels.methods.circuit_writer import CircuitWriter

METHODS = ("contraction", "elimination", "search", "obdd", "frontier", "coverage", "disjointness", "unions")
_UNLIMITED = 1 << 60
# Under a deadline all jobs get this much work in turn: about 0.07, 1 and 18 s. More turns would restart more work.
_LIMITS_UNDER_A_DEADLINE = (1 << 20, 1 << 24, 1 << 28)
_COPIES = 3  # The finished circuits need room again when they are assembled, and again when they are evaluated.
# Jobs go to threads in batches. More batches balance the threads better, and each costs a call from Python. Both the
# most batches and the fewest edges in one are estimates.
_MOST_BATCHES, _LEAST_BATCH = 256, 48

Groups = tuple[Ints, Ints, Ints]


class Schedule:
    def __init__(self, plan: JobPlan, groups: Groups, threads: int, budget: Budget) -> None:
        self.plan, self.threads, self.budget = plan, threads, budget
        self.results = Results(plan)
        self._groups = groups
        self._workers: list[Worker] = []
        self._idle: SimpleQueue[Worker] = SimpleQueue()
        offsets, self._efforts = plan.jobs()
        self._jobs = np.column_stack([offsets[:-1], offsets[1:]])
        self._outcomes = np.full(len(self._jobs), OUT_OF_WORK, np.uint8)

    def new_writer(self) -> CircuitWriter:
        return CircuitWriter(*self._groups, self.budget)

    def run(self, work: int | None) -> dict[str, int]:
        """Under a deadline, every job gets a little work before any gets much. Return the notes for the circuit."""
        last = work or _UNLIMITED
        stages = _LIMITS_UNDER_A_DEADLINE if self.budget.deadline < inf else ()
        for limit in stages:
            if limit < last and (len(self._jobs) > 1 or np.diff(self._jobs).sum() > 1):
                self._retry(OUT_OF_WORK, limit, self.threads)
        self._retry(OUT_OF_WORK, last, self.threads)
        if len(self._workers) > 1:  # each had only a share of the memory
            self._retry(OUT_OF_MEMORY, last, 1)
        notes = self._notes()
        self._workers, self._idle = [], SimpleQueue()  # assembly can use their memory
        return notes

    def shortage(self) -> str:
        """What ran out."""
        outcomes = self._outcomes.tobytes()
        return "time" if OUT_OF_TIME in outcomes else "memory" if OUT_OF_MEMORY in outcomes else "work"

    def _notes(self) -> dict[str, int]:
        """How many cores each method compiled, and the greatest width among them."""
        notes: defaultdict[str, int] = defaultdict(int)
        for counts, width in (worker.tally() for worker in self._workers):
            for method, count in counts:
                notes[method] += count
            notes["width"] = max(notes["width"], width)
        return {name: count for name, count in notes.items() if count}

    def _retry(self, outcome: int, limit: int, threads: int) -> None:
        chosen = (self._outcomes == outcome).nonzero()[0]
        while len(chosen):
            self._outcomes[chosen] = self._run_jobs(self._jobs[chosen], self._efforts[chosen], limit, threads)
            chosen = self._split_jobs()

    def _split_jobs(self) -> Column:
        """Make a job of each task that is better compiled apart, and return the new jobs."""
        split = self._outcomes == BETTER_APART
        if not split.any():
            return np.empty(0, np.intp)
        sizes = np.diff(self._jobs[split]).ravel()
        tasks = np.repeat(self._jobs[split, 1] - np.cumsum(sizes), sizes) + np.arange(sizes.sum())
        self._jobs = as_ints(np.concatenate([self._jobs[~split], np.column_stack([tasks, tasks + 1])]))
        self._efforts = np.concatenate([self._efforts[~split], np.repeat(self._efforts[split] / sizes, sizes)])
        self._outcomes = np.concatenate([self._outcomes[~split], np.zeros(len(tasks), np.uint8)])
        return np.arange(len(self._jobs) - len(tasks), len(self._jobs))

    def _run_jobs(self, jobs: Ints, efforts: Floats, limit: int, threads: int) -> Column:
        batches = [(slice(*bounds), self.results.add_graph(self.plan)) for bounds in pairwise(_cuts(efforts))]
        threads = min(threads, len(batches))

        def run(batch: tuple[slice, int]) -> Column:
            try:
                worker = self._idle.get_nowait()
            except Empty:
                self._workers.append(worker := Worker(self.plan, self.results, self.new_writer(), METHODS))
            span, graph = batch
            allowance = (self.budget.memory - _COPIES * self.results.size_in_bytes) // threads
            outcomes = worker.run(jobs[span], efforts[span], graph, limit, allowance)
            self._idle.put(worker)
            return outcomes

        return np.concatenate(parallel_map(run, batches, threads, self.budget, "compiling"))


def _cuts(efforts: Floats) -> list[int]:
    """Where to cut jobs into batches of about equal effort."""
    if len(efforts) == 1:
        return [0, 1]
    reached = np.cumsum(efforts)
    batch = reached // max(reached[-1] / _MOST_BATCHES, _LEAST_BATCH)
    return [0, *(np.flatnonzero(np.diff(batch)) + 1).tolist(), len(efforts)]


def leaves_by_group(tuples: Tuples, complete: Bools | None) -> Groups:
    """(group by tuple, offsets, leaves). A group's run of leaves ends with its leaf for none, unless it is complete."""
    if not tuples.group_count:
        return as_ints([]), as_ints([]), as_ints([])
    offsets, members = tuples.members
    # The methods tell a group from an independent tuple by its having two outcomes or more.
    open_ended = (np.diff(offsets) < 2) | (True if complete is None else ~complete)
    none = 2 * (FIRST_LEAF + len(tuples) + np.flatnonzero(open_ended))
    leaves = np.insert(tuple_literals(members), offsets[1:][open_ended], none)
    return tuples.group, as_ints(offsets + np.append([0], open_ended.cumsum())), leaves
