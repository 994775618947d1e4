"""Pooled Gabor magnitudes."""

from functools import lru_cache
from typing import Annotated

import numpy as np
from annotated_types import Interval

from emostudy.bounds import Count
from emostudy.vision.arrays import as_vector, resample, to_grey, with_border
from emostudy.vision.spectrum import filter_responses, frequencies

_CELL = 6
# The transform wraps around; a border keeps the chin out of the forehead.
_BORDER = 6
_FINEST_WAVELENGTH = 3.0
_SCALE_STEP = 1.6
# The deviation of a filter's Gaussian in the frequency domain, as a share of its centre frequency.
_BANDWIDTH = 0.35


@lru_cache(maxsize=4)
def _gabor_bank(size: int, scales: int, orientations: int) -> np.ndarray:
    across, up = frequencies(size)
    centres = 1 / (_FINEST_WAVELENGTH * _SCALE_STEP ** np.arange(scales))[:, None, None, None]
    directions = np.exp(1j * np.pi * np.arange(orientations) / orientations)[:, None, None]
    offsets = np.abs((across + 1j * up) / centres - directions)
    return np.exp(-0.5 * (offsets / _BANDWIDTH) ** 2).astype(np.complex64)


def gabor(
    image: np.ndarray,
    scales: Annotated[int, Interval(ge=1, le=8)] = 3,
    orientations: Count = 8,
    grid: Count = 10,
) -> np.ndarray:
    """Gabor magnitudes, averaged on a grid and normalised for local contrast."""
    side = grid * _CELL
    grey = with_border(resample(to_grey(image), side, side), _BORDER)
    responses = filter_responses(grey, _gabor_bank(len(grey), scales, orientations))
    magnitudes = np.abs(responses[..., _BORDER:-_BORDER, _BORDER:-_BORDER])
    pooling = np.eye(grid, dtype=np.float32).repeat(_CELL, axis=1) / _CELL
    pooled = pooling @ magnitudes @ pooling.T
    contrast = pooled.mean(axis=(0, 1))
    return as_vector(np.sqrt(pooled / (contrast + contrast.mean() + 1e-6)))
