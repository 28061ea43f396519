"""Brings answers up to date after inserts and deletes, from the rows near those that changed."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
