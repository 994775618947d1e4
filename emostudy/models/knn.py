"""k nearest neighbours. Features are held a row each, so that a mask copies whole rows."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Literal

import numpy as np

from emostudy.bounds import Count
from emostudy.models.base import Classifier
from emostudy.models.generation import Member, SharedFold
from emostudy.models.matrices import blocks

Distance = Literal["euclidean", "cityblock", "cosine", "correlation"]
# The part of one vote that is shared out by nearness. It decides ties and nothing else.
TIE_BREAK = 1e-3
# Up to 128 MB of distances are kept for a fold, and serve every k.
MOST_SHARED_DISTANCES = 1 << 25
# The compiled loops suit a fold whose distances stay in the processor's cache, and their time grows with k.
MOST_COMPILED_DISTANCES, LARGEST_COMPILED_K = 1 << 18, 32
# Their rows are padded to whole vectors.
VECTOR = 16


class Knn(Classifier):
    """k nearest neighbours, by Euclidean, city-block, cosine or correlation distance."""

    keeps_training_features = True

    def __init__(self, k: Count = 5, distance: Distance = "euclidean") -> None:
        self.k = k
        self.distance = distance

    def _learn(self, rows: np.ndarray, codes: np.ndarray) -> None:
        self.rows_, self.codes_ = rows, codes

    def _probabilities(self, rows: np.ndarray) -> np.ndarray:
        parts = _distances(_side_by_side(self.rows_, rows), len(self.rows_), self.distance)
        return np.concatenate([_vote(part, self.codes_, self.k) for part in parts])

    @staticmethod
    def compiled_modules(in_populations: bool, masked: bool) -> list[str]:
        return ["emostudy.models.knn_loops"] * (in_populations and masked)

    @classmethod
    def score_population(cls, members: Sequence[Member]) -> list[np.ndarray]:
        found: dict[int, np.ndarray] = {}
        masked = defaultdict(list)
        for member in members:
            if member.mask is not None and member.weights is None and _suits_the_loops(member):
                masked[member.fold, member.model.k].append(member)
            else:
                found[id(member)] = _score(member)
        for (fold, k), alike in masked.items():
            scored = _score_masks(fold, [each.mask for each in alike], min(k, len(fold.train)))
            found.update(zip(map(id, alike), scored, strict=True))
        return [found[id(member)] for member in members]


def _suits_the_loops(member: Member) -> bool:
    model, pairs = member.model, len(member.fold.train) * len(member.fold.held_out)
    return (
        model.distance == "euclidean"
        and model.k <= LARGEST_COMPILED_K
        and 0 < pairs <= MOST_COMPILED_DISTANCES
    )


@np.errstate(all="ignore")
def _score_masks(fold: SharedFold, masks: list[Any], k: int) -> np.ndarray:
    """On a small fold, NumPy would take longer around each product than for the product."""
    from emostudy.models.knn_loops import keep_features, tally_nearest

    known, queries = len(fold.train), len(fold.held_out)
    columns = -(-queries // VECTOR) * VECTOR
    table = fold.once("padded", lambda: np.pad(_moved(fold), [(0, 0), (0, columns - queries)]))
    kept, squares, products = np.empty_like(table), np.empty_like(table[0]), np.empty((known, columns), "f4")
    tallies = np.zeros((2, len(masks), len(fold.class_starts) - 1, columns), np.float32)
    for mask, voters, margins in zip(masks, *tallies, strict=True):
        count = keep_features(table, np.ascontiguousarray(mask), kept, squares)
        np.matmul(kept[:count, :known].T, kept[:count, known:], out=products)
        tally_nearest(products, squares, fold.codes, k, voters, margins)
    return _shares(*tallies[..., :queries].swapaxes(2, 3).astype(np.float64, order="C"))


def _moved(fold: SharedFold) -> np.ndarray:
    """With the origin at the first sample."""

    def compute() -> np.ndarray:
        table = _side_by_side(fold.train, fold.held_out)
        return table - table[:, :1]

    return fold.once("moved", compute)


@np.errstate(all="ignore")
def _score(member: Member) -> np.ndarray:
    fold, model = member.fold, member.model

    def distances() -> Iterator[np.ndarray]:
        if model.distance == "euclidean" and member.weights is None:
            table = _moved(fold)
        else:
            table = fold.once("side by side", lambda: _side_by_side(fold.train, fold.held_out))
        kept = slice(None) if member.mask is None else member.mask
        table = table.copy() if member.mask is None else table.compress(member.mask, axis=0)
        if member.weights is not None:
            table *= member.weights[kept, None].astype(np.float32)
        return _distances(table, len(fold.train), model.distance)

    if member.plain and len(fold.train) * len(fold.held_out) <= MOST_SHARED_DISTANCES:
        shared = fold.once(("knn", model.distance), lambda: np.concatenate(list(distances())))
        parts: Iterable[np.ndarray] = (shared[block] for block in blocks(*shared.shape))
    else:
        parts = distances()
    return np.concatenate([_vote(part, fold.codes, model.k) for part in parts])


def _side_by_side(train: np.ndarray, queries: np.ndarray) -> np.ndarray:
    """A column per sample, the training samples first."""
    table = np.empty((train.shape[1], len(train) + len(queries)), np.float32)
    return np.concatenate([train.T, queries.T], axis=1, out=table)


def _distances(table: np.ndarray, known: int, distance: Distance) -> Iterator[np.ndarray]:
    """For each block of queries, values that order the first `known` samples as the distance does.

    Overwrites `table`.
    """
    train, queries = table[:, :known], table[:, known:]
    parts = blocks(queries.shape[1], known)
    if distance == "cityblock":
        from scipy.spatial.distance import cdist

        rows = np.ascontiguousarray(train.T)
        for part in parts:
            yield cdist(np.ascontiguousarray(queries.T[part]), rows, "cityblock").astype(np.float32)
        return
    if distance == "correlation":
        table -= table.mean(axis=0)
    if distance != "euclidean":
        lengths = np.sqrt(np.einsum("fs,fs->s", table, table))
        table /= np.where(lengths > 0, lengths, 1)
    # Moving the origin into the data keeps float32 accurate where features are far from zero.
    if table[:, 0].any():
        table -= table[:, :1].copy()
    half_squares = 0.5 * np.einsum("fs,fs->s", train, train)
    if distance != "euclidean":
        # A vector without a direction is at distance 1 from all others; as a point it would be at 1/2.
        half_squares += 0.5 * (lengths[:known] == 0)
    for part in parts:
        products = queries.T[part] @ train
        yield np.subtract(half_squares, products, out=products)


def _vote(distances: np.ndarray, codes: np.ndarray, k: int) -> np.ndarray:
    """Shares of the vote. All samples as near as the k-th vote, so their order does not matter."""
    (queries, known), classes = distances.shape, codes.max() + 1
    reach = (
        distances.min(axis=1) if k == 1 else np.partition(distances, min(k, known) - 1)[:, min(k, known) - 1]
    )
    near = (distances <= reach[:, None]).ravel().nonzero()[0]
    query = near // known
    cells = query * classes + codes[near - query * known]
    tallies = (
        np.bincount(cells, each, queries * classes) for each in (None, reach[query] - distances.take(near))
    )
    return _shares(*(each.reshape(queries, classes) for each in tallies))


def _shares(voters: np.ndarray, margins: np.ndarray) -> np.ndarray:
    """From each class's voters, and by how much they are nearer than the last."""
    votes = voters + TIE_BREAK * margins / (margins.sum(axis=-1, keepdims=True) + 1e-300)
    # Where distances are not finite nobody votes, and the shares are NaN.
    return votes / votes.sum(axis=-1, keepdims=True)
