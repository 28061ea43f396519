"""Lineage dumps: tables of derivations or formulas with their probabilities."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
