"""From rules and tables to lineage, in SQL. pipeline.py has the order of the steps."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
