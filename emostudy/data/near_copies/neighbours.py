"""Each picture's likeliest twins, without comparing all pairs: an inverted file over fingerprints."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

# Pictures in a cell, on average, and the fewest cells.
CELL, FEWEST_CELLS = 512, 32
# A picture is compared with at least this many others, and with at least this share of them.
SEARCHED, SEARCHED_SHARE = 8192, 0.05
# Turned copies are rare, so those views search this many times fewer cells.
TURNED_ECONOMY = 4
_BATCH = 1024


class Neighbours(NamedTuple):
    """A row for each picture asked about, likeliest first."""

    pictures: np.ndarray
    # The view of the picture asked about in which it resembles that one.
    views: np.ndarray
    # The cosine of their fingerprints, or minus infinity where no neighbour was left.
    likeness: np.ndarray


def batches(values: np.ndarray, size: int) -> list[np.ndarray]:
    return [values[start : start + size] for start in range(0, len(values), size)]


def _cell_of(fingerprints: np.ndarray, centres: np.ndarray) -> np.ndarray:
    return np.concatenate([(batch @ centres.T).argmax(axis=1) for batch in batches(fingerprints, _BATCH)])


def _rows_by_value(values: np.ndarray, count: int) -> list[np.ndarray]:
    """For each value below `count`, where it stands."""
    order = np.argsort(values.astype(np.min_scalar_type(count)), kind="stable")  # short ones sort fastest
    return np.split(order, np.searchsorted(values[order], np.arange(1, count)))


@dataclass(frozen=True)
class FingerprintIndex:
    centres: np.ndarray
    members: list[np.ndarray]
    fingerprints: list[np.ndarray]  # of each cell's members

    @classmethod
    def of(cls, fingerprints: np.ndarray) -> FingerprintIndex:
        """Cells from a few rounds of spherical k-means."""
        count = min(len(fingerprints), max(FEWEST_CELLS, len(fingerprints) // CELL))
        if len(fingerprints) <= SEARCHED:
            # All are searched. Dealt in turn, look-alikes do not hide each other within a cell.
            members = [np.arange(first, len(fingerprints), count) for first in range(count)]
            return cls(fingerprints[:count], members, [fingerprints[rows] for rows in members])
        examples = fingerprints[np.random.default_rng(0).permutation(len(fingerprints))[: 64 * count]]
        centres = examples[:count]
        for _ in range(4):
            cells = _rows_by_value(_cell_of(examples, centres), count)
            centres = np.array([examples[rows].sum(axis=0) for rows in cells])
            centres /= np.maximum(np.linalg.norm(centres, axis=1, keepdims=True), 1e-9)
        members = _rows_by_value(_cell_of(fingerprints, centres), count)
        filled = [rows for rows in members if len(rows)]
        return cls(
            centres[[len(rows) > 0 for rows in members]], filled, [fingerprints[rows] for rows in filled]
        )

    def _cells_to_search(self, queries: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A row of cells for each picture, and the view that each column is searched for."""
        total, chosen, views = sum(map(len, self.members)), [], []
        for view in range(queries.shape[1]):
            economy = 1 if view < 2 or total <= SEARCHED else TURNED_ECONOMY
            share = max(SEARCHED / total, SEARCHED_SHARE) / economy
            count = int(np.ceil(len(self.centres) * min(share, 1)))
            chosen.append(np.argpartition(-queries[:, view] @ self.centres.T, count - 1)[:, :count])
            views += [view] * count
        return np.hstack(chosen), np.array(views)

    def search(self, rows: np.ndarray, queries: np.ndarray, known: np.ndarray, most: int) -> Neighbours:
        """For the pictures `rows`, whose fingerprints by view are `queries`. A cell gives one a view.

        `known` has a column of ids for each picture. Pictures that share any of them are passed over.
        """
        cells, views = self._cells_to_search(queries)
        found, likeness = np.zeros(cells.shape, int), np.zeros(cells.shape, np.float32)
        places = _rows_by_value(cells.ravel(), len(self.centres))
        for members, fingerprints, asked in zip(self.members, self.fingerprints, places, strict=True):
            for batch in batches(asked, _BATCH):
                query, column = np.divmod(batch, cells.shape[1])
                cosines = queries[query, views[column]] @ fingerprints.T
                best, own = cosines.argmax(axis=1), known[:, rows[query]]
                again = np.flatnonzero((own == known[:, members[best]]).any(axis=0))
                shared = (own[:, again, None] == known[:, None, members]).any(axis=0)
                cosines[again] = np.where(shared, -np.inf, cosines[again])
                best[again] = cosines[again].argmax(axis=1)
                found.flat[batch], likeness.flat[batch] = members[best], cosines[np.arange(len(batch)), best]
        columns = np.argsort(-likeness, axis=1, kind="stable")[:, :most]
        lines = np.arange(len(rows))[:, None]
        return Neighbours(found[lines, columns], views[columns], likeness[lines, columns])
