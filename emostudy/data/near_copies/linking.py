"""From pictures to sets of near-copies: likely pairs first, then ever closer looks at ever fewer."""

from collections.abc import Callable
from concurrent.futures import Executor
from functools import partial
from typing import NamedTuple

import numpy as np

from emostudy.data.dataset import Images
from emostudy.data.groups import joined
from emostudy.data.near_copies import close_look
from emostudy.data.near_copies.fingerprints import Fingerprinter
from emostudy.data.near_copies.matching import difference, has_structure, outline, overlay
from emostudy.data.near_copies.neighbours import FingerprintIndex, Neighbours, batches
from emostudy.data.near_copies.thumbnails import SIDE, VIEWS, bare, each_viewed, thumbnail, viewed, warped
from emostudy.data.threads import repeatable_pool

# Smaller pictures resemble each other by chance.
SMALLEST_SIDE = 16
# A picture whose thumbnail has a lower standard deviation, in grey levels, is blank.
BLANK = 2
# Candidates for each picture: as many as make that number of pairs, within these bounds.
PAIRS, FEWEST_CANDIDATES, MOST_CANDIDATES = 60_000, 4, 12
MOST_ROUNDS = 6
# Rough correlations: of a pair that earns a fine comparison, of strangers, and the least that a copy has.
PROMISING, UNLIKE, HOPELESS = 0.9, 0.85, 0.6
# A candidate whose fingerprint leads the fourth by this much is tried harder, and in a small set all are.
LEAD, SMALL_SET = 0.1, 250
# What may differ between copies, in detail and in shading. Studio portraits of two people come near the
# first limits. The second admit watermarks, and hold for a picture that resembles no stranger.
STRICT, LENIENT = (0.22, 0.14), (0.32, 0.35)
# Fewer pictures do not show whether strangers are alike.
CROWD = 200
LEAST_AREA = 0.05

_IN_PLACE = np.eye(2, 3, dtype=np.float32)[None]
_DISPLACED = np.array(
    [[[zoom, 0, 0], [0, zoom, 0]] for zoom in (1, 0.82, 1.2)]
    + [[[1, 0, x], [0, 1, y]] for x in (-0.15, 0.15) for y in (-0.15, 0.15)],
    np.float32,
)
# Windows into each corner, whose fingerprints find a copy that was cropped far off centre.
_CORNERS = np.array([[[0.85, 0, x], [0, 0.85, y]] for x in (-0.15, 0.15) for y in (-0.15, 0.15)], np.float32)
# Two pictures, of which the moving one is laid over the fixed one in one of its views.
_PAIR = np.dtype(
    [
        ("moving", int),
        ("view", int),
        ("fixed", int),
        ("transform", "f4", (2, 3)),
        ("correlation", "f4"),
        ("promising", bool),
    ]
)


class Kinship(NamedTuple):
    """Of each picture."""

    sets: np.ndarray  # equal for near-copies
    blank: np.ndarray


def find_kinship(images: Images, known: list[np.ndarray], origins: np.ndarray) -> Kinship:
    """Pictures with an equal number in one of `known`, such as a subject's, are not compared.

    Those with equal `origins` always are, whatever their fingerprints say.
    """
    # Batches are of fixed size, so that no result depends on the number of cores.
    with repeatable_pool() as pool:
        sets = np.arange(len(images))
        thumbnails = np.empty((len(images), SIDE, SIDE), np.uint8)

        def shrink(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            thumbnails[rows] = [thumbnail(bare(images, row, 2 * SIDE)) for row in rows]
            return thumbnails[rows].std(axis=(1, 2)) < BLANK, has_structure(thumbnails[rows])

        blank, structured = map(np.concatenate, zip(*pool.map(shrink, batches(sets, 64)), strict=True))
        sides = np.minimum(images.places["height"], images.places["width"])
        rows = np.flatnonzero(structured & ~blank & (sides >= SMALLEST_SIDE))
        if len(rows) > 1:
            # In place, since a second stack could take a gigabyte.
            for places in batches(np.arange(len(rows)), 4096):
                thumbnails[places] = thumbnails[rows[places]]
            linker = _Linker(images.take(rows), thumbnails[: len(rows)], pool)
            sets[rows] = len(sets) + linker.sets([ids[rows] for ids in known], origins[rows])
        return Kinship(sets, blank)


def _both(stack: np.ndarray, pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return stack[pairs["fixed"]], each_viewed(stack[pairs["moving"]], pairs["view"])


class _Linker:
    def __init__(self, images: Images, thumbnails: np.ndarray, pool: Executor) -> None:
        self.images, self.thumbnails, self.pool = images, thumbnails, pool
        self.outlines = self._each(outline, thumbnails, 256)

    def _each(self, work: Callable[[np.ndarray], np.ndarray], items: np.ndarray, size: int) -> np.ndarray:
        return np.concatenate(list(self.pool.map(work, batches(items, size))))

    def sets(self, known: list[np.ndarray], origins: np.ndarray) -> np.ndarray:
        sets = asking = np.arange(len(self.images))
        fingerprinter = Fingerprinter.fitted(self.thumbnails)
        index = FingerprintIndex.of(
            self._each(lambda rows: fingerprinter.fingerprints(self.thumbnails[rows], 1)[:, 0], sets, 1024)
        )
        limits, is_varied = np.tile(STRICT, (len(sets), 1)), None
        for _ in range(MOST_ROUNDS):
            pairs = self._each(
                partial(self._candidates, fingerprinter, index, np.array([sets, *known])), asking, 2048
            )
            unlike = pairs["correlation"][:, :FEWEST_CANDIDATES] < UNLIKE
            if is_varied is None:
                is_varied = len(sets) >= CROWD and unlike.mean() > 0.5
            if is_varied:
                limits[asking[unlike.mean(axis=1) >= 0.5]] = LENIENT
            else:
                # Among studio portraits, a copy with black fill correlates less than a stranger does.
                pairs["promising"] = pairs["correlation"] >= HOPELESS
            sets = self._join(sets, pairs, limits)
            # Where copies took up a picture's candidates, they may have hidden others.
            taken = pairs["promising"] & (sets[pairs["fixed"]] == sets[asking, None])
            asking = asking[taken.mean(axis=1) > 0.5]
            if not len(asking) or not sets.any():
                break
        by_corners = partial(self._by_corners, fingerprinter, index, np.array([sets, *known]))
        sets = self._join(sets, self._each(by_corners, np.arange(len(sets)), 2048), limits)
        return self._join_by_origin(sets, known, origins, limits)

    def _join_by_origin(
        self, sets: np.ndarray, known: list[np.ndarray], origins: np.ndarray, limits: np.ndarray
    ) -> np.ndarray:
        order = np.argsort(origins, kind="stable")
        # Each with the two before it, so that one failed comparison does not break a family's chain.
        for gap in (1, 2):
            ends = np.array([order[gap:], order[:-gap]])
            apart = np.all([ids[ends[0]] != ids[ends[1]] for ids in (sets, *known)], axis=0)
            ends = ends[:, apart & (origins[ends[0]] == origins[ends[1]])]
            if ends.size:
                sets = self._join(sets, self._each(self._in_every_view, ends.T, 32), limits)
        return sets

    def _candidates(
        self, fingerprinter: Fingerprinter, index: FingerprintIndex, known: np.ndarray, rows: np.ndarray
    ) -> np.ndarray:
        most = min(max(PAIRS // len(self.images), FEWEST_CANDIDATES), MOST_CANDIDATES)
        found = index.search(rows, fingerprinter.fingerprints(self.thumbnails[rows], VIEWS), known, most)
        return self._laid_over(rows, found, self._leads(found))

    def _by_corners(
        self, fingerprinter: Fingerprinter, index: FingerprintIndex, known: np.ndarray, rows: np.ndarray
    ) -> np.ndarray:
        """The likeliest twin of each corner, as it is or mirrored."""
        best, leads = [], []
        for corner in _CORNERS:
            parts = batches(self.thumbnails[rows], 256)
            windows = np.concatenate([warped(each, np.tile(corner, (len(each), 1, 1))) for each in parts])
            found = index.search(rows, fingerprinter.fingerprints(windows, 2), known, FEWEST_CANDIDATES)
            best.append([each[:, 0] for each in found])
            leads.append(self._leads(found)[:, 0])
        pictures, views, likeness = map(np.column_stack, zip(*best, strict=True))
        tried = np.column_stack(leads)
        return self._laid_over(rows, Neighbours(pictures, views, np.where(tried, likeness, -np.inf)), tried)

    def _leads(self, found: Neighbours) -> np.ndarray:
        fourth = found.likeness[:, :FEWEST_CANDIDATES][:, -1:]
        return (len(self.images) <= SMALL_SET) | (found.likeness > fourth + LEAD)

    def _in_every_view(self, ends: np.ndarray) -> np.ndarray:
        pictures, views = np.broadcast_arrays(ends[:, 1:], np.arange(VIEWS))
        found = Neighbours(pictures, views, np.ones(views.shape))
        return self._laid_over(ends[:, 0], found, np.ones(views.shape, bool))[:, :2]

    def _laid_over(self, rows: np.ndarray, found: Neighbours, leads: np.ndarray) -> np.ndarray:
        """A row of pairs for each picture, roughly aligned and best first. `leads` are tried harder."""
        pairs = np.zeros(found.pictures.shape, _PAIR)
        pairs["moving"], pairs["view"], pairs["fixed"] = rows[:, None], found.views, found.pictures
        exists = np.isfinite(found.likeness)
        self._overlay(pairs, exists, _IN_PLACE)
        self._overlay(pairs, exists & leads & (pairs["correlation"] < PROMISING), _DISPLACED)
        pairs["promising"] = pairs["correlation"] >= np.where(leads, HOPELESS, PROMISING)
        best = np.argsort(-pairs["correlation"], axis=1, kind="stable")
        return np.take_along_axis(pairs, best, axis=1)

    def _overlay(self, pairs: np.ndarray, chosen: np.ndarray, starts: np.ndarray) -> None:
        flat = pairs.reshape(-1)
        for places in batches(np.flatnonzero(chosen), 256):
            flat["transform"][places], flat["correlation"][places] = overlay(
                *_both(self.outlines, flat[places]), starts
            )

    def _join(self, sets: np.ndarray, pairs: np.ndarray, limits: np.ndarray) -> np.ndarray:
        """Each picture's best pair goes first, since that often makes its others needless."""
        tried = np.empty(0, int)
        for columns in np.split(pairs, [1, 2], axis=1):
            wave = columns.ravel()
            wave = wave[wave["promising"] & (sets[wave["moving"]] != sets[wave["fixed"]])]
            ends = np.sort([wave["moving"], wave["fixed"]], axis=0)
            names, first = np.unique(
                (ends[0] * len(sets) + ends[1]) * VIEWS + wave["view"], return_index=True
            )
            wave, tried = wave[first[~np.isin(names, tried)]], np.concatenate([tried, names])
            if len(wave):
                copies = wave[self._each(partial(self._are_copies, limits), wave, 64)]
                sets = joined(sets, copies["moving"], copies["fixed"])
        return sets

    def _are_copies(self, limits: np.ndarray, pairs: np.ndarray) -> np.ndarray:
        found = difference(*_both(self.thumbnails, pairs), pairs["transform"])
        detail, shading = np.maximum(limits[pairs["moving"]], limits[pairs["fixed"]]).T
        alike = (found.detail <= detail) & (found.shading <= shading) & (found.area >= LEAST_AREA)
        picture = partial(bare, self.images, side=close_look.USEFUL_SIDE)
        pictures = (
            (picture(fixed), viewed(picture(moving), view))
            for moving, view, fixed in pairs[alike][["moving", "view", "fixed"]].tolist()
        )
        alike[alike.copy()] = close_look.agree(pictures, found.spot[alike], found.transforms[alike])
        return alike
