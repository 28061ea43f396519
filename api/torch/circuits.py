"""A circuit as a layer."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NoReturn

import numpy as np
import torch

from lineagec.compiler.errors import Error
from lineagec.compiler.evaluate.circuit import Circuit
from lineagec.compiler.evaluate.evaluation import Evaluation
from lineagec.compiler.model.literals import Floats, Ints
from lineagec.compiler.model.precision import DOUBLE, precision_of
from lineagec.compiler.model.tuples import INDEPENDENT, Tuples
from lineagec.compiler.model.weights import Weights, changed, checked


class CircuitLayer(torch.nn.Module):
    """Maps probabilities [..., inputs] to those of the answers [..., answers], or with `log` to their logarithms.

    `inputs` names the tuples that the last axis stands for, by default all; the others keep their probabilities. With
    `logits`, the layer applies a sigmoid to independent tuples and a softmax to each exclusive group. The work is done
    on the CPU in double precision, and the result has the input's type and device.
    """

    def __init__(
        self,
        circuit: Circuit,
        inputs: Iterable[object] | None = None,
        *,
        log: bool = False,
        logits: bool = False,
        threads: int | None = None,
    ) -> None:
        super().__init__()
        self.circuit, self.log, self.threads = circuit, log, threads
        positions = circuit.variables.positions(circuit.variables if inputs is None else inputs, "tuple")
        self.width, self.leaves = len(positions), _Leaves(circuit.tuples, positions, logits)

    def forward(self, p: torch.Tensor) -> torch.Tensor:
        if not isinstance(p, torch.Tensor) or p.shape[-1:] != (self.width,) or not p.is_floating_point():
            raise Error(f"the layer takes floating-point tensors [..., {self.width}], not {described(p)}")
        result: torch.Tensor = _Evaluate.apply(p, self)  # type: ignore[no-untyped-call]
        return result

    def extra_repr(self) -> str:
        return f"inputs={self.width}, answers={len(self.circuit.answers)}, log={self.log}"


def described(value: object) -> str:
    return f"{value.dtype} {list(value.shape)}" if isinstance(value, torch.Tensor) else f"a {type(value).__name__}"


def as_rows(tensor: torch.Tensor) -> Floats:
    """A matrix of doubles with the same last axis. Some devices have no doubles, so the tensor moves first."""
    return tensor.detach().cpu().double().numpy().reshape(tensor.shape[:-1].numel(), tensor.shape[-1])


class _Leaves:
    """From a layer's inputs to the weights of a circuit's leaves, and from their gradient back."""

    def __init__(self, tuples: Tuples, positions: Ints, logits: bool) -> None:
        if len(np.unique(positions)) < len(positions):
            raise Error("a tuple is named twice among the inputs")
        self._tuples, self._positions, self._logits = tuples, positions, logits
        group = tuples.group[positions] if tuples.group_count else np.full(len(positions), INDEPENDENT)
        given, sizes = np.bincount(group + 1, minlength=tuples.group_count + 1)[1:], np.diff(tuples.members[0])
        if logits and (partial := np.append(given < sizes, False)[group]).any():
            name = tuples.names[int(positions[partial.argmax()])]
            raise Error(f"a softmax needs all the tuples of a group, but only some rivals of {name!r} are inputs")
        # The inputs whose groups are whole among the inputs, group by group.
        members = np.flatnonzero(np.append((given == sizes) & (logits | (sizes > 1)), False)[group])
        self._members = members[np.argsort(group[members], kind="stable")]
        self._groups, self._starts, self._sizes = np.unique(group[self._members], return_index=True, return_counts=True)
        self._any_independent = len(members) < len(positions)

    def weights(self, inputs: torch.Tensor) -> Weights:
        present, absent, precision = as_rows(inputs), None, precision_of(inputs)
        if self._logits:
            (present, absent), precision = self._probabilities(present), DOUBLE
        return checked(self._tuples, *changed(self._tuples, self._positions, present, absent, precision))[0]

    def pull_back(self, gradient: Floats, weights: Weights) -> Floats:
        """From a group that sums to 1, the slope that its members share is removed.

        A softmax ignores that slope, which can be so steep that it would swamp the others in single precision.
        """
        gradient, present = gradient.take(self._positions, axis=1), weights.present.take(self._positions, axis=1)
        if weights.none is not None and len(self._members):
            shared = np.add.reduceat((gradient * present).take(self._members, axis=1), self._starts, axis=1)
            shared[weights.none[:, self._groups] != 0] = 0
            gradient[:, self._members] -= shared.repeat(self._sizes, axis=1)
        if self._logits and weights.absent is not None and self._any_independent:
            absent = weights.absent.take(self._positions, axis=1)
            absent[:, self._members] = 1
            present *= absent
        return gradient * present if self._logits else gradient

    def _probabilities(self, logits: Floats) -> tuple[Floats, Floats | None]:
        """With their complements, which subtraction would round to 0 from a logit of 37."""
        present, absent = np.empty_like(logits), None
        if self._any_independent:
            present, absent = (torch.from_numpy(sign * logits).sigmoid().numpy() for sign in (1, -1))
        if len(self._members):
            own = logits.take(self._members, axis=1)
            shares = np.exp(own - np.maximum.reduceat(own, self._starts, axis=1).repeat(self._sizes, axis=1))
            shares /= np.add.reduceat(shares, self._starts, axis=1).repeat(self._sizes, axis=1)
            present[:, self._members] = shares
            if absent is not None:
                absent[:, self._members] = 1 - shares
        return present, absent


class _Evaluate(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, p: torch.Tensor, layer: CircuitLayer) -> torch.Tensor:
        ctx.layer, ctx.p, ctx.weights = layer, p, layer.leaves.weights(p)
        ctx.result = Evaluation(layer.circuit, ctx.weights, True, None, {"threads": layer.threads})
        found = ctx.result.log_probability if layer.log else ctx.result.probability
        return p.new_tensor(found.reshape(*p.shape[:-1], len(layer.circuit.answers)))

    @staticmethod
    def backward(ctx: Any, seeds: torch.Tensor) -> tuple[torch.Tensor, None]:
        return _PullBack.apply(ctx.p, seeds, ctx), None  # type: ignore[no-untyped-call]


class _PullBack(torch.autograd.Function):
    """The backward pass is a function of its own, or PyTorch would take it for a constant when it differentiates it."""

    @staticmethod
    def forward(ctx: Any, p: torch.Tensor, seeds: torch.Tensor, saved: Any) -> torch.Tensor:
        gradient = saved.layer.leaves.pull_back(saved.result.vjp(as_rows(seeds), log=saved.layer.log), saved.weights)
        return p.new_tensor(gradient.reshape(p.shape))

    @staticmethod
    def backward(ctx: Any, seeds: torch.Tensor) -> NoReturn:
        raise Error("the layer has first derivatives only, and a second one was asked for")
