"""One training step through each layer, forward and back, without a network."""

from importlib.util import find_spec
from itertools import combinations
from operator import eq

import lineagec as lc

from .families import band

ADDITION = """
carry(0, 0).
column(I, S) :- carry(I, C), digit(0, I, A), digit(1, I, B), S is A + B + C.
carry(J, C) :- column(I, S), J is I + 1, C is S // 10.
sum(I, D) :- column(I, S), D is S mod 10.
sum({places}, C) :- carry({places}, C).
"""
ALL_SUMS = "sum(S) :- digit(0, A), digit(1, B), digit(2, C), digit(3, D), S is 10 * (A + C) + B + D."
SUDOKU = "clash :- rivals(I, J), cell(I, V), cell(J, V)."


def sudoku():
    units = [(row, column, (row // 2, column // 2)) for row in range(4) for column in range(4)]
    pairs = [(i, j) for i, j in combinations(range(16), 2) if any(map(eq, units[i], units[j]))]
    return "".join(f"rivals({i}, {j}).\n" for i, j in pairs) + SUDOKU


def require_torch():
    if not find_spec("torch"):
        raise NotImplementedError("asv skips this where the extra is not installed")


class Layer:
    def setup(self):
        require_torch()
        import torch

        from lineagec.torch import CircuitLayer

        self.layer = CircuitLayer(lc.compile(band(200)))
        self.p = torch.rand(1000, self.layer.width, requires_grad=True)

    def time_forward_and_backward_on_1000_rows(self):
        self.layer(self.p).sum().backward()


class Step:
    params = ("circuit", "15-digit sum with labels", "all sums of 2-digit numbers", "valid Sudoku")
    param_names = ("task",)

    def setup(self, task):
        require_torch()
        import torch

        from lineagec.torch import CircuitLayer, ProgramLayer

        torch.manual_seed(0)
        torch.set_num_threads(1)
        self.labels = {}
        if task == "circuit":
            self.layer = CircuitLayer(lc.compile(band(200)), logits=True)
            shape = [1000, self.layer.width]
        else:
            rules, goal, relation, shape = {
                "15-digit sum with labels": (ADDITION.format(places=15), "sum(I, D)", "digit", [2, 15, 10]),
                "all sums of 2-digit numbers": (ALL_SUMS, "sum(S)", "digit", [4, 10]),
                "valid Sudoku": (sudoku(), "\\+ clash", "cell", [16, 4]),
            }[task]
            self.layer = ProgramLayer(rules, goal, {relation: shape}, one_of=relation, logits=True, threads=1)
            self.labels = {"labels": torch.randint(2, (32, 16))} if "labels" in task else {}
            shape = [32, *shape]
        self.logits = torch.randn(shape, requires_grad=True)
        self.time_step(task)

    def time_step(self, task):
        self.layer(self.logits, **self.labels).sum().backward()
