# Fresh memory for a copy of a large circuit costs as much as compiling it did, so its arrays change hands instead.

from libc.stdint cimport int32_t

from ..base.graph cimport Graph


cdef inline int move_gates(Graph source, Graph target) except -1 nogil:
    """Like `target.append_run` of all gates, but in the memory of the source, which is left empty."""
    cdef int32_t shift = target.inputs.size()
    cdef size_t i
    target.reserve(0, 0)  # This refuses a frozen graph.
    source.reserve(target.kinds.size(), shift)
    for i in range(source.offsets.size() if shift else 0):
        source.offsets[i] += shift
    source.kinds.insert(source.kinds.begin(), target.kinds.begin(), target.kinds.end())
    source.offsets.insert(source.offsets.begin(), target.offsets.begin(), target.offsets.end() - 1)
    source.inputs.insert(source.inputs.begin(), target.inputs.begin(), target.inputs.end())
    source.kinds.swap(target.kinds)
    source.offsets.swap(target.offsets)
    source.inputs.swap(target.inputs)
    return source.release()


cdef inline bint is_worth_moving(Graph source, Graph target) noexcept nogil:
    return source.kinds.size() > (1 << 16) + 2 * target.kinds.size()
