"""What must be evaluated again when a family of parameters changes: the gates above its leaves, and the labels.

Families that share no label, however indirectly, fall into separate parts, which can be learned apart.
"""

cimport cython
from libc.stdint cimport int32_t, int64_t
from libcpp.algorithm cimport sort

from ..base.budget cimport Budget, spend
from ..base.common cimport Bytes, fill, make_room, unite
from ..evaluate.evaluate cimport Evaluator
from ..evaluate.sweeps cimport Wiring

import numpy as np


cdef int find_users(const Wiring* wiring, const int32_t* family, Longs& offsets, Ints& users) except -1 nogil:
    """For each node that has a family or is a gate, the gates that use it on the way to a label, and ~label."""
    cdef int32_t first = wiring.first_gate, gate, edge, node, label, side
    cdef Bytes needed
    fill(needed, first + wiring.gates, 0)
    fill(offsets, first + wiring.gates + 2, 0)
    for label in range(wiring.outputs - 1):
        for side in range(2):
            node = (wiring.divisors[label] if side else wiring.roots[label]) >> 1
            needed[node] = True
            offsets[node + 2] += node >= first or family[node] >= 0
    for gate in range(wiring.gates - 1, -1, -1):
        if needed[first + gate]:
            for edge in range(wiring.offsets[gate], wiring.offsets[gate + 1]):
                node = wiring.inputs[edge] >> 1
                needed[node] = True
                offsets[node + 2] += node >= first or family[node] >= 0
    for node in range(first + wiring.gates):
        offsets[node + 2] += offsets[node + 1]
    fill(users, offsets.back(), 0)
    for label in range(wiring.outputs - 1):
        for side in range(2):
            node = (wiring.divisors[label] if side else wiring.roots[label]) >> 1
            if node >= first or family[node] >= 0:
                users[offsets[node + 1]] = ~label
                offsets[node + 1] += 1
    for gate in range(wiring.gates):
        if needed[first + gate]:
            for edge in range(wiring.offsets[gate], wiring.offsets[gate + 1]):
                node = wiring.inputs[edge] >> 1
                if node >= first or family[node] >= 0:
                    users[offsets[node + 1]] = gate
                    offsets[node + 1] += 1
    return 0


@cython.final
cdef class Influence:
    """Run f of `leaves` holds the nodes of family f, and run f of `gates` and of `labels` what they touch.

    Changing each of the `sizes[f]` parameters of each family once may take `limit` steps; if it would take more, the
    search is given up and `complete` is false. `part` numbers the parts of the families, and `label_part` those of the
    labels, with `parts` for one that no family touches.
    """

    def __init__(
        self, Evaluator evaluator, const int32_t[::1] leaf_offsets, const int32_t[::1] leaves,
        const int32_t[::1] sizes, int64_t limit, Budget budget,
    ):
        cdef const Wiring* wiring = &evaluator.wiring
        cdef int32_t families = sizes.shape[0], labels = wiring.outputs - 1, f, node, user, i
        self.part, self.label_part = np.arange(families, dtype=np.int32), np.full(labels, -1, np.int32)
        cdef int32_t[::1] part = self.part, toucher = self.label_part
        cdef Ints family, users, stack, gate_seen
        cdef Longs user_offsets
        cdef int64_t steps, work = 0, j
        with nogil:
            fill(family, wiring.first_gate, -1)
            for f in range(families):
                for i in range(leaf_offsets[f], leaf_offsets[f + 1]):
                    family[leaves[i]] = f
            find_users(wiring, family.data(), user_offsets, users)
            fill(gate_seen, wiring.gates, -1)
            make_room(self.gates, users.size())
            self.gate_offsets.push_back(0)
            self.label_offsets.push_back(0)
            for f in range(families):
                steps = 0
                for i in range(leaf_offsets[f], leaf_offsets[f + 1]):
                    stack.push_back(leaves[i])
                while stack.size():
                    node = stack.back()
                    stack.pop_back()
                    steps += 1
                    for j in range(user_offsets[node], user_offsets[node + 1]):
                        user = users[j]
                        if user < 0 and toucher[~user] != f:
                            if toucher[~user] >= 0:
                                unite(&part[0], f, toucher[~user])
                            toucher[~user] = f
                            self.labels.push_back(~user)
                            steps += 1
                        elif user >= 0 and gate_seen[user] != f:
                            gate_seen[user] = f
                            self.gates.push_back(user)
                            stack.push_back(wiring.first_gate + user)
                            steps += wiring.offsets[user + 1] - wiring.offsets[user]
                sort(self.gates.begin() + self.gate_offsets.back(), self.gates.end())
                self.gate_offsets.push_back(self.gates.size())
                self.label_offsets.push_back(self.labels.size())
                limit -= steps * sizes[f]
                if limit < 0:
                    break
                budget.afford(4 * (self.gates.capacity() + self.labels.capacity()))
                spend(budget, &work, steps)
            self.complete = limit >= 0
            for f in range(families):  # Each family points to an earlier one of its part, which has its number already.
                if part[f] == f:
                    part[f] = self.parts
                    self.parts += 1
                else:
                    part[f] = part[part[f]]
            for i in range(labels):
                toucher[i] = part[toucher[i]] if toucher[i] >= 0 else self.parts
