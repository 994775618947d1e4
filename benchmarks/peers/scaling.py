"""The fitted steps of the peers' folds. Each gives the training rows, then the held-out ones."""

import numpy as np


def standardized(x, train, held_out):
    mean, deviation = x[train].mean(0), x[train].std(0)
    return (x[np.r_[train, held_out]] - mean) / np.where(deviation > 0, deviation, 1)


def in_unit_range(x, train, held_out):
    low, span = x[train].min(0), np.ptp(x[train], axis=0)
    return ((x[np.r_[train, held_out]] - low) / np.where(span > 0, span, 1)).astype(np.float32)


def each_through_pca(features, train, held_out):
    """Two features and their join, each as 40 components in the unit range."""
    found = []
    for x in (*features, np.hstack(features)):
        centred = x - x[train].mean(0)
        products = centred @ centred[train].T
        found.append(in_unit_range(products @ np.linalg.eigh(products[train])[1][:, -40:], train, held_out))
    return np.stack(found)
