"""Correlations: factors on the weights of worlds, and models that are written with them."""
