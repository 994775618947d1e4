"""Content digests: the keys of runs and caches, and the origin of every random stream."""

import hashlib
import json
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np


def _describe(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        if value.dtype.kind in "OUT":
            return value.tolist()
        return [value.dtype.str, value.shape, hashlib.sha256(np.ascontiguousarray(value).data).hexdigest()]
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, bytes):
        return hashlib.sha256(value).hexdigest()
    return [type(value).__name__, vars(value)]


_ENCODER = json.JSONEncoder(sort_keys=True, default=_describe)


def digest(*parts: Any) -> str:
    """A digest of JSON values, bytes, arrays and dataclasses."""
    return hashlib.sha256(_ENCODER.encode(parts).encode()).hexdigest()[:32]


def seed_from(*parts: Any) -> int:
    """A seed small enough for every library to accept."""
    return int(digest(*parts)[:8], 16) >> 1


@cache
def source_digest(*names: str) -> str:
    """A digest of the named folders and files of this package."""
    paths = [Path(__file__).parent / name for name in names]
    files = [file for path in paths for file in (sorted(path.rglob("*.py")) if path.is_dir() else [path])]
    return digest(*(file.read_bytes() for file in files))


@cache
def library_version(name: str) -> str | None:
    return next((found.version for found in metadata.distributions(name=name)), None)
