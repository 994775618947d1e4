"""Standard test functions as study objectives, each with minimum 0, centred or shifted.

Each reads the vector `params["x"]` in [-1, 1], which it scales to the function's usual box, and the constant
`params["shifted"]`. The minimum lies in the middle of the box, or when shifted at one fixed point up to 60%
of the way to each edge.
"""

from collections.abc import Callable
from functools import cache

import numpy as np

from emostudy.search.space import Params

LARGEST_SHIFT = 0.6


@cache
def shift(size: int) -> np.ndarray:
    """Where the shifted minimum lies in [-1, 1]: the same for every function, trial and run."""
    offsets = np.random.default_rng(0).uniform(-LARGEST_SHIFT, LARGEST_SHIFT, size)
    offsets.flags.writeable = False
    return offsets


def _offset(params: Params, edge: float) -> np.ndarray:
    """The way from the minimum to the point, in a box of ±edge."""
    x = np.atleast_1d(np.asarray(params["x"], dtype=float))
    return edge * (x - shift(len(x)) if params.get("shifted") else x)


def sphere(params: Params, seed: int) -> float:
    z = _offset(params, 100)
    return float(np.sum(z**2))


def schwefel_1_2(params: Params, seed: int) -> float:
    return float(np.sum(np.cumsum(_offset(params, 100)) ** 2))


def rosenbrock(params: Params, seed: int) -> float:
    """Moved by 1, so that the centred minimum is in the middle like the others'."""
    z = _offset(params, 30) + 1
    return float(np.sum(100 * (z[1:] - z[:-1] ** 2) ** 2 + (z[:-1] - 1) ** 2))


def rastrigin(params: Params, seed: int) -> float:
    z = _offset(params, 5.12)
    return float(np.sum(z**2 + 10 * (1 - np.cos(2 * np.pi * z))))


def ackley(params: Params, seed: int) -> float:
    z = _offset(params, 32)
    # With expm1 the minimum is exactly 0, not a rounding error of either sign.
    funnel = -20 * np.expm1(-0.2 * np.sqrt(np.mean(z**2)))
    return float(funnel - np.e * np.expm1(np.mean(np.cos(2 * np.pi * z)) - 1))


def griewank(params: Params, seed: int) -> float:
    z = _offset(params, 600)
    return float(np.sum(z**2) / 4000 + (1 - np.prod(np.cos(z / np.sqrt(np.arange(1, len(z) + 1))))))


FUNCTIONS: tuple[Callable[[Params, int], float], ...] = (
    sphere,
    schwefel_1_2,
    rosenbrock,
    rastrigin,
    ackley,
    griewank,
)
