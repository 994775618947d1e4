"""Python's garbage collector. Libraries load into objects that live for good, which it need not search."""

import atexit
import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager

THRESHOLD = 100_000


@contextmanager
def collecting_rarely() -> Iterator[None]:
    """In a caller's process, which gets its own setting back."""
    before = gc.get_threshold()
    gc.set_threshold(before[0] and max(before[0], THRESHOLD))
    try:
        yield
    finally:
        gc.set_threshold(*before)


def collect_rarely() -> None:
    """In a process that is ours alone. It saves a fifth of a short command."""
    gc.set_threshold(THRESHOLD)
    atexit.register(_skip_the_last_collection)


def _skip_the_last_collection() -> None:
    # Triton, which torch loads, would print all of its objects as leaks.
    if "triton" not in sys.modules:
        gc.freeze()
