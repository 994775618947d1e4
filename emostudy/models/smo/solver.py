"""A machine for each pair of classes. Its working sets are chosen as in ThunderSVM (Wen et al. 2018)."""

import os
from collections.abc import Callable, Iterator
from itertools import combinations, pairwise

import numpy as np
import psutil

from emostudy.models.generation import Keep
from emostudy.models.smo import loops
from emostudy.models.smo.pairs import ComputedPair, Geometry, StoredPair, matrix_of

# In units of the margin. libsvm's 0.001 takes up to twice as long, for the same accuracy.
TOLERANCE = 0.01
WORKING_ROWS = 800
# A working set is left once its largest violation has fallen to this share.
PROGRESS = 0.1
# Two classes of up to this many rows get a matrix (1.2 GB), if they have enough features for that to pay.
PAIR_ROWS = 17_500
PAIR_WIDTH = 8
# A worker may hold the matrices of so many folds.
FOLDS_HELD = 3


def fits_in_memory(values: int) -> bool:
    """It changes the time alone, never a result."""
    return 4 * values * FOLDS_HELD * (os.cpu_count() or 1) <= psutil.virtual_memory().total  # type: ignore[no-any-return]


def solve(
    rows: np.ndarray,
    codes: np.ndarray,
    geometry: Geometry,
    gamma: float,
    c: float,
    most_steps: Callable[[int], int],
    keep: Keep,
) -> tuple[np.ndarray, np.ndarray, bool]:
    """Coefficients (rows, pairs), intercepts, and whether every pair converged."""
    members = [np.flatnonzero(codes == code) for code in range(codes.max() + 1)]
    duels = list(combinations(members, 2))
    coefficients, intercepts, converged = np.zeros((len(rows), len(duels))), np.zeros(len(duels)), True
    for number, pair in enumerate(_pairs([rows[each] for each in members], geometry, keep)):
        first, second = duels[number]
        labels = np.repeat([1.0, -1.0], [len(first), len(second)])
        found, intercepts[number], ended = _solve_pair(pair, labels, gamma, c, most_steps(len(labels)))
        coefficients[np.r_[first, second], number] = found
        converged &= ended
    return coefficients, intercepts, converged


def _pairs(classes: list[np.ndarray], geometry: Geometry, keep: Keep) -> Iterator[StoredPair | ComputedPair]:
    sizes = list(map(len, classes))
    largest = sum(sorted(sizes)[-2:])
    if largest > PAIR_ROWS or classes[0].shape[1] < PAIR_WIDTH:
        for pair in combinations(classes, 2):
            yield ComputedPair(np.concatenate(pair), geometry)
    elif fits_in_memory(sum(sizes) ** 2):
        matrix = keep("train", lambda: matrix_of(classes, geometry))
        for first, second in combinations((range(*ends) for ends in pairwise(np.cumsum([0, *sizes]))), 2):
            yield StoredPair(matrix, first, second)
    else:
        memory = np.empty(largest**2, np.float32)
        for pair in combinations(classes, 2):
            matrix = matrix_of(pair, geometry, memory)
            yield StoredPair(matrix, range(len(pair[0])), range(len(pair[0]), len(matrix)))


def _solve_pair(
    pair: StoredPair | ComputedPair, labels: np.ndarray, gamma: float, c: float, steps_left: int
) -> tuple[np.ndarray, float, bool]:
    lows, highs = np.minimum(c * labels, 0), np.maximum(c * labels, 0)
    coefficients, residuals, newest = np.zeros(len(labels)), labels.copy(), np.empty(0, int)
    while True:
        rising = np.where(coefficients < highs, residuals, -np.inf)
        falling = np.where(coefficients > lows, residuals, np.inf)
        violation = rising.max() - falling.min()
        if not violation > TOLERANCE or steps_left <= 0:
            break
        # The last set's newcomers stay, or two sets would undo each other's work.
        worst = np.union1d(_least(-rising), _least(falling))
        chosen, newest = np.union1d(worst, newest), worst
        kernel = pair.among(chosen)
        loops.to_kernel(kernel.reshape(-1), gamma)
        own, tolerance = coefficients[chosen], max(PROGRESS * violation, TOLERANCE)
        bounds = lows[chosen], highs[chosen]
        steps_left -= loops.descend(kernel, own, residuals[chosen], *bounds, tolerance, 10 * len(chosen)) or 1
        steps = own - coefficients[chosen]
        coefficients[chosen] = own
        pair.subtract(residuals, chosen[steps != 0], steps[steps != 0], gamma)
    intercept = loops.intercept_of(coefficients, residuals, lows, highs)
    return coefficients, intercept, violation <= TOLERANCE


def _least(values: np.ndarray) -> np.ndarray:
    count = min(WORKING_ROWS // 4, len(values))
    return np.argpartition(values, count - 1)[:count]
