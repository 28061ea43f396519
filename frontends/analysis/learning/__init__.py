"""Learning the probabilities of tuples from labelled answers and from partial examples."""

from .learn import learn
from .result import Learned

__all__ = ["Learned", "learn"]
