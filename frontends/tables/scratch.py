"""Temporary files. They hold users' rows, so they lie in a folder that only its owner can enter."""

from __future__ import annotations

import atexit
import os
import shutil
import tempfile
import weakref
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from lineagec.compiler.atomic import temporaries


def scratch_folder() -> Path:
    """This process's own folder, which is removed when the process ends."""
    return _folder_of(os.getpid())


@cache
def _folder_of(process: int) -> Path:
    folder = Path(tempfile.mkdtemp(prefix="lineagec-"))
    temporaries.add(folder)

    @atexit.register
    def remove() -> None:
        if os.getpid() == process:  # A forked child inherits this handler.
            shutil.rmtree(folder, ignore_errors=True)

    return folder


class ScratchFile:
    """A temporary file with the given content, which is removed once nothing refers to this object."""

    def __init__(self, blocks: Iterable[bytes], suffix: str = "") -> None:
        descriptor, name = tempfile.mkstemp(suffix, dir=scratch_folder())
        self.path = Path(name)
        remove = weakref.finalize(self, self.path.unlink, missing_ok=True)
        try:
            with open(descriptor, "wb") as file:
                file.writelines(blocks)
        except BaseException:
            remove()
            raise
