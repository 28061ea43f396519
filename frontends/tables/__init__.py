"""Tables in and out: the one way to open a user's table, and the table that results come in."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
