"""Bayesian and Markov networks as lineage, from arrays or from BIF and UAI files."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
