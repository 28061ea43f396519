from .registry import (
    CIRCUIT_SUFFIXES as CIRCUIT_SUFFIXES,
    file_kind as file_kind,
    is_circuit as is_circuit,
    is_dump as is_dump,
    load as load,
    read as read,
)
