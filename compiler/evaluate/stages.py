"""The plan by which threads share the forward pass of one large circuit."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from lineagec.compiler.limits import current, parallel_map
from lineagec.compiler.model.literals import Ints, as_ints
from lineagec.kernels.base.budget import Budget
from lineagec.kernels.evaluate.evaluate import Evaluator
from lineagec.kernels.evaluate.stages import find_runs

# The four values are estimates.
STEPS_WORTH_A_THREAD = 1_000_000  # These take milliseconds, which is well above the cost of starting a thread.
_EDGES_A_BLOCK = 1 << 17  # A block goes to one thread. Smaller blocks balance better, and depend on each other more.
_LAST_STAGE = 8  # Threads wait for each other after each stage, so all deeper gates run on one thread.
_GATES_A_RUN = 64  # If runs are shorter than this on average, they cost more than threads gain.

Driver = Callable[[Callable[[Ints], bool]], bool]


def driver_of(evaluator: Evaluator, threads: int | None, budget: Budget) -> Driver | None:
    """What a `Tape` calls to have its runs of gates evaluated, or None if it should go through them itself."""
    offsets = evaluator.offsets
    if offsets is None or offsets[-1] < 2 * STEPS_WORTH_A_THREAD or (count := threads or current().threads) == 1:
        return None
    if evaluator.stages is None:  # Making the plan costs as much as a pass, so the first pass runs on one thread.
        evaluator.stages = False
        return None
    if not evaluator.stages:
        evaluator.stages = Stages(find_runs(evaluator, _EDGES_A_BLOCK, _LAST_STAGE), offsets)
    if (plan := evaluator.stages.plan(count)) is None:
        return None
    return lambda work: sum(any(parallel_map(work, tasks, count, budget, "evaluating")) for tasks in plan) > 0


class Stages:
    def __init__(self, runs: Ints, offsets: Ints) -> None:
        self._runs, self._offsets = runs, offsets
        self._plans: dict[int, list[list[Ints]]] = {}

    def plan(self, threads: int) -> list[list[Ints]] | None:
        """The tasks of each stage, or None if the runs are too short."""
        if _GATES_A_RUN * len(self._runs) > len(self._offsets):
            return None
        if threads not in self._plans:
            self._plans[threads] = [self._tasks(stage, threads) for stage in np.unique(self._runs[:, 0])]
        return self._plans[threads]

    def _tasks(self, stage: int, threads: int) -> list[Ints]:
        """Rows (first gate, end) for each thread. The runs of one block stay together."""
        runs = self._runs[self._runs[:, 0] == stage]
        done = np.cumsum(self._offsets[runs[:, 3]] - self._offsets[runs[:, 2]])
        count = 1 if stage == _LAST_STAGE else min(threads, 1 + 4 * int(done[-1]) // STEPS_WORTH_A_THREAD)
        blocks = runs[np.searchsorted(done, np.arange(1, count) * int(done[-1]) // count), 1]
        return [as_ints(part) for part in np.split(runs[:, 2:], np.searchsorted(runs[:, 1], blocks)) if len(part)]
