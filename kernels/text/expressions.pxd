# Expressions are formulas as they were written: nodes in any order, with literals as operands. Node i has the literal
# 2 * (FIRST_NODE + i), and all lower literals are the graph's own. A kind from 0 up means "at least that many".

cdef enum:
    FIRST_NODE = 1 << 29
    ALL = -1
    PARITY = -2
