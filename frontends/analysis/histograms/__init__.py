"""Probabilistic histograms: small summaries of one distribution for each item of an ordered domain."""

from .building import histogram
from .summary import Histogram

__all__ = ["Histogram", "histogram"]
