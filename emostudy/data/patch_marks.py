"""Knows a face again after a crop or a turn, by marks of the patches around its SIFT keypoints.

Only the face counts, since two people who were filmed in one room share all of its patches.
"""

from collections.abc import Iterator

import cv2
import numpy as np
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist

from emostudy.data.dataset import Images
from emostudy.data.marks import BITS, detail_of, differing_bits, marks_of, signs
from emostudy.data.near_copies.thumbnails import bare, blurred, grid
from emostudy.data.threads import repeatable_pool
from emostudy.vision.arrays import resample
from emostudy.vision.face import LARGEST_THUMBNAIL, locate_face

# Longer sides, in pixels.
FACE_SIDE, PATCH_SIDE = 64, 32
# In keypoint sizes: how far a patch reaches, since smaller ones are alike among strangers, and how much of
# that must lie in the face.
REACH, LEAST_REACH_INSIDE = 6, 2.4
# In pixels: the least keypoint size and the blur at which a copy of 48 pixels still agrees.
SMALLEST_KEYPOINT, BLUR = 2.3, 1.2
# Training patches that lie closer, in pixels, are no more evidence than one of them.
LEAST_GAP = 5
# Patches of a training face, and of a face that is looked up.
KEPT, SOUGHT = 12, 24
# So many of a training face's patches differ from a copy's by at most so many bits, on average.
SHARED, MOST_DIFFERENT = 4, 54
_BANDS = BITS // 16


def _face(images: Images, row: int) -> np.ndarray:
    grey = np.ascontiguousarray(bare(images, row, 3 * LARGEST_THUMBNAIL))
    face = locate_face(grey).cut(grey)
    height, width = (max(1, round(side * FACE_SIDE / max(face.shape))) for side in face.shape)
    return resample(face, width, height)


def _keypoints(face: np.ndarray) -> np.ndarray:
    """Rows of x, y, size and angle, strongest first."""
    sift = cv2.SIFT.create(contrastThreshold=0.02, edgeThreshold=15, enable_precise_upscale=True)
    found = sorted(sift.detect(face), key=lambda point: -point.response * point.size)
    points = np.array([(*each.pt, each.size, np.radians(each.angle)) for each in found]).reshape(-1, 4)
    margin = np.minimum(points[:, :2], face.shape[::-1] - points[:, :2]).min(axis=1)
    return points[(points[:, 2] > SMALLEST_KEYPOINT) & (margin > LEAST_REACH_INSIDE * points[:, 2])]


def _patches(face: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The square around each point, turned to its angle."""
    x, y, size, angle = points.T[..., None]
    right, down, _ = grid(PATCH_SIDE)
    places = x + 1j * y + REACH * size * np.exp(1j * angle) * (right + 1j * down)
    smooth = cv2.GaussianBlur(face.astype(np.float32), (0, 0), BLUR)
    maps = places.real.astype(np.float32), places.imag.astype(np.float32)
    read = cv2.remap(smooth, *maps, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return read.reshape(-1, PATCH_SIDE, PATCH_SIDE)


def _marks(face: np.ndarray, for_training: bool) -> np.ndarray:
    """Of the face's patches: a row for the face as it is, and one for its mirror image."""
    points = _keypoints(face)
    if for_training:
        points = points[~np.tril(cdist(points[:, :2], points[:, :2]) < LEAST_GAP, -1).any(axis=1)]
    points = points[: KEPT if for_training else SOUGHT]
    if not len(points):
        return np.empty((2, 0, BITS // 8), np.uint8)
    detail = detail_of(_patches(face, points))
    # Evens out the contrast, so that no single edge decides, and fades the rim, which moves most.
    energy = blurred(detail * detail, 3)
    detail /= np.sqrt(energy + 0.3 * energy.mean(axis=(1, 2), keepdims=True) + 1e-6)
    detail *= np.sqrt(np.maximum(1 - (grid(PATCH_SIDE)[:2] ** 2).sum(axis=0), 0)).reshape(detail.shape[1:])
    return marks_of(np.stack([detail, detail[:, ::-1]]))


def _each_marked(images: Images, rows: np.ndarray, for_training: bool) -> Iterator[np.ndarray]:
    # Faces are found on this thread alone, since the detector is shared.
    faces = (_face(images, row) for row in rows)
    with repeatable_pool() as pool:
        yield from pool.map(lambda face: _marks(face, for_training), faces, buffersize=64)


def training_patches(images: Images, rows: np.ndarray) -> np.ndarray:
    """The marks of each distinct face, sorted, and filled up with zeros."""
    table = np.zeros((len(rows), KEPT, BITS // 8), np.uint8)
    for line, marks in zip(table, _each_marked(images, rows, for_training=True), strict=True):
        line[: marks.shape[1]] = marks[0]
    return np.unique(table, axis=0)


def _bands(marks: np.ndarray) -> np.ndarray:
    """Each mark in pieces of 16 bits, numbered apart. Near marks are likely to share a piece."""
    return marks.view(np.uint16) + (np.arange(_BANDS) << 16)


def shows_training_face(images: Images, rows: np.ndarray, patches: np.ndarray) -> np.ndarray:
    """Whether each of those images has a face of `training_patches`."""
    known = patches.reshape(-1, BITS // 8)
    filled = np.flatnonzero(known.any(axis=1))
    entries = _bands(known[filled]).ravel(), filled.repeat(_BANDS)
    holders = csr_array((np.ones(len(entries[0]), bool), entries), shape=(_BANDS << 16, len(known)))

    def is_known(marks: np.ndarray) -> bool:
        found = holders[_bands(marks).ravel()]
        asked = marks.repeat(np.diff(found.indptr[::_BANDS]), axis=0)
        apart = np.bitwise_count((asked ^ known[found.indices]).view(np.uint64)).sum(axis=1)
        candidates = patches[np.unique(found.indices[apart <= MOST_DIFFERENT] // KEPT)]
        nearest = differing_bits(signs(candidates), signs(marks)).min(axis=2, initial=BITS)
        return bool((np.sort(nearest)[:, :SHARED].mean(axis=1) <= MOST_DIFFERENT).any())

    return np.array([any(map(is_known, views)) for views in _each_marked(images, rows, False)], bool)
