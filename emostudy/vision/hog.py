"""Histograms of oriented gradients (Dalal and Triggs 2005), as scikit-image defines them."""

from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from emostudy.bounds import Count
from emostudy.errors import InputError
from emostudy.vision.arrays import as_vector, to_grey

_SLOPES = np.arange(-255, 256)


@lru_cache(maxsize=16)
def _orientation_bins(bins: int) -> np.ndarray:
    """The bin of every gradient that 8-bit pixels can have: a look-up is quicker than an arctangent."""
    degrees = np.rad2deg(np.arctan2(_SLOPES[:, None], _SLOPES)) % 180
    return (degrees * bins / 180 + 1e-9).astype(np.int16).ravel()


@lru_cache(maxsize=32)
def _first_slots(images: int, rows: int, columns: int, cell: int, bins: int) -> np.ndarray:
    """For each pixel, where its cell's histogram starts."""
    starts = bins * np.arange(images * rows * columns).reshape(images, rows, columns)
    return starts.repeat(cell, axis=1).repeat(cell, axis=2)


def _cell_histograms(stack: np.ndarray, cell: int, bins: int) -> np.ndarray:
    stack = stack.astype(np.int32)
    down, right = np.zeros_like(stack), np.zeros_like(stack)
    down[:, 1:-1] = stack[:, 2:] - stack[:, :-2]
    right[:, :, 1:-1] = stack[:, :, 2:] - stack[:, :, :-2]
    rows, columns = stack.shape[1] // cell, stack.shape[2] // cell
    down, right = (slope[:, : rows * cell, : columns * cell] for slope in (down, right))
    orientations = _orientation_bins(bins).take((down + 255) * len(_SLOPES) + right + 255)
    slots = _first_slots(len(stack), rows, columns, cell, bins) + orientations
    magnitudes = np.sqrt(down * down + right * right, dtype=np.float32)
    sums = np.bincount(slots.ravel(), magnitudes.ravel(), len(stack) * rows * columns * bins)
    return sums.reshape(len(stack), rows, columns, bins) / cell**2


def _unit_length(rows: np.ndarray) -> np.ndarray:
    return rows / np.sqrt(np.einsum("ij,ij->i", rows, rows) + 1e-10)[:, None]


def _describe(stack: np.ndarray, cell: int, block: int, bins: int) -> np.ndarray:
    """A row of features for each image of a stack."""
    blocks = sliding_window_view(_cell_histograms(stack, cell, bins), (block, block), axis=(1, 2))
    rows = np.moveaxis(blocks, 3, -1).reshape(-1, block * block * bins)
    return _unit_length(np.minimum(_unit_length(rows), 0.2)).reshape(len(stack), -1)


def hog(
    image: np.ndarray,
    cell: Count = 8,
    block: Count = 2,
    bins: Count = 9,
    window: Count | None = None,
    stride: Count = 6,
) -> np.ndarray:
    """Histograms of oriented gradients, of the whole image or of sliding windows."""
    grey = to_grey(image)
    height, width = grey.shape
    least = cell * block
    room = min(height, width, window or height)
    if room < least:
        raise InputError(
            f"hog needs {least} pixels a side for blocks of {block} cells of {cell}, "
            f"but the {'window' if room == window else 'image'} has {room}"
        )
    if window is None:
        return as_vector(_describe(grey[None], cell, block, bins))
    windows = [
        grey[top : top + window, left : left + window]
        for top in range(0, height - least + 1, stride)
        for left in range(0, width - least + 1, stride)
    ]
    # The border truncates some windows; those of one shape are described together.
    described: dict[int, np.ndarray] = {}
    for shape in {part.shape for part in windows}:
        places = [place for place, part in enumerate(windows) if part.shape == shape]
        rows = _describe(np.stack([windows[place] for place in places]), cell, block, bins)
        described.update(zip(places, rows, strict=True))
    return np.concatenate([described[place] for place in range(len(windows))], dtype=np.float32)
