"""Reading files that may be compressed, which their last suffix tells."""

from __future__ import annotations

import lzma
import os
import sys
import zlib
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path

from .errors import Error

_ZSTD = "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"
_MODULE_BY_SUFFIX = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma", ".zst": _ZSTD}
COMPRESSION_SUFFIXES = tuple(_MODULE_BY_SUFFIX)

MOST_BYTES = 1 << 31  # The parsers of whole files hold positions in 32 bits.
BLOCK_BYTES = 1 << 20  # A block of this size stays in the processor's cache, and costs few calls.


def is_compressed(path: str | os.PathLike[str]) -> bool:
    return Path(path).suffix.lower() in _MODULE_BY_SUFFIX


def uncompressed_name(path: str | os.PathLike[str]) -> Path:
    """The path without its suffix of compression, so that `suffix` and `stem` are those of the content."""
    return Path(path).with_suffix("") if is_compressed(path) else Path(path)


def read_blocks(path: str | os.PathLike[str]) -> Iterator[bytes]:
    """The content of a file, a block at a time. Any failure is an `Error` that names the file."""
    module = import_module(_MODULE_BY_SUFFIX.get(Path(path).suffix.lower(), "io"))
    try:
        with module.open(path, "rb") as file:
            while block := file.read(BLOCK_BYTES):
                yield block
    except TimeoutError:  # The caller's time ran out, which is no fault of the file.
        raise
    except (OSError, EOFError, zlib.error, lzma.LZMAError, getattr(module, "ZstdError", OSError)) as error:
        raise Error(f"cannot read {os.fspath(path)}: {getattr(error, 'strerror', None) or error}") from None


def read_bytes(path: str | os.PathLike[str]) -> bytes:
    """The whole content of a file, up to a limit, since a small compressed file can hold endless text."""
    blocks: list[bytes] = []
    for block in read_blocks(path):
        if len(blocks) * BLOCK_BYTES >= MOST_BYTES:
            raise Error(f"{os.fspath(path)} holds more than the limit of 2 GB of text")
        blocks.append(block)
    return b"".join(blocks)


def read_text(path: str | os.PathLike[str]) -> str:
    """The whole content of a file in UTF-8, with a line feed at the end of each line."""
    try:
        text = read_bytes(path).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise Error(f"{os.fspath(path)}, line {line}: this is not UTF-8 text; save the file as UTF-8") from None
    return text.replace("\r\n", "\n").replace("\r", "\n")
