"""Programs that need Prolog: ProbLog's engine grounds them, and its ground formula becomes lineage.

Importing this package does not import ProbLog. The modules that do are loaded only after `importing.import_problog`.
"""

from .choice import check_syntax, ground, ground_decisions, learnable_marks, why_prolog

__all__ = ["check_syntax", "ground", "ground_decisions", "learnable_marks", "why_prolog"]
