"""Probabilities, gradients and posteriors of a circuit."""
