"""A circuit as a layer of a PyTorch network. Importing this module imports PyTorch."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from lineagec.compiler.errors import Error
from lineagec.compiler.model.circuit import Circuit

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
        self.positions = None if inputs is None else circuit.variables.positions(inputs, "tuple")
        self.width = len(circuit.tuples) if self.positions is None else len(self.positions)
        if self.positions is not None and len(np.unique(self.positions)) < self.width:
            raise Error("a tuple is named twice among the inputs")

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
        rows = given = p.detach().reshape(-1, layer.width).to("cpu", torch.float64).numpy()
        if layer.positions is not None:
            rows = np.tile(layer.circuit.tuples.probability, (len(given), 1))
            rows[:, layer.positions] = given
        ctx.layer, ctx.result = layer, layer.circuit.evaluate(rows, threads=layer.threads)
        found = ctx.result.log_probability if layer.log else ctx.result.probability
        return p.new_tensor(found).reshape(*p.shape[:-1], len(layer.circuit.answers))

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, weights: torch.Tensor) -> tuple[torch.Tensor, None]:
        layer = ctx.layer
        seeds = weights.reshape(ctx.result.probability.shape).to("cpu", torch.float64).numpy()
        gradient = ctx.result.vjp(seeds, log=layer.log)
        wanted = gradient if layer.positions is None else gradient[:, layer.positions]
        return torch.from_numpy(wanted).to(weights).reshape(*weights.shape[:-1], layer.width), None
