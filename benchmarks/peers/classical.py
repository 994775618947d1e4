"""Folds of the classical workloads. Each holds what no trial changes, and scores many points in a call."""

import numpy as np

from benchmarks.peers.scaling import standardized
from emostudy.models.libsvm import libsvm


class SvmFold:
    """Distances once, a precomputed kernel for each trial, and libsvm without scikit-learn's checks."""

    width = 2

    def __init__(self, features, labels, train, held_out):
        rows = standardized(features[0], train, held_out).astype(float)
        squares = np.square(rows).sum(1)
        self.distances = squares[:, None] + squares[: len(train)] - 2 * rows @ rows[: len(train)].T
        self.labels, self.truth = labels[train].astype(float), labels[held_out]
        libsvm.set_verbosity_wrap(0)

    def accuracies(self, points):
        return np.array([self._accuracy(0.1 * 1e4**c, 1e-6 * 1e4**gamma) for c, gamma in points])

    def _accuracy(self, c, gamma):
        train, held_out = np.split(np.exp(-gamma * self.distances), [len(self.labels)])
        model = libsvm.fit(train, self.labels, kernel="precomputed", C=c)[:7]
        return np.mean(libsvm.predict(held_out, *model, kernel="precomputed") == self.truth)


class KnnFold:
    """A product over the kept features alone, one vote for the whole generation, and no mask twice."""

    width = 512

    def __init__(self, features, labels, train, held_out):
        rows = np.split(standardized(features[0], train, held_out), [len(train)])
        self.train, self.held_out = (np.ascontiguousarray(each.T) for each in rows)
        self.half_squares = np.square(self.train) / 2
        self.ballots, self.truth = np.eye(labels.max() + 1, dtype=np.float32)[labels[train]], labels[held_out]
        self.known = {}

    def accuracies(self, points):
        masks = points > 0.5
        keys = [row.tobytes() for row in np.packbits(masks, axis=1)]
        if new := {key: mask for key, mask in zip(keys, masks, strict=True) if key not in self.known}:
            self.known.update(zip(new, self._of_masks(np.array(list(new.values()))), strict=True))
        return np.array([self.known[key] for key in keys])

    def _of_masks(self, masks):
        products = np.empty((len(masks), len(self.truth), len(self.ballots)), np.float32)
        for mask, product in zip(masks, products, strict=True):
            np.matmul(self.held_out.compress(mask, 0).T, self.train.compress(mask, 0), out=product)
        distances = np.subtract(
            (masks.astype(np.float32) @ self.half_squares)[:, None], products, out=products
        )
        near = distances <= np.partition(distances, 4)[..., 4:5]
        votes = near.reshape(-1, len(self.ballots)).astype(np.float32) @ self.ballots
        return (votes.argmax(1).reshape(len(masks), -1) == self.truth).mean(1)
