"""The likeliest worlds of a circuit, in order, and samples of its worlds."""

from .costs import Costs, chances, world_costs
from .weighing import likeliest_worlds, normal_form, own_worlds, weigher, worlds_of

__all__ = ["Costs", "chances", "likeliest_worlds", "normal_form", "own_worlds", "weigher", "world_costs", "worlds_of"]
