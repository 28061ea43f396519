"""A circuit as a layer of a PyTorch network. Importing this module imports PyTorch."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NoReturn

import numpy as np

from lineagec.compiler.errors import Error
from lineagec.compiler.evaluate.evaluation import Evaluation
from lineagec.compiler.evaluate.weights import Weights, changed, checked
from lineagec.compiler.model.circuit import Circuit
from lineagec.compiler.model.literals import Floats
from lineagec.compiler.model.precision import precision_of

try:
    import torch
except ImportError:
    raise Error("the layer needs PyTorch; install it with: pip install 'lineagec[torch]'") from None


class CircuitLayer(torch.nn.Module):
    """Maps probabilities [..., inputs] to those of the answers [..., answers], or with `log` to their logarithms.

    `inputs` names the tuples that the last axis stands for, by default all; the others keep their probabilities. The
    work is done on the CPU in double precision, and the result has the input's type and device.
    """

    def __init__(
        self, circuit: Circuit, inputs: Iterable[object] | None = None, *, log: bool = False, threads: int | None = None
    ) -> None:
        super().__init__()
        self.circuit, self.log, self.threads = circuit, log, threads
        self.positions = circuit.variables.positions(circuit.variables if inputs is None else inputs, "tuple")
        self.width = len(self.positions)
        if len(np.unique(self.positions)) < self.width:
            raise Error("a tuple is named twice among the inputs")
        offsets, members = circuit.tuples.members
        given = np.bincount(circuit.tuples.group[members], np.isin(members, self.positions))
        self.whole_groups = (given == np.diff(offsets)) & (given > 1)

    def forward(self, p: torch.Tensor) -> torch.Tensor:
        if p.shape[-1:] != (self.width,) or not p.is_floating_point():
            raise Error(f"the layer takes floating-point tensors [..., {self.width}], not {p.dtype} {list(p.shape)}")
        result: torch.Tensor = _Evaluate.apply(p, self)  # type: ignore[no-untyped-call]
        return result

    def extra_repr(self) -> str:
        return f"inputs={self.width}, answers={len(self.circuit.answers)}, log={self.log}"


class _Evaluate(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, p: torch.Tensor, layer: CircuitLayer) -> torch.Tensor:
        circuit, rows = layer.circuit, p.detach().reshape(-1, layer.width).to("cpu", torch.float64).numpy()
        weights, _ = checked(circuit.tuples, *changed(circuit.tuples, layer.positions, rows, None, precision_of(p)))
        ctx.layer, ctx.weights, ctx.result = layer, weights, Evaluation(circuit, weights, True, None, layer.threads)
        ctx.p = p
        found = ctx.result.log_probability if layer.log else ctx.result.probability
        return p.new_tensor(found.reshape(*p.shape[:-1], len(circuit.answers)))

    @staticmethod
    def backward(ctx: Any, seeds: torch.Tensor) -> tuple[torch.Tensor, None]:
        return _PullBack.apply(ctx.p, seeds, ctx), None  # type: ignore[no-untyped-call]


class _PullBack(torch.autograd.Function):
    """The backward pass is a function of its own, or PyTorch would take it for a constant when it differentiates it."""

    @staticmethod
    def forward(ctx: Any, p: torch.Tensor, seeds: torch.Tensor, saved: Any) -> torch.Tensor:
        layer, result = saved.layer, saved.result
        rows = seeds.reshape(result.probability.shape).to("cpu", torch.float64).numpy()
        gradient = _along_complete_groups(result.vjp(rows, log=layer.log), layer, saved.weights)
        return torch.from_numpy(gradient[:, layer.positions]).to(p).reshape(p.shape)

    @staticmethod
    def backward(ctx: Any, seeds: torch.Tensor) -> NoReturn:
        raise Error("the layer has first derivatives only, and a second one was asked for")


def _along_complete_groups(gradient: Floats, layer: CircuitLayer, weights: Weights) -> Floats:
    """Remove from each group of inputs that sums to 1 the slope that its members share.

    A softmax ignores that slope, which can be so steep that it would swamp the others in single precision.
    """
    if weights.none is not None:
        tuples = layer.circuit.tuples
        offsets, members = tuples.members
        shared = np.add.reduceat((gradient * weights.present)[:, members], offsets[:-1], axis=1)
        gradient[:, members] -= np.where(layer.whole_groups & (weights.none == 0), shared, 0)[:, tuples.group[members]]
    return gradient
