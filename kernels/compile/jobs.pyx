"""Runs the jobs of a plan. Each thread has a worker; a task's circuit does not depend on which one compiles it.

Tasks that overlap are compiled together if that costs less than half of what they would apart. The last of them,
compiled alone, tells what that is.
"""

cimport cython
from libc.math cimport fmin
from libc.stdint cimport int64_t, uint8_t

from ..base.common cimport TRUE, Ints
from ..base.graph cimport Graph
from ..methods.circuit_writer cimport CircuitWriter
from ..methods.subformula cimport Known
from .core_cache cimport CoreCache
from .factor cimport Factoriser
from .plan cimport JobPlan

import numpy as np

from ..methods.circuit_writer import OutOfWork

cdef enum:
    # Tasks first get this much work together, for each edge that they would have apart. More saves compiling one alone
    # to compare, and wastes more where they are better apart. The value is an estimate.
    JOINT_WORK_PER_EDGE = 8

cdef double MOST_WORK = 2.0 ** 60  # This stands for no limit, and leaves room to add to it.

cpdef enum:  # These are the outcomes of a job. NumPy compares plain integers far faster than members of an Enum.
    OUT_OF_TIME
    OUT_OF_WORK
    OUT_OF_MEMORY
    BETTER_APART
    FINISHED


@cython.final
cdef class Results:
    def __init__(self, JobPlan plan):
        self.graphs = []
        self.segments.assign(plan.tasks.size(), Segment(-1, 0, 0, 0))

    def add_graph(self, JobPlan plan):
        """A place for one call of `Worker.run` to write in."""
        self.graphs.append(Graph(plan.first_sum + plan.sum_count))
        return len(self.graphs) - 1


@cython.final
cdef class Worker:
    cdef JobPlan plan
    cdef Results results
    cdef CircuitWriter writer
    cdef Factoriser factoriser
    cdef Known known
    cdef Ints roots

    def __init__(self, JobPlan plan, Results results, CircuitWriter writer, methods):
        self.plan, self.results, self.writer, self.factoriser = plan, results, writer, Factoriser(writer, methods)
        writer.first_sum = plan.first_sum
        if not plan.stops.empty():
            self.known.gates = plan.stops.data()

    def tally(self):
        """(cores by method, greatest width) so far."""
        cdef CoreCache cores = self.factoriser.cores
        return list(zip(cores.portfolio.names, cores.counts)), cores.width

    def run(
        self,
        const int32_t[:, ::1] jobs,
        const double[::1] efforts,
        int32_t graph,
        int64_t limit,
        int64_t allowance,
    ):
        """Compile jobs, each a range of tasks, within `limit` units of work apiece. Return their outcomes."""
        outcomes = np.full(jobs.shape[0], OUT_OF_TIME, np.uint8)
        cdef uint8_t[::1] outcome = outcomes
        cdef Py_ssize_t job = 0
        cdef int32_t start = 0
        self.writer.graph, self.writer.allowance = self.results.graphs[graph], allowance
        while job < jobs.shape[0]:
            try:
                with nogil:
                    start = self.writer.graph.end()
                    self.writer.budget.poll()
                    while job < jobs.shape[0]:
                        start = self.writer.graph.end()
                        outcome[job] = self.run_job(jobs[job, 0], jobs[job, 1], efforts[job], graph, limit)
                        job += 1
            except TimeoutError:
                break
            except (OutOfWork, MemoryError) as error:
                outcome[job] = OUT_OF_MEMORY if isinstance(error, MemoryError) else OUT_OF_WORK
                self.writer.graph.truncate(start)
                self.factoriser.cores.portfolio.release()
                job += 1
        self.writer.graph.drop_table()
        self.results.size_in_bytes += self.writer.graph.size_in_bytes()
        return outcomes

    cdef int run_job(self, int32_t first, int32_t stop, double effort, int32_t graph, int64_t limit) except -1 nogil:
        cdef int32_t start = self.writer.graph.end(), last = self.plan.tasks[stop - 1], i
        cdef int64_t apart
        self.begin(start, limit)
        if stop - first == 1:
            i = self.factoriser.compile(self.plan.graph, self.known, last)
            self.results.segments[first] = Segment(graph, start, self.writer.graph.end(), i)
            return FINISHED
        # The limit is for each answer. If tasks were parted only because a deadline's first stage is short, they would
        # take quadratic time in the end.
        cdef double allowed = fmin(<double>limit * (stop - first), MOST_WORK)
        if not self.compile_together(first, stop, <int64_t>fmin(JOINT_WORK_PER_EDGE * effort, allowed)):
            self.begin(start, limit)
            apart = self.writer.work
            self.factoriser.compile(self.plan.graph, self.known, last)
            apart = (self.writer.work - apart) * (stop - first)
            self.begin(start, limit)
            if not self.compile_together(first, stop, <int64_t>fmin(apart // 2, allowed)):
                self.begin(start, limit)
                return BETTER_APART
        for i in range(first, stop):
            self.results.segments[i] = Segment(
                graph, start, self.writer.graph.end(), self.factoriser.cores.results[i - first]
            )
        return FINISHED

    cdef int begin(self, int32_t start, int64_t limit) except -1 nogil:
        self.writer.graph.truncate(start)
        self.writer.limit = self.writer.work + limit
        self.writer.next_poll = min(self.writer.next_poll, self.writer.limit)
        return self.writer.spend(4)

    cdef int compile_together(self, int32_t first, int32_t stop, int64_t limit) except -1 nogil:
        cdef int32_t i, task
        self.writer.limit = self.writer.work + <int64_t>MOST_WORK
        self.roots.assign(1, TRUE)
        for i in range(first, stop):
            task = self.plan.tasks[i]
            if task >= self.plan.first_numerator:
                self.roots[0] = self.plan.graph.inputs_of(task)[1]
                self.roots.push_back(self.plan.graph.inputs_of(task)[0])
            else:
                self.roots.push_back(2 * task)
        return self.factoriser.cores.solve_together(self.plan.graph, self.known, self.roots, limit)
