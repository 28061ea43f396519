"""Chooses the reader for a file, and reads lineage or a circuit with it."""

from .registry import CIRCUIT_SUFFIXES, READERS, Reader, file_kind, is_circuit, is_dump, load, read, reader_for

__all__ = ["CIRCUIT_SUFFIXES", "READERS", "Reader", "file_kind", "is_circuit", "is_dump", "load", "read", "reader_for"]
