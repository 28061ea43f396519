"""Folders of shards: the circuits that a batch writes, a partition at a time."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
