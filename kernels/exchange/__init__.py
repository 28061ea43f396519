"""Circuits in other tools' forms."""
