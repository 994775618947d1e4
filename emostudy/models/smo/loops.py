"""The solver's compiled loops. A `gamma` of 0 stands for the linear kernel."""

from typing import Any

import numpy as np
from numpy import float32

from emostudy.compiling import compiled, inner

# Keeps a step finite between two equal rows.
LEAST_CURVATURE = 1e-12
# No problem or working set has more rows.
LAST_PLACE = 2**12 - 1


@inner
def kernel_of(geometry: float32, gamma: float32) -> float32:
    """The RBF kernel less 1, which has the same solution and keeps its digits at a small gamma.

    A power of two times a series. Unlike the library's function, it vectorises.
    """
    x = geometry * gamma
    x = float32(-20) if x < float32(-20) else x
    power = np.int32(x * float32(1.442695) - float32(0.5))
    x -= float32(power) * float32(0.6931472)
    series = float32(1 / 24) + x * (float32(1 / 120) + x * float32(1 / 720))
    series = x + x * x * (float32(1 / 2) + x * (float32(1 / 6) + x * series))
    scale = np.int32((power + np.int32(127)) << np.int32(23)).view(float32)
    return scale * series + (scale - float32(1)) if gamma else geometry


@compiled("void(float32[::1], float32)")
def to_kernel(values: np.ndarray, gamma: float32) -> None:
    for at in range(len(values)):
        values[at] = kernel_of(values[at], gamma)


@inner
def _copy(source: np.ndarray, target: np.ndarray) -> None:
    """Numba takes seconds to compile an assignment to a slice."""
    for at in range(len(target)):
        target[at] = source[at]


@inner
def _place_of_largest(values: np.ndarray) -> int:
    """Integers that sort as the values do, with the place in their last bits: their maximum vectorises."""
    largest: Any = np.iinfo(np.int64).min
    for at in range(len(values)):
        bits = np.float64(values[at]).view(np.int64)
        largest = max(largest, ((bits ^ ((bits >> 63) & np.iinfo(np.int64).max)) | LAST_PLACE) - at)
    return LAST_PLACE - (largest & LAST_PLACE)


@compiled("int64(float32[:, ::1], float64[::1], float64[::1], float64[::1], float64[::1], float64, int64)")
def descend(
    kernel: np.ndarray,
    coefficients: np.ndarray,
    residuals: np.ndarray,
    lows: np.ndarray,
    highs: np.ndarray,
    tolerance: float,
    most_steps: int,
) -> int:
    """Moves two coefficients at a time, chosen as by Fan, Chen and Lin (2005). Returns how often."""
    count = len(coefficients)
    diagonal, gains = np.empty(count), np.empty(count)
    for at in range(count):
        diagonal[at] = kernel[at, at]
    for taken in range(most_steps):
        for at in range(count):
            gains[at] = residuals[at] if coefficients[at] < highs[at] else -np.inf
        rising = _place_of_largest(gains)
        top, first, violating = gains[rising], kernel[rising], 0
        for at in range(count):
            slope = top - residuals[at] if coefficients[at] > lows[at] else 0.0
            curvature = max(diagonal[rising] + diagonal[at] - 2 * first[at], LEAST_CURVATURE)
            gains[at] = slope * abs(slope) / curvature
            violating += slope > tolerance
        if not violating:
            return taken
        falling = _place_of_largest(gains)
        second = kernel[falling]
        curvature = max(diagonal[rising] + diagonal[falling] - 2 * first[falling], LEAST_CURVATURE)
        above, below = highs[rising] - coefficients[rising], coefficients[falling] - lows[falling]
        step = min((top - residuals[falling]) / curvature, min(above, below))
        coefficients[rising] = highs[rising] if step == above else coefficients[rising] + step
        coefficients[falling] = lows[falling] if step == below else coefficients[falling] - step
        for at in range(count):
            residuals[at] -= step * (np.float64(first[at]) - second[at])
    return most_steps


@compiled("float64(float64[::1], float64[::1], float64[::1], float64[::1])")
def intercept_of(
    coefficients: np.ndarray, residuals: np.ndarray, lows: np.ndarray, highs: np.ndarray
) -> float:
    """The mean residual of the rows on the margin. Without any, the middle of what the others allow."""
    total, free, least, most = 0.0, 0, -np.inf, np.inf
    for at in range(len(residuals)):
        may_rise, may_fall = coefficients[at] < highs[at], coefficients[at] > lows[at]
        if may_rise and may_fall:
            total, free = total + residuals[at], free + 1
        elif may_rise:
            least = max(least, residuals[at])
        elif may_fall:
            most = min(most, residuals[at])
    return total / free if free else (least + most) / 2


@compiled("boolean(float32[:, ::1], int64[::1], float64, float64, int64, float64[:, ::1], float64[::1])")
def solve_whole_pairs(
    kernel: np.ndarray,
    starts: np.ndarray,
    c: float,
    tolerance: float,
    most_steps: int,
    coefficients: np.ndarray,
    intercepts: np.ndarray,
) -> bool:
    """Fills in a column and an intercept for each pair of classes, and returns whether all converged.

    The rows are sorted by class, and `starts` ends with their number. A small pair needs no working sets.
    """
    classes, pair, converged = len(starts) - 1, 0, True
    for one in range(classes):
        for other in range(one + 1, classes):
            first, second = starts[one], starts[other]
            split = starts[one + 1] - first
            count = split + starts[other + 1] - second
            block, own, residuals = np.empty((count, count), float32), np.empty(count), np.empty(count)
            lows, highs = np.empty(count), np.empty(count)
            for at in range(count):
                row = kernel[first + at if at < split else second + at - split]
                _copy(row[first:], block[at][:split])
                _copy(row[second:], block[at][split:])
                own[at], residuals[at] = 0, 1 if at < split else -1
                lows[at], highs[at] = (0.0, c) if at < split else (-c, 0.0)
            converged &= descend(block, own, residuals, lows, highs, tolerance, most_steps) < most_steps
            intercepts[pair] = intercept_of(own, residuals, lows, highs)
            for at in range(count):
                coefficients[first + at if at < split else second + at - split, pair] = own[at]
            pair += 1
    return converged
