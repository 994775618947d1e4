"""Filtering in the frequency domain."""

import numpy as np


def frequencies(size: int) -> tuple[np.ndarray, np.ndarray]:
    """The horizontal and the upward frequency of each term of a square's transform, in cycles per pixel."""
    across, down = np.meshgrid(np.fft.fftfreq(size), np.fft.fftfreq(size))
    return across, -down


def filter_responses(grey: np.ndarray, gains: np.ndarray) -> np.ndarray:
    """The complex response to each filter of a bank that passes no constant."""
    from scipy import fft

    spectrum = fft.fft2(grey.astype(np.float32) - np.float32(grey.mean()))
    return fft.ifft2(spectrum * gains, overwrite_x=True)
