"""Bayesian and Markov networks as lineage, from arrays or from BIF and UAI files."""

from .bif import read_bif
from .encoding import Factors, encode_factors
from .factor_graph import FactorGraph, offsets_of
from .network import Network
from .uai import read_evidence, read_uai

__all__ = ["FactorGraph", "Factors", "Network", "encode_factors", "offsets_of", "read_bif", "read_evidence", "read_uai"]
