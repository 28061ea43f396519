from .reading import DIMACS_SUFFIXES as DIMACS_SUFFIXES, read_dimacs as read_dimacs
