"""Circuit files, and the files of other knowledge compilers and model counters."""

from .circuit_file import write_circuit
from .dimacs import write_dimacs
from .legend import legend_path
from .nnf_reader import read_nnf
from .nnf_writer import write_nnf

__all__ = ["legend_path", "read_nnf", "write_circuit", "write_dimacs", "write_nnf"]
