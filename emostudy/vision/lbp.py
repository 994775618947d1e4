"""Local binary patterns (Ojala et al. 2002)."""

import cv2
import numpy as np

from emostudy.bounds import Count
from emostudy.vision.arrays import cell_frequencies, neighbours, to_grey, with_border

BINS = 59
_NEAR, _FAR = np.sqrt(0.5), 1 - np.sqrt(0.5)


def _uniform_bins() -> np.ndarray:
    """The bin of each 8-bit code, numbered as scikit-image's `nri_uniform` numbers them."""
    bins = np.full(256, BINS - 1, np.uint8)
    bins[0], bins[255] = 0, BINS - 2
    for ones in range(1, 8):
        for start in range(8):
            run = (2**ones - 1) << start
            bins[(run | run >> 8) & 255] = 1 + 8 * (ones - 1) + -start % 8
    return bins


_UNIFORM_BINS = _uniform_bins()


def lbp_codes(grey: np.ndarray) -> np.ndarray:
    """The uniform-pattern bin of every pixel, for 8 neighbours on a circle of radius 1."""
    padded = with_border(grey).astype(np.float32)
    centre = grey.astype(np.float32)
    # Interpolating differences, not levels, keeps a tie an exact zero.
    rises = [neighbour - centre for neighbour in neighbours(padded)]
    codes = np.zeros(grey.shape, np.uint8)
    for bit, rise in enumerate(rises):
        if bit % 2:
            rise = rise + np.float32(_FAR / _NEAR) * (rises[bit - 1] + rises[(bit + 1) % 8])
        codes += (rise >= 0).view(np.uint8) * np.uint8(1 << bit)
    return cv2.LUT(codes, _UNIFORM_BINS)


def lbp(image: np.ndarray, grid: Count = 7) -> np.ndarray:
    """Histograms of the 59 uniform local binary patterns on a grid."""
    return cell_frequencies(lbp_codes(to_grey(image)), BINS, grid)
