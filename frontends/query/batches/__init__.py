"""Dumps that are compiled a partition at a time, here or on Dask workers, into a folder of circuit shards."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
