"""Ontology rules (Datalog±): `!Y` in a head is some individual, perhaps unnamed. Answers are the certain ones.

Flattening leaves each such rule as an *invention*, `some(X, Y) :- trigger(X), invent(Y, X)`. Inventing may never end,
so the rules are rewritten into ones that speak of named individuals alone: the guarded ones by saturation, and the
others part by part. Where that fails and the inventions are weakly acyclic, they simply run, and make a value for each
unnamed individual.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
