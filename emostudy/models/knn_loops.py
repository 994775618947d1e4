"""The compiled loops of k-NN under a mask. Queries lie along a row, so every loop is over many of them."""

import numpy as np
from numpy import float32

from emostudy.compiling import compiled


@compiled("int64(float32[:, ::1], boolean[::1], float32[:, ::1], float32[::1])")
def keep_features(table: np.ndarray, mask: np.ndarray, kept: np.ndarray, squares: np.ndarray) -> int:
    """Copies the masked rows to the top of `kept` and counts them. `squares` gets each column's sum."""
    features, count = np.empty(len(mask), np.int64), 0
    for feature in range(len(mask)):
        features[count] = feature
        count += mask[feature]
    for sample in range(len(squares)):
        squares[sample] = 0
    for place in range(count):
        source, target = table[features[place]], kept[place]
        for sample in range(len(squares)):
            target[sample] = value = source[sample]
            squares[sample] += value * value
    return count


@compiled("void(float32[:, ::1], float32[::1], int64[::1], int64, float32[:, ::1], float32[:, ::1])")
def tally_nearest(
    products: np.ndarray,
    squares: np.ndarray,
    codes: np.ndarray,
    k: int,
    voters: np.ndarray,
    margins: np.ndarray,
) -> None:
    """Adds up, by class and query, the samples as near as the k-th, and by how much they are nearer.

    `products` has a row per training sample, and is overwritten.
    """
    known, queries = products.shape
    least, sinking = np.empty((k, queries), float32), np.empty(queries, float32)
    for level in range(k):
        for query in range(queries):
            least[level, query] = np.inf
    # An insertion sort without a branch. A view of a row would cost more than the loop over it.
    for sample in range(known):
        half_square = float32(0.5) * squares[sample]
        for query in range(queries):
            products[sample, query] = sinking[query] = half_square - products[sample, query]
        for level in range(k):
            for query in range(queries):
                new, old = sinking[query], least[level, query]
                least[level, query], sinking[query] = new if new < old else old, new if new > old else old
    for sample in range(known):
        code = codes[sample]
        for query in range(queries):
            margin = least[k - 1, query] - products[sample, query]
            voters[code, query] += float32(margin >= 0)
            margins[code, query] += margin if margin >= 0 else float32(0)
