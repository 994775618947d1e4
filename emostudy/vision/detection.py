"""Viola-Jones face detection."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from emostudy.vision.arrays import resample

SMALLEST_FACE = 24
"""The side in pixels that the smallest face sought is reduced to before scanning."""


class Box(NamedTuple):
    x: int
    y: int
    w: int
    h: int

    def clipped(self, image: np.ndarray) -> "Box":
        """The part of the box that lies inside the image."""
        left, top = max(self.x, 0), max(self.y, 0)
        right, bottom = min(self.x + self.w, image.shape[1]), min(self.y + self.h, image.shape[0])
        return Box(left, top, max(right - left, 0), max(bottom - top, 0))

    def cut(self, image: np.ndarray) -> np.ndarray:
        x, y, w, h = self.clipped(image)
        return image[y : y + h, x : x + w]

    def grown(self, share: float) -> "Box":
        """The box with a margin of `share` of its width on every side."""
        margin = round(share * self.w)
        return Box(self.x - margin, self.y - margin, self.w + 2 * margin, self.h + 2 * margin)

    def overlap(self, other: "Box") -> float:
        """The share of the smaller box that lies inside the other."""
        width = min(self.x + self.w, other.x + other.w) - max(self.x, other.x)
        height = min(self.y + self.h, other.y + other.h) - max(self.y, other.y)
        return max(width, 0) * max(height, 0) / min(self.w * self.h, other.w * other.h)


@cache
def _cascade() -> cv2.CascadeClassifier:
    return cv2.CascadeClassifier(str(Path(cv2.__file__).parent / "data" / "haarcascade_frontalface_alt2.xml"))


def detect_faces(
    grey: np.ndarray, smallest: float, largest: float | None = None, votes: int = 5, border: float = 0
) -> list[Box]:
    """The faces whose side in pixels lies between the two bounds, largest first.

    A face needs more than `votes` agreeing windows. `border` extends the image by that share of its
    shorter side, so that faces at its edge are found; their boxes may then reach outside it.
    """
    scale = min(1.0, SMALLEST_FACE / smallest)
    height, width = (max(1, round(side * scale)) for side in grey.shape)
    margin = round(border * min(height, width))
    scanned = cv2.copyMakeBorder(resample(grey, width, height), *[margin] * 4, cv2.BORDER_REPLICATE)
    limit = round(largest * scale) if largest else max(scanned.shape)
    found = _cascade().detectMultiScale(scanned, 1.1, votes, maxSize=(limit, limit))
    boxes = [Box(*(round(value / scale) for value in (x - margin, y - margin, w, h))) for x, y, w, h in found]
    # OpenCV's order depends on its threads.
    return sorted(boxes, key=lambda box: (-box.w, box.x, box.y))
