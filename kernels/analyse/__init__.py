"""Worlds, distributions and learned probabilities, read off a circuit."""
