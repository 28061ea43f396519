"""Exact probabilities over uncertain data, by compiling lineage into circuits."""

from lazy_loader import attach_stub

from . import wiring  # noqa: F401

# The names are listed in __init__.pyi. Each is imported when it is first used, so that `import lineagec` is instant.
__getattr__, __dir__, __all__ = attach_stub(__name__, __file__)
