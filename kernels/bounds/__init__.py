"""Intervals and samples for lineage that is not compiled."""
