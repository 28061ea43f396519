"""The envelope of a circuit file: magic bytes, a version, a JSON header, sections of bytes, and a checksum."""

from __future__ import annotations

import json
import os
import struct
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from lineagec.compiler.atomic import replacing
from lineagec.compiler.errors import Error
from lineagec.compiler.model.literals import Column

MAGIC = b"\x89LCC\r\n\x1a\n"  # As with PNG, a transfer in text mode changes these bytes and is thus detected.
VERSION = 2
_PREFIX = struct.Struct("<8sII")  # magic, version, number of sections
_CHECKSUM = struct.Struct("<I")
_ALIGNMENT = 8


def write_container(path: str | os.PathLike[str], header: Any, arrays: Sequence[Column]) -> None:
    """The header becomes section 0, and the arrays follow from 1."""
    sections = [np.frombuffer(json.dumps(header).encode(), np.uint8)]
    sections += [np.ascontiguousarray(array, array.dtype.newbyteorder("<")).view(np.uint8) for array in arrays]
    pieces: list[Any] = [_PREFIX.pack(MAGIC, VERSION, len(sections)), np.array([len(s) for s in sections], "<u8")]
    for section in sections:
        pieces += [section, bytes(-len(section) % _ALIGNMENT)]
    checksum = 0
    with replacing(path) as draft, draft.open("wb") as file:
        for piece in pieces:
            file.write(piece)
            checksum = zlib.crc32(piece, checksum)
        file.write(_CHECKSUM.pack(checksum))


def read_container(path: str | os.PathLike[str]) -> list[Column]:
    """The sections as bytes, each in memory of its own, once the file is known to be whole."""
    name = os.fspath(path)
    try:
        with open(path, "rb") as file:
            size, prefix = os.fstat(file.fileno()).st_size, file.read(_PREFIX.size)
            if not prefix or not MAGIC.startswith(prefix[: len(MAGIC)]):
                raise Error(f"{name} is not a circuit file; `lineagec compile` makes one from a dump")
            cut = Error(f"{name} is cut short or corrupt: its length is wrong; copy or compile it again")
            if len(prefix) < _PREFIX.size:
                raise cut
            _, version, count = _PREFIX.unpack(prefix)
            if not 1 <= version <= VERSION:
                raise Error(f"{name} has format version {version}, and this lineagec reads up to {VERSION}; upgrade it")
            if not 0 < 8 * count <= size - _PREFIX.size:
                raise cut
            table = file.read(8 * count)
            lengths = np.frombuffer(table, "<u8").tolist()
            if _PREFIX.size + len(table) + sum(n + -n % _ALIGNMENT for n in lengths) + _CHECKSUM.size != size:
                raise cut
            sections, checksum = [], zlib.crc32(prefix + table)
            for length in lengths:
                padded = np.empty(length + -length % _ALIGNMENT, np.uint8)
                file.readinto(padded.data)
                checksum = zlib.crc32(padded.data, checksum)
                sections.append(padded[:length])
            if file.read() != _CHECKSUM.pack(checksum):
                raise Error(f"{name} is corrupt: its checksum is wrong; copy or compile it again")
    except OSError as error:
        raise Error(f"cannot read {name}: {error.strerror}") from None
    return sections
