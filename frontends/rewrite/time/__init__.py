"""Valid time (Dylla 2014, chapter 3), as a rewriting of temporal rules into ordinary ones.

An atom of a temporal predicate gets its interval as two more arguments.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
