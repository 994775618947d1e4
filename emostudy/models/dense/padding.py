"""Memory for a network's padded layers."""

import math

import numpy as np

# Floats in the widest SIMD vector, which is also a cache line.
VECTOR = 16
# A bias that holds a unit at its limit, whatever else reaches it.
SATURATED = 1e6


def padded(units: int) -> int:
    """The width of a layer with its constant unit."""
    return (units // VECTOR + 1) * VECTOR


def zeros(*shape: int) -> np.ndarray:
    """Starts at a cache line, so that no vector straddles two."""
    size = math.prod(shape)
    memory = np.zeros(size + VECTOR, np.float32)
    start = -memory.__array_interface__["data"][0] // memory.itemsize % VECTOR
    return memory[start : start + size].reshape(shape)


def with_constant(rows: np.ndarray) -> np.ndarray:
    """The input layer, which needs no padding: BLAS reads it a value at a time."""
    table = np.empty((len(rows), rows.shape[1] + 1), np.float32)
    table[:, 0], table[:, 1:] = 1, rows
    return table
