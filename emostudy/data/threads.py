"""The threads on which images are read and compared."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from threadpoolctl import threadpool_limits


def thread_count() -> int:
    return min(os.cpu_count() or 1, 8)


@contextmanager
def repeatable_pool() -> Iterator[ThreadPoolExecutor]:
    """Each task has one thread, also in BLAS, so that no result depends on the number of cores."""
    with threadpool_limits(1), ThreadPoolExecutor(thread_count()) as pool:
        yield pool
