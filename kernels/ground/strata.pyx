"""The dependencies among ground rules: which can fire at all, and their strongly connected components.

Components are found by Pearce's variant (2016) of Tarjan's algorithm. Each comes after all that it reaches, and its
vertices stand in the order in which the search left them, so that only back edges point to a later vertex.
"""

from libc.stdint cimport int64_t, uint8_t
from libcpp.vector cimport vector

from ..base.budget cimport spend
from ..base.common cimport Bytes, fill, to_array


cdef struct Visit:
    int32_t vertex
    int32_t edge
    int32_t number
    int32_t waiting  # how many vertices awaited a component when this one was entered


cdef int32_t split_strongly(
    int32_t count, const int32_t* offsets, const int32_t* targets, const int32_t* roots, Py_ssize_t root_count,
    Ints& order, Ints& component, Budget budget
) except -1 nogil:
    """List what `roots` reach by component, number each vertex's component (-1 if not reached), and count them."""
    cdef Ints low, waiting
    cdef vector[Visit] path
    cdef Visit* visit
    cdef int32_t entered = 0, found = 0, vertex, target
    cdef int64_t since_poll = 0
    cdef Py_ssize_t root, i
    fill(low, count, 0)
    fill(component, count, -1)
    order.clear()
    for root in range(root_count):
        target = roots[root]
        while not low[target] or not path.empty():
            spend(budget, &since_poll, 4)
            if not low[target]:
                entered += 1
                low[target] = entered
                path.push_back(Visit(target, offsets[target], entered, waiting.size()))
            visit = &path.back()
            vertex = visit.vertex
            if component[target] < 0:
                low[vertex] = min(low[vertex], low[target])
            if visit.edge < offsets[vertex + 1]:
                target = targets[visit.edge]
                visit.edge += 1
                continue
            waiting.push_back(vertex)
            if low[vertex] == visit.number:
                for i in range(visit.waiting, <Py_ssize_t>waiting.size()):
                    component[waiting[i]] = found
                    order.push_back(waiting[i])
                waiting.resize(visit.waiting)
                found += 1
            path.pop_back()
            target = vertex
    return found


def strong_components(
    const int32_t[::1] offsets not None, const int32_t[::1] targets not None, const int32_t[::1] roots not None,
    Budget budget not None,
):
    """(order, component) for a well-formed graph whose vertex v points to targets[offsets[v]:offsets[v + 1]]."""
    cdef Ints order, component
    cdef const int32_t* first_target = &targets[0] if targets.shape[0] else NULL
    cdef const int32_t* first_root = &roots[0] if roots.shape[0] else NULL
    with nogil:
        split_strongly(
            offsets.shape[0] - 1, &offsets[0], first_target, first_root, roots.shape[0], order, component, budget
        )
    return to_array(order), to_array(component)


def fireable(
    const int32_t[::1] heads not None, const uint8_t[::1] enabled not None, const int32_t[::1] offsets not None,
    const int32_t[::1] users not None, Budget budget not None,
):
    """Which enabled rules have only derivable atoms, if atom a is needed by users[offsets[a]:offsets[a + 1]]."""
    cdef Ints missing, ready
    cdef Bytes derived, fired
    cdef int32_t rule, atom
    cdef int64_t since_poll = 0
    cdef Py_ssize_t i
    with nogil:
        fill(missing, heads.shape[0], 0)
        fill(fired, heads.shape[0], False)
        fill(derived, offsets.shape[0], False)
        for i in range(users.shape[0]):
            missing[users[i]] += 1
        for rule in range(heads.shape[0]):
            if not missing[rule]:
                ready.push_back(rule)
        while not ready.empty():
            spend(budget, &since_poll, 4)
            rule = ready.back()
            ready.pop_back()
            fired[rule], atom = enabled[rule], heads[rule]
            if fired[rule] and not derived[atom]:
                derived[atom] = True
                for i in range(offsets[atom], offsets[atom + 1]):
                    missing[users[i]] -= 1
                    if not missing[users[i]]:
                        ready.push_back(users[i])
    return to_array(fired)
