"""Small array helpers that several models use."""

import numpy as np

BLOCK_VALUES = 1 << 22


def blocks(rows: int, width: int) -> list[slice]:
    """Slices over `rows`, each small enough for a temporary array that is `width` wide."""
    size = max(1, BLOCK_VALUES // max(width, 1))
    return [slice(start, start + size) for start in range(0, rows, size)]


def one_hot(codes: np.ndarray) -> np.ndarray:
    return np.eye(codes.max() + 1, dtype=np.float32)[codes]


def softmax(scores: np.ndarray) -> np.ndarray:
    """Over the last axis."""
    powers = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return powers / powers.sum(axis=-1, keepdims=True)


def spread(rows: np.ndarray) -> np.ndarray:
    """Each feature's standard deviation, or 1 where it is constant."""
    deviation = rows.std(axis=0, dtype=np.float64).astype(rows.dtype)
    # The deviation of a constant can be rounding noise rather than zero.
    return np.where((np.ptp(rows, axis=0) > 0) & (deviation > 0), deviation, 1)
