"""Homomorphic filtering, which evens out the lighting."""

import cv2
import numpy as np

from emostudy.bounds import NonNegative, Positive
from emostudy.vision.arrays import to_grey


def homomorphic(
    image: np.ndarray,
    low_gain: NonNegative = 0.5,
    high_gain: NonNegative = 2.0,
    cutoff: Positive = 10.0,
    equalize: bool = True,
) -> np.ndarray:
    """Damp slow changes of light and boost detail, then equalise the histogram, in grey."""
    grey = to_grey(image)
    if grey.min() == grey.max():
        return grey.copy()
    height, width = grey.shape
    squared_cycles = np.fft.fftfreq(height, 1 / height)[:, None] ** 2 + np.fft.rfftfreq(width, 1 / width) ** 2
    gains = (high_gain - low_gain) * (1 - np.exp(-squared_cycles / cutoff**2)) + low_gain
    logs = np.fft.irfft2(gains * np.fft.rfft2(np.log1p(grey, dtype=np.float64)), grey.shape)
    # The rescaling cancels any constant factor, so one is taken out that could overflow.
    light = np.exp(logs - logs.max())
    filtered = np.rint(255 * (light - light.min()) / (np.ptp(light) or 1)).astype(np.uint8)
    return cv2.equalizeHist(filtered) if equalize else filtered
