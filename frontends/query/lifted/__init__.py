"""Lifted inference: what the query alone says about how hard it is, and how to answer it."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
