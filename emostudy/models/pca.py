"""Principal components, from the smaller of the two Gram matrices."""

from typing import Annotated

import numpy as np
from annotated_types import Interval
from scipy.linalg import eigh

from emostudy.bounds import Count
from emostudy.models.arrays import blocks
from emostudy.models.base import Step


class Pca(Step):
    """Projects on the leading principal components: a number of them, or a share of the variance."""

    def __init__(self, components: Count | Annotated[float, Interval(gt=0, lt=1)] = 40) -> None:
        self.components = components

    def _learn(self, rows: np.ndarray) -> None:
        count, width = rows.shape
        mean = np.where(np.ptp(rows, axis=0) > 0, rows.mean(axis=0, dtype=np.float64), rows[0])
        if count < width:
            centred = rows - mean
            variances, vectors = self._leading(centred @ centred.T)
            axes = centred.T @ vectors
        else:
            scatter = np.zeros((width, width))
            for block in blocks(count, width):
                centred = rows[block] - mean
                scatter += centred.T @ centred
            variances, axes = self._leading(scatter)

        # Directions past the rank hold rounding noise, of the solver or of the features themselves,
        # which a later scaler would blow up.
        solid = variances > max(variances[0], 0) * 1e-13
        axes = axes[:, solid] / np.linalg.norm(axes[:, solid], axis=0)
        rounding = max(count, width) * np.square(np.finfo(rows.dtype).eps * mean) @ np.square(axes)
        axes = axes[:, variances[solid] > rounding]
        rank = axes.shape[1]
        signs = np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(rank)])
        columns = min(int(self.components), width) if self.components >= 1 else max(rank, 1)
        self.mean_ = mean.astype(rows.dtype)
        self.axes_ = np.zeros((width, columns), rows.dtype)
        self.axes_[:, :rank] = axes * signs

    def _leading(self, gram: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The wanted eigenvalues and eigenvectors, largest first."""
        size, wanted = len(gram), int(self.components)
        # Solving for a subset pays only while the subset is small.
        if 0 < wanted < size // 8:
            values, vectors = eigh(gram, subset_by_index=(size - wanted, size - 1), overwrite_a=True)
        else:
            values, vectors = np.linalg.eigh(gram)
        values, vectors = values[::-1], vectors[:, ::-1]
        if not wanted:
            explained = np.cumsum(np.maximum(values, 0))
            wanted = int(np.searchsorted(explained, self.components * explained[-1])) + 1
        return values[:wanted], np.ascontiguousarray(vectors[:, :wanted])

    def _apply(self, rows: np.ndarray) -> np.ndarray:
        projected = [(rows[block] - self.mean_) @ self.axes_ for block in blocks(*rows.shape)]
        return np.concatenate(projected, dtype=rows.dtype)
