"""The geometry of two classes' rows, as the solver reads it: from a matrix, or computed as it is needed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np
from numpy import float32

from emostudy.compiling import compiled
from emostudy.models.smo.loops import kernel_of

Geometry = Callable[[np.ndarray, np.ndarray], np.ndarray]
STRIP_ROWS = 512


def matrix_of(
    classes: Sequence[np.ndarray], geometry: Geometry, memory: np.ndarray | None = None
) -> np.ndarray:
    """Of each class's rows in turn. Two classes have the same values, whichever others come with them."""
    *starts, count = np.cumsum([0, *map(len, classes)])
    matrix = (np.empty(count**2, np.float32) if memory is None else memory[: count**2]).reshape(count, count)
    for across, down in combinations_with_replacement(range(len(classes)), 2):
        for first in range(0, len(classes[down]), STRIP_ROWS):
            end = first + STRIP_ROWS
            strip = geometry(classes[down][first:end], classes[across][: end if across == down else None])
            rows = slice(starts[down] + first, starts[down] + first + len(strip))
            columns = slice(starts[across], starts[across] + strip.shape[1])
            matrix[rows, columns], matrix[columns, rows] = strip, strip.T
    return matrix


@dataclass
class StoredPair:
    matrix: np.ndarray
    # Where each class lies in it.
    first: range
    second: range

    def __post_init__(self) -> None:
        self._places = np.r_[self.first.start : self.first.stop, self.second.start : self.second.stop]

    def among(self, chosen: np.ndarray) -> np.ndarray:
        return _gathered(self.matrix, self._places[chosen])  # type: ignore[no-any-return]

    def subtract(self, residuals: np.ndarray, moved: np.ndarray, steps: np.ndarray, gamma: float) -> None:
        for part, span in zip(np.split(residuals, [len(self.first)]), (self.first, self.second), strict=True):
            _subtract_rows(part, self.matrix, self._places[moved], span.start, steps, gamma)


@dataclass
class ComputedPair:
    rows: np.ndarray
    geometry: Geometry

    def among(self, chosen: np.ndarray) -> np.ndarray:
        return self.geometry(self.rows[chosen], self.rows[chosen])

    def subtract(self, residuals: np.ndarray, moved: np.ndarray, steps: np.ndarray, gamma: float) -> None:
        strip = self.geometry(self.rows[moved], self.rows)
        _subtract_rows(residuals, strip, np.arange(len(moved)), 0, steps, gamma)


@compiled("float32[:, ::1](float32[:, ::1], int64[::1])")
def _gathered(matrix: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Those rows and columns of a symmetric matrix. Nearly every value misses the cache, so half are read."""
    found = np.empty((len(places), len(places)), float32)
    for down in range(len(places)):
        row = matrix[places[down]]
        for across in range(down + 1):
            found[down, across] = row[np.uint64(places[across])]
    for down in range(len(places)):
        for across in range(down + 1, len(places)):
            found[down, across] = found[across, down]
    return found


@compiled("void(float64[::1], float32[:, ::1], int64[::1], int64, float64[::1], float32)")
def _subtract_rows(
    residuals: np.ndarray, matrix: np.ndarray, rows: np.ndarray, start: int, steps: np.ndarray, gamma: float32
) -> None:
    """Takes a multiple of each kernel row, from column `start` on."""
    end, last = start + len(residuals), len(rows) - 1
    sums, factors = np.empty(len(residuals), float32), np.zeros(len(rows) + 3, float32)
    for number in range(len(rows)):
        factors[number] = steps[number]
    # Four rows at once hide the wait for memory.
    for number in range(0, len(rows), 4):
        a, b = matrix[rows[number]][start:end], matrix[rows[min(number + 1, last)]][start:end]
        c, d = matrix[rows[min(number + 2, last)]][start:end], matrix[rows[min(number + 3, last)]][start:end]
        of_a, of_b, of_c, of_d = (
            factors[number],
            factors[number + 1],
            factors[number + 2],
            factors[number + 3],
        )
        for at in range(len(sums)):
            sums[at] = (
                of_a * kernel_of(a[at], gamma)
                + of_b * kernel_of(b[at], gamma)
                + of_c * kernel_of(c[at], gamma)
                + of_d * kernel_of(d[at], gamma)
            )
        for at in range(len(sums)):
            residuals[at] -= sums[at]
