"""Crop an image to its face."""

import numpy as np

from emostudy.bounds import Count
from emostudy.vision.arrays import resample, to_grey
from emostudy.vision.detection import Box, detect_faces
from emostudy.vision.notes import note

FACE_SIZE = 96
# Data sets that ship images this small ship crops, many of them in poses that the cascade misses.
LARGEST_THUMBNAIL = 100
# A face that spans this share of the image's longer side fills it.
TIGHT_SHARE = 0.8


def locate_face(grey: np.ndarray) -> Box:
    """The largest face; the whole image if that is a tight crop already, or shows no face."""
    short, long = sorted(grey.shape)
    whole = Box(0, 0, grey.shape[1], grey.shape[0])
    if long <= LARGEST_THUMBNAIL:
        return whole
    # Small scales cost the most, so they are scanned only when no large face is there.
    faces = detect_faces(grey, short / 3.5, border=0.12) or detect_faces(grey, short / 20, short / 2)
    if not faces:
        note("no face found")
        return whole
    return whole if faces[0].w >= TIGHT_SHARE * long else faces[0]


def face(image: np.ndarray, size: Count = FACE_SIZE) -> np.ndarray:
    """Crop to the largest face (Viola-Jones). Tight crops, and images without a face, stay whole."""
    return resample(locate_face(to_grey(image)).cut(image), size, size)
