"""The `lineagec` command. This module imports next to nothing, so that Ctrl-C is quiet from the start."""

import gc
import signal
from collections.abc import Sequence

INTERRUPTED = 130
# Imports make about a third as many objects, and all of them stay. With Python's default of 700, searching those for
# cycles takes a fifth of a small command's time. A higher value lets more garbage wait.
_OBJECTS_BETWEEN_COLLECTIONS = 300_000


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command line and return its exit status."""
    interrupted = False

    def interrupt(*_: object) -> None:
        nonlocal interrupted
        interrupted = True
        raise KeyboardInterrupt

    if arguments is None:  # The process is ours.
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    earlier = signal.signal(signal.SIGINT, interrupt)
    try:
        from .application import run

        return run(arguments)
    except BaseException as error:
        # DuckDB, and extension modules that are being imported, turn Ctrl-C into errors of their own.
        if interrupted or isinstance(error, KeyboardInterrupt):
            return INTERRUPTED
        raise
    finally:
        signal.signal(signal.SIGINT, earlier)
        if arguments is None:
            gc.freeze()  # Python then skips its last search for cycles as it exits.
