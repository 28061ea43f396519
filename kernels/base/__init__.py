"""What all kernels share: graphs, budgets and hash tables."""
