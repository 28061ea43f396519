"""Writing a file so that it is either whole or as it was."""

from __future__ import annotations

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from .errors import Error

# The files and folders that must not outlive this process, since they hold users' rows.
temporaries: set[Path] = set()


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield an empty file beside `path`, with the same extension. It takes that name if the block succeeds."""
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".{secrets.token_hex(8)}{''.join(target.suffixes[-2:])}")
    try:
        if Path(path).is_char_device() or Path(path).is_fifo():  # /dev/stdout and its like must not be replaced.
            yield Path(path)
            return
        draft.touch(exist_ok=False)
        temporaries.add(draft)
        try:
            if target.is_file():
                shutil.copymode(target, draft)
            yield draft
            with draft.open("rb+") as written:
                os.fsync(written.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
            temporaries.discard(draft)
    except OSError as error:
        raise Error(f"cannot write {os.fspath(path)}: {error.strerror or error}") from None


def remove_temporaries() -> None:
    """Call this before the process ends abruptly, which skips the usual clean-up."""
    for path in list(temporaries):
        with suppress(OSError):
            (shutil.rmtree if path.is_dir() else os.unlink)(path)


def make_folder(folder: Path) -> None:
    try:
        folder.mkdir(exist_ok=True)
    except OSError as error:
        raise Error(f"cannot make the folder {folder}: {error.strerror}") from None
