"""What the cache keeps of one sample's picture or numbers."""

import hashlib
import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from emostudy.data.images import MAX_PIXELS, decode_image
from emostudy.data.reading import Sample
from emostudy.data.threads import thread_count
from emostudy.errors import InputError

# Larger pictures stay as their file's bytes wherever that halves their size.
SMALL_BYTES = 2**14
SHARE_BYTES = 2**23  # of pixels, that a thread decodes in one go


class Stored(NamedTuple):
    content: bytes
    digest: bytes
    height: int
    width: int
    channels: int  # 0 for features
    encoded: int


def store_all(samples: Iterator[Sample]) -> Iterator[tuple[Sample, Stored | str]]:
    """Each sample with what is kept of it, or with the reason why it cannot be read."""
    threads, size = thread_count(), 0
    with ThreadPoolExecutor(threads) as pool:
        # The size of the last pictures stands for that of the next ones.
        while batch := list(islice(samples, threads * min(max(SHARE_BYTES // size, 1), 32) if size else 1)):
            sources, share = [sample.source for sample in batch], -(-len(batch) // threads)
            # Decoding and hashing free the GIL, but a small image's time goes to Python.
            apply = pool.map if size > SMALL_BYTES else map
            shares = apply(_store_each, (sources[at : at + share] for at in range(0, len(batch), share)))
            stored = list(chain.from_iterable(shares))
            size = max(
                1 if isinstance(each, str) else each.height * each.width * each.channels or 1
                for each in stored
            )
            yield from zip(batch, stored, strict=True)


def _store_each(sources: list[Path | bytes | np.ndarray]) -> list[Stored | str]:
    return [_store(source) for source in sources]


def _store(source: Path | bytes | np.ndarray) -> Stored | str:
    try:
        file = _read(source) if isinstance(source, Path) else source
        values = np.ascontiguousarray(file if isinstance(file, np.ndarray) else decode_image(file))
    except InputError as error:
        return str(error)
    height, width, channels = (1, len(values), 0) if values.ndim == 1 else (*values.shape, 1)[:3]
    hashed = hashlib.sha256(f"{height} {width} {channels}".encode())
    hashed.update(values.data)
    encoded = isinstance(file, bytes) and values.nbytes > max(SMALL_BYTES, 2 * len(file))
    content = bytes(file) if encoded else values.tobytes()
    return Stored(content, hashed.hexdigest()[:32].encode(), height, width, channels, int(encoded))


def _read(path: Path) -> Path | bytes:
    """The file's bytes, unless there are too many to be worth keeping."""
    try:
        with open(path, "rb", buffering=0) as file:
            return file.readall() if os.fstat(file.fileno()).st_size < 2 * MAX_PIXELS else path
    except OSError as error:
        raise InputError(error.strerror or str(error)) from None
