"""Cuts intervals into pieces while grounding."""
