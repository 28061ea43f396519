"""Kernels that find the many-valued variables of a lineage, and compile them to contractions of arrays."""
