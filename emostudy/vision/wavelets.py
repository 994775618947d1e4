"""Energies of the sub-bands of the discrete and the undecimated wavelet transform."""

from collections.abc import Callable, Sequence
from typing import Annotated, Literal

import cv2
import numpy as np
import pywt
from annotated_types import Interval

from emostudy.vision.arrays import as_vector, remembered, to_grey

Level = Annotated[int, Interval(ge=1, le=16)]
Wavelet = Literal["haar", "db2", "db4", "sym4", "coif1", "bior2.2"]
Energy = Literal["absolute", "square"]

# Studies sweep the levels up to this one, so they are all worked out together.
_SWEPT_LEVELS = 8

# One level of a transform: the approximation, then the horizontal, vertical and diagonal details.
_Split = Callable[[np.ndarray, pywt.Wavelet, int], Sequence[np.ndarray]]


def _decimated(plane: np.ndarray, wavelet: pywt.Wavelet, depth: int) -> Sequence[np.ndarray]:
    approximation, details = pywt.dwt2(plane, wavelet, mode="periodization")
    return approximation, *details


def _undecimated(plane: np.ndarray, wavelet: pywt.Wavelet, depth: int) -> Sequence[np.ndarray]:
    """Equals `pywt.swt2` up to a shift, but that refuses sides which 2 ** level does not divide."""

    def halves(values: np.ndarray, axis: int) -> list[np.ndarray]:
        shifted = [np.roll(values, tap << depth, axis) for tap in range(1, wavelet.dec_len)]
        bands = []
        for first, second, *others in (wavelet.dec_lo, wavelet.dec_hi):
            bands.append(cv2.addWeighted(values, first, shifted[0], second, 0))
            for factor, further in zip(others, shifted[1:], strict=True):
                cv2.scaleAdd(further, factor, bands[-1], bands[-1])
        return bands

    return [band for half in halves(plane, 1) for band in halves(half, 0)]


@remembered
def _energy_table(grey: np.ndarray, split: _Split, levels: int, wavelet: str, energy: str) -> np.ndarray:
    """A row of four energies for each level."""
    filters, norm = pywt.Wavelet(wavelet), cv2.NORM_L1 if energy == "absolute" else cv2.NORM_L2SQR
    plane, rows = grey.astype(np.float64), []
    for depth in range(levels):
        bands = split(plane, filters, depth)
        rows.append([cv2.norm(band, norm) / band.size for band in bands])
        plane = bands[0]
    table = np.array(rows)
    # Beyond the image's size a band holds only rounding errors, which `standardize` would blow up.
    return np.where(table > (1e-11 if energy == "absolute" else 1e-22) * table[:, :1], table, 0)


def _energies(image: np.ndarray, split: _Split, level: int, wavelet: str, energy: str) -> np.ndarray:
    table = _energy_table(to_grey(image), split, max(level, _SWEPT_LEVELS), wavelet, energy)
    return as_vector(np.append(table[:level, 1:], table[level - 1, 0]))


def dwt(
    image: np.ndarray, level: Level = 4, wavelet: Wavelet = "haar", energy: Energy = "absolute"
) -> np.ndarray:
    """The energies of the 3 × level + 1 sub-bands of the discrete wavelet transform."""
    return _energies(image, _decimated, level, wavelet, energy)


def uwt(
    image: np.ndarray, level: Level = 4, wavelet: Wavelet = "haar", energy: Energy = "absolute"
) -> np.ndarray:
    """The energies of the 3 × level + 1 sub-bands of the undecimated wavelet transform."""
    return _energies(image, _undecimated, level, wavelet, energy)
