"""Eye centres by means of gradients (Timm and Barth 2011)."""

from functools import cache

import cv2
import numpy as np

from emostudy.vision.arrays import resample

USUAL_EYES = np.array([[0.31, 0.39], [0.69, 0.39]])
"""Where a Viola-Jones box usually has the eyes, as (x, y) shares of its sides."""

# The face is searched at this size, in boxes of 35% by 30% that start 25% from the top and 13% from a side.
_SIDE = 80
_WIDTH, _HEIGHT, _TOP, _LEFTS = 28, 24, 20, (10, 42)
_PIXELS = np.mgrid[:_HEIGHT, :_WIDTH][::-1].reshape(2, -1).T
# How far eyes stray from their usual place, in pixels. Without this prior, brows and hair often win.
_SPREAD = 7


@cache
def _directions() -> np.ndarray:
    """The unit vectors from every candidate centre to every pixel, of shape (pixels, 2, candidates)."""
    offsets = (_PIXELS[:, :, None] - _PIXELS.T).astype(np.float32)
    return offsets / np.maximum(np.linalg.norm(offsets, axis=1, keepdims=True), 1)


def centre_scores(region: np.ndarray) -> np.ndarray:
    """Timm and Barth's objective at each pixel of an eye box."""
    down, right = np.gradient(region.astype(np.float32))
    lengths = np.hypot(right, down).ravel()
    strong = np.flatnonzero(lengths > lengths.mean() + 0.3 * lengths.std())
    gradients = np.column_stack([right.ravel()[strong], down.ravel()[strong]]) / lengths[strong, None]
    agreement = np.maximum(gradients[:, None] @ _directions()[strong], 0)[:, 0]
    darkness = 255 - cv2.GaussianBlur(region, (5, 5), 0).ravel()
    return darkness * np.einsum("pc,pc->c", agreement, agreement)


def _eye_centre(face: np.ndarray, left: int, usual: np.ndarray) -> np.ndarray:
    places = (_PIXELS + np.array([left, _TOP]) + 0.5) / _SIDE
    prior = np.exp(-0.5 * ((places - usual) ** 2).sum(axis=1) / (_SPREAD / _SIDE) ** 2)
    scores = prior * centre_scores(face[_TOP : _TOP + _HEIGHT, left : left + _WIDTH])
    if not scores.any():
        return usual
    near_peak = np.abs(_PIXELS - _PIXELS[scores.argmax()]).max(axis=1) <= 2
    return np.average(places, axis=0, weights=near_peak * np.maximum(scores - 0.7 * scores.max(), 0))


def find_eyes(face: np.ndarray) -> np.ndarray:
    """The two eye centres of a grey face crop, left one in the picture first, as shares of its sides."""
    small = resample(face, _SIDE, _SIDE)
    return np.array([_eye_centre(small, left, usual) for left, usual in zip(_LEFTS, USUAL_EYES, strict=True)])
