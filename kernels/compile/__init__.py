"""Divides lineage into tasks, factors them, and joins their circuits."""
