"""Circuits and programs as layers of a PyTorch network. Importing this package imports PyTorch."""

from importlib.util import find_spec

from lineagec.compiler.errors import Error

if not find_spec("torch"):
    raise Error("the layers need PyTorch; install it with: pip install 'lineagec[torch]'")

from .circuits import CircuitLayer
from .programs import ProgramLayer

__all__ = ["CircuitLayer", "ProgramLayer"]
