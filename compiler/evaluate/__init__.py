"""Circuits, and the passes that read probabilities, gradients and posteriors off them."""
