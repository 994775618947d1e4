"""Python's garbage collector, in the processes that are ours alone."""

import atexit
import gc


def collect_rarely() -> None:
    """Libraries load into objects that live for good. Searching those takes a fifth of a short command."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
