"""Lineage, and the tuples, names and weights that it shares with circuits."""
