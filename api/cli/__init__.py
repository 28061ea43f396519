"""The `lineagec` command. This module imports next to nothing, so that Ctrl-C is quiet from the start."""

import signal
from collections.abc import Sequence

INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command line and return its exit status."""
    interrupted = False

    def interrupt(*_: object) -> None:
        nonlocal interrupted
        interrupted = True
        raise KeyboardInterrupt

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
