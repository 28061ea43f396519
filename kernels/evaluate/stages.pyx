"""Divides one forward pass among threads.

The gates are cut into blocks of equal work. A gate's stage is that of its latest input, plus one if that input lies in
another block. So within a stage the blocks do not depend on each other. Whether a circuit lists its gates depth first
or level by level, nearly all of them fall into a few stages; what is left goes into a last stage, for one thread.
"""

from libc.stdint cimport int32_t, uint8_t

from ..base.common cimport Bytes, Ints, fill, to_array
from .evaluate cimport Evaluator
from .sweeps cimport Wiring


def find_runs(Evaluator evaluator, int32_t edges_a_block, uint8_t last_stage):
    """Rows (stage, block, first gate, end) for the runs of gates that have one stage and block, in order."""
    cdef const Wiring* wiring = &evaluator.wiring
    cdef Bytes stages
    cdef Ints runs
    cdef int32_t gate, edge, source, block = 0, block_start = 0, stage
    with nogil:
        fill(stages, wiring.gates, 0)
        for gate in range(wiring.gates):
            if wiring.offsets[gate] - wiring.offsets[block_start] >= edges_a_block:
                block, block_start = block + 1, gate
            stage = 0
            for edge in range(wiring.offsets[gate], wiring.offsets[gate + 1]):
                source = (wiring.inputs[edge] >> 1) - wiring.first_gate
                if source >= 0:
                    stage = max(stage, stages[source] + (source < block_start))
            stage = min(stage, <int32_t>last_stage)
            stages[gate] = stage
            if gate == block_start or stage != stages[gate - 1]:
                runs.push_back(stage)
                runs.push_back(block)
                runs.push_back(gate)
                runs.push_back(gate)
            runs[runs.size() - 1] = gate + 1
    return to_array(runs).reshape(-1, 4)
