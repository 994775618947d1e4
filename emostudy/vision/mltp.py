"""Multivariate local texture patterns."""

from collections.abc import Iterable

import numpy as np

from emostudy.bounds import Count, CountOrZero
from emostudy.vision.arrays import RING, cell_frequencies, neighbours, with_border

BINS = 46
_MIXED = 73


def _ring_codes() -> np.ndarray:
    """The code of each of the 3 ** 8 rings: the sum of its levels, unless they change over three times."""
    levels = np.array([0, 1, 9])[np.indices((3,) * 8).reshape(8, -1)]
    changes = (levels != np.roll(levels, 1, axis=0)).sum(axis=0)
    return np.where(changes <= 3, levels.sum(axis=0), _MIXED).astype(np.int16)


_CODES = _ring_codes()
_BIN_OF_CODE = np.searchsorted(np.unique(_CODES), np.arange(_MIXED + 1))


def _pattern(centre: np.ndarray, ring: Iterable[np.ndarray], threshold: int) -> np.ndarray:
    low, high = centre - threshold, centre + threshold
    number = np.zeros((), np.int16)
    for neighbour in ring:
        number = 3 * number + ((neighbour >= low).view(np.int8) + (neighbour > high).view(np.int8))
    return _CODES.take(number)


def mltp_bins(image: np.ndarray, threshold: int) -> np.ndarray:
    """The bin of every pixel."""
    bands = np.moveaxis(np.atleast_3d(with_border(image)), 2, 0).astype(np.int16, order="C")
    # Three equal bands would give every pixel the same multivariate code.
    if (bands == bands[0]).all():
        bands = bands[:1]
    threshold = min(threshold, 255)
    codes = _pattern(bands[:, None, 1:-1, 1:-1], neighbours(bands), threshold)
    if len(bands) == 1:
        return _BIN_OF_CODE.take(codes[0, 0])
    return _BIN_OF_CODE.take(
        _pattern(codes[1, 1], (codes[1 + down, 1 + right] for down, right in RING), threshold)
    )


def mltp(image: np.ndarray, threshold: CountOrZero = 5, grid: Count = 4) -> np.ndarray:
    """Histograms of 46 local texture patterns on a grid: across the bands of colour, within one of grey."""
    return cell_frequencies(mltp_bins(image, threshold), BINS, grid)
