"""Puts the circuits of a plan's tasks end to end, with the independent gates that combine them."""

from libc.stdint cimport int32_t

from ..base.common cimport Ints, fill, to_array
from ..base.graph cimport Graph
from ..methods.circuit_writer cimport CircuitWriter
from ..methods.handover cimport is_worth_moving, move_gates
from .jobs cimport Results, Segment
from .plan cimport JobPlan

from libcpp.vector cimport vector

cdef enum:
    UNFINISHED = -2  # stays negative when negated


def assemble(JobPlan plan, Results results, CircuitWriter writer):
    """(circuit, the literal of each root). A root that needs an unfinished task gets a negative one."""
    cdef Graph circuit = Graph(plan.graph.first_gate + plan.placeholder_shift), part
    cdef int32_t first = plan.graph.first_gate, entry, j, literal, base = 0
    cdef Ints images, inputs, roots
    cdef vector[void*] parts
    cdef Segment segment, copied = Segment(-1, 0, 0, 0)
    cdef size_t gates = 0, edges = 0
    for part in results.graphs:
        parts.push_back(<void*>part)
        gates += part.kinds.size()
        edges += part.inputs.size()
    writer.graph = circuit
    with nogil:
        circuit.reserve(gates, edges)
        fill(images, plan.graph.kinds.size() + plan.sum_count, UNFINISHED)
        for entry in plan.order:
            if entry < 0:
                inputs.clear()
                literal = 0
                for j in range(plan.graph.arity(~entry)):
                    inputs.push_back(image_of(plan.graph.inputs_of(~entry)[j], first, images, writer))
                    literal = min(literal, inputs.back())
                if literal >= 0:
                    images[~entry - first] = writer.all_of(inputs.data(), inputs.size())
                continue
            segment = results.segments[entry]
            if segment.graph < 0:
                continue
            if segment.graph != copied.graph or segment.start != copied.start or segment.stop != copied.stop:
                if plan.sum_count:
                    write_sums(<Graph>parts[segment.graph], segment, plan, images, writer)
                copied, base = segment, circuit.end()
                if not copy_segment(circuit, <Graph>parts[segment.graph], segment, images):
                    base = -1
            if base >= 0:
                write_sum(segment.literal, plan, images, writer)
                literal = moved(segment.literal, circuit.first_gate, segment.start, base, images.data())
                images[plan.tasks[entry] - first] = literal
        for literal in plan.roots:
            roots.push_back(image_of(literal, first, images, writer))
    return circuit, to_array(roots)


cdef inline int32_t image_of(int32_t literal, int32_t first_gate, Ints& images, CircuitWriter writer) except? -1 nogil:
    if literal >> 1 >= first_gate:
        return images[(literal >> 1) - first_gate] ^ (literal & 1)
    return literal if writer.group_of(literal) < 0 else writer.alone(literal)


cdef inline int write_sum(int32_t literal, JobPlan plan, Ints& images, CircuitWriter writer) except -1 nogil:
    """If the literal is the placeholder of a partial sum, make sure that the sum is in the circuit."""
    cdef int32_t middle = (literal >> 1) - plan.first_sum, image
    if 0 <= middle < plan.sum_count and images[plan.graph.kinds.size() + middle] < 0:
        image = writer.sum_named(middle)
        images[plan.graph.kinds.size() + middle] = image
    return 0


cdef int write_sums(Graph part, Segment segment, JobPlan plan, Ints& images, CircuitWriter writer) except -1 nogil:
    cdef int32_t i
    for i in range(part.offsets[segment.start - part.first_gate], part.offsets[segment.stop - part.first_gate]):
        write_sum(part.inputs[i], plan, images, writer)
    return 0


cdef inline int32_t moved(
    int32_t literal, int32_t first_placeholder, int32_t start, int32_t base, const int32_t* images
) noexcept nogil:
    if literal >> 1 >= start:
        return literal + 2 * (base - start)
    if literal >> 1 >= first_placeholder:
        return images[(literal >> 1) - first_placeholder] ^ (literal & 1)
    return literal


cdef int copy_segment(Graph circuit, Graph part, Segment segment, Ints& images) except -1 nogil:
    """Return False, and copy nothing, if it uses an unfinished module."""
    cdef int32_t base = circuit.end(), edges = circuit.inputs.size(), i, signs = 0
    if segment.start == part.first_gate and segment.stop == part.end() and is_worth_moving(part, circuit):
        move_gates(part, circuit)
    else:
        circuit.append_run(part, segment.start - part.first_gate, segment.stop - part.first_gate)
    cdef int32_t* inputs = circuit.inputs.data()
    for i in range(edges, <int32_t>circuit.inputs.size()):
        inputs[i] = moved(inputs[i], circuit.first_gate, segment.start, base, images.data())
        signs |= inputs[i]
    if signs < 0:
        circuit.drop_last(circuit.end() - base)
    return signs >= 0
