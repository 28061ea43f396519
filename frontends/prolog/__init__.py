"""Programs that need Prolog: ProbLog's engine grounds them, and its ground formula becomes lineage.

Importing this package does not import ProbLog. The modules that do are loaded only after `importing.import_problog`.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
