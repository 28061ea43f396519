"""Grounds the rules that reduce their groundings: aggregates, comparisons with them, ranks, and certain queries."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
