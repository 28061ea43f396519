"""Passes over a circuit."""
