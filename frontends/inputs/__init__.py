"""Lineage that needs no grounding: dumps, formulas and factors."""
