"""Questions that a SAT solver answers."""
