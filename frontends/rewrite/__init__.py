"""Rewritings from rules to rules that are easier to ground."""
