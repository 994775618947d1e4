"""Hashes of pictures that differ in few bits between copies, and from which no picture can be drawn."""

from functools import cache

import numpy as np

from emostudy.data.dataset import Images
from emostudy.data.near_copies.linking import BLANK
from emostudy.data.near_copies.matching import has_structure
from emostudy.data.near_copies.thumbnails import SIDE, bare, blurred, thumbnail

# Of a mark; and the most in which a resized, re-saved copy's differs.
BITS, MOST_DIFFERENT = 256, 30
# Blurs, in pixels, between which lies the detail that tells pictures apart.
FINE, COARSE = 0.7, 1.5


def detail_of(squares: np.ndarray) -> np.ndarray:
    return blurred(squares, FINE) - blurred(squares, COARSE)


@cache
def _directions(side: int) -> np.ndarray:
    # The legacy generator's stream is frozen, so marks outlive NumPy upgrades.
    return np.random.RandomState(0).standard_normal((side * side, 2 * BITS)).astype(np.float32)


def marks_of(details: np.ndarray) -> np.ndarray:
    """The bytes of a mark, in place of each square in the last two axes."""
    side = details.shape[-1]
    above = details.reshape(-1, side * side) @ _directions(side) > 0
    # A bit tells whether two signs agree. The signs themselves would add up to a faint picture.
    return np.packbits(above[:, :BITS] ^ above[:, BITS:], axis=-1).reshape(*details.shape[:-2], BITS // 8)


def whole_marks(images: Images, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Of each image: its mark and its mirror image's, whether these can tell it, and whether it is blank."""
    thumbnails = np.array([thumbnail(bare(images, row, 2 * SIDE)) for row in rows])
    detail = detail_of(thumbnails)
    blank = thumbnails.std(axis=(1, 2)) < BLANK
    return marks_of(np.stack([detail, detail[..., ::-1]], axis=1)), has_structure(thumbnails) & ~blank, blank


def signs(marks: np.ndarray) -> np.ndarray:
    """The bits as 1 and -1, so that one matrix product compares all pairs."""
    return np.unpackbits(marks, axis=-1).astype(np.float32) * 2 - 1


def differing_bits(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Between the signs of each mark of `first` and each of `second`."""
    return (BITS - first @ second.T) / 2
