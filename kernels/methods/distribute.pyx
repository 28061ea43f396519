"""Merges nested disjunctions into the outermost one, in linear size: c & (t1 | t2) becomes (c & t1) | (c & t2).

Elimination pays 3 ** k to join two potentials that both hold part of the same k gates, and only 2 ** k when they share
k values. After this rewriting one gate for the context c, which many terms use, takes the place of the wide gate. The
width is about the same, but the terms are conjuncts of the root, which costs nothing to gather.

In a graph of conjunctions, a *term* is a gate whose one use is negated, by a gate that is no term. Each term picks its
largest negated gate. A gate that is picked by all its users, under one *host*, is dissolved into that host.
"""

from libc.stdint cimport int32_t, int64_t
from libcpp.algorithm cimport sort
from libcpp.vector cimport vector

from ..base.common cimport TRUE, Floats, Ints, Longs

cdef enum:
    MIXED = -1  # as a host


cdef struct Usage:
    int32_t uses, picks  # by anything, and by terms that picked it
    int32_t host  # of a term or a dissolved gate; otherwise 0
    int32_t picked  # by a term: a literal, or 0
    bint is_term


cdef inline const int32_t* inputs_of(Core core, int32_t node, int32_t* count) noexcept nogil:
    """The node after the last gate is the root."""
    if node == core.graph.end():
        count[0] = core.conjuncts.size()
        return core.conjuncts.data()
    count[0] = core.graph.arity(node)
    return core.graph.inputs_of(node)


cdef int assign_roles(Core core, vector[Usage]& roles) except -1 nogil:
    cdef int32_t root = core.graph.end(), node, j, count, literal, host, largest
    cdef const int32_t* inputs
    cdef Usage* role
    cdef Floats size
    roles.assign(root + 1, Usage(0, 0, 0, 0, False))
    size.assign(root + 1, 0)
    for literal in core.outputs:
        roles[literal >> 1].uses += 2
    for node in range(core.graph.first_gate, root + 1):
        inputs = inputs_of(core, node, &count)
        for j in range(count):
            roles[inputs[j] >> 1].uses += 1
            size[node] = min(size[node] + size[inputs[j] >> 1] + 1, 1e300)
    for node in range(root, core.graph.first_gate - 1, -1):
        inputs, role = inputs_of(core, node, &count), &roles[node]
        if role.is_term:
            largest = 0
            for j in range(count):
                if inputs[j] & 1 and size[inputs[j] >> 1] > size[largest]:
                    largest, role.picked = inputs[j] >> 1, inputs[j]
            roles[largest].picks += 1
            host = role.host if roles[largest].host == 0 or roles[largest].host == role.host else MIXED
            roles[largest].host = host
            continue
        if role.host == MIXED or role.picks < role.uses or role.uses >= count:
            role.host = 0
        for j in range(count):
            if inputs[j] & 1 and core.graph.is_gate(inputs[j]) and roles[inputs[j] >> 1].uses == 1:
                roles[inputs[j] >> 1].is_term = True
                roles[inputs[j] >> 1].host = role.host or node
    roles[0].host = 0
    return 0


cdef int distribute(Core core, Core result) except -1 nogil:
    cdef vector[Usage] roles
    cdef Longs members  # a host above a gate that it gathers, highest first
    cdef Ints images, contexts, latest, earlier, conjuncts, inputs
    cdef int32_t root = core.graph.end(), node, host, i, j, count, literal, context, term, picked
    cdef const int32_t* old
    cdef size_t member
    assign_roles(core, roles)
    for node in range(core.graph.first_gate, root + 1):
        if not roles[node].is_term:
            members.push_back(<int64_t>(roles[node].host or node) << 32 | (root - node))
    sort(members.begin(), members.end())
    images.resize(root)
    for node in range(core.graph.first_gate):
        images[node] = 2 * node
    latest.assign(root + 1, -1)  # a gate's contexts are a list: latest, then earlier
    result.starts, result.variable = core.starts, core.variable
    result.graph.clear(core.graph.first_gate)
    result.outputs.clear()
    for member in range(members.size()):
        host, node = members[member] >> 32, root - <int32_t>members[member]
        inputs.clear()
        i = latest[node]
        while i >= 0:
            inputs.push_back(contexts[i])
            i = earlier[i]
        context = TRUE if node == host else result.graph.disjoin(inputs.data(), inputs.size())
        old = inputs_of(core, node, &count)
        for i in range(count):
            term, picked = old[i] >> 1, 0
            inputs.assign(1, context)
            if not roles[term].is_term:
                inputs.push_back(images[term] ^ (old[i] & 1) ^ 1)
            elif roles[roles[term].picked >> 1].host:
                picked = roles[term].picked
            for j in range(core.graph.arity(term) if roles[term].is_term else 0):
                literal = core.graph.inputs_of(term)[j]
                if literal != picked:
                    inputs.push_back(images[literal >> 1] ^ (literal & 1))
            literal = result.graph.conjoin(inputs.data(), inputs.size())
            if picked:
                earlier.push_back(latest[picked >> 1])
                latest[picked >> 1] = contexts.size()
                contexts.push_back(literal)
            else:
                conjuncts.push_back(literal ^ 1)
        if host < root and members[member + 1] >> 32 != host:
            images[host] = result.graph.conjoin(conjuncts.data(), conjuncts.size())
            conjuncts.clear()
    result.conjuncts.swap(conjuncts)
    for literal in core.outputs:
        result.outputs.push_back(images[literal >> 1] ^ (literal & 1))
    return 0
