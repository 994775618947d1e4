"""Statistics of the grey-level co-occurrence matrix (Haralick et al. 1973)."""

from typing import Annotated

import numpy as np
from annotated_types import Interval

from emostudy.bounds import Count
from emostudy.errors import InputError
from emostudy.vision.arrays import as_vector, cell_histograms, to_grey


def _matrices(tones: np.ndarray, levels: int, distance: int, grid: int) -> np.ndarray:
    """Symmetric matrices that each sum to 1, of shape (angles, cells, levels, levels)."""
    height, width = tones.shape
    diagonal = round(distance * np.sqrt(0.5))
    counts = []
    for down, right in ((0, distance), (diagonal, diagonal), (distance, 0), (diagonal, -diagonal)):
        first = tones[: height - down, max(-right, 0) : width - max(right, 0)]
        second = tones[down:, max(right, 0) : width - max(-right, 0)]
        counts.append(cell_histograms(first * levels + second, levels**2, grid))
    matrices = np.reshape(counts, (4, -1, levels, levels))
    matrices = matrices + matrices.swapaxes(2, 3)
    return matrices / matrices.sum(axis=(2, 3), keepdims=True)


def glcm(
    image: np.ndarray,
    levels: Annotated[int, Interval(ge=2, le=256)] = 16,
    distance: Count = 1,
    grid: Count = 1,
) -> np.ndarray:
    """Twelve statistics of grey-level co-occurrence, averaged over four angles."""
    grey = to_grey(image)
    if min(grey.shape) < distance + grid:
        raise InputError(f"glcm needs {distance + grid} pixels a side, but the image has {min(grey.shape)}")
    joint = _matrices(grey.astype(np.int32) * levels >> 8, levels, distance, grid).reshape(4, -1, levels**2)
    i, j = np.indices((levels, levels)).reshape(2, -1)
    mean = joint @ i
    deviations = i - mean[..., None], j - mean[..., None]
    variance = (joint * deviations[0] ** 2).sum(axis=2)
    covariance = (joint * deviations[0] * deviations[1]).sum(axis=2)
    second_moment = (joint**2).sum(axis=2)
    statistics = {
        "contrast": joint @ (i - j) ** 2,
        "dissimilarity": joint @ np.abs(i - j),
        "homogeneity": joint @ (1 / (1 + (i - j) ** 2)),
        "angular second moment": second_moment,
        "energy": np.sqrt(second_moment),
        "entropy": -(joint * np.log(joint + (joint == 0))).sum(axis=2),
        "mean": mean,
        "variance": variance,
        "standard deviation": np.sqrt(variance),
        "correlation": np.divide(covariance, variance, out=np.ones_like(variance), where=variance > 1e-15),
        "maximum probability": joint.max(axis=2),
        "sum average": joint @ (i + j),
    }
    return as_vector(np.stack(list(statistics.values()), axis=2).mean(axis=0))
