"""Support vector machines, one for each pair of classes.

`smo` solves large ones, and a search's trials. A single small one goes to libsvm, and spares loading Numba.
"""

import warnings
from collections.abc import Callable, Sequence
from functools import cache, partial
from itertools import combinations
from typing import Any, Literal, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from emostudy.bounds import Positive
from emostudy.models.base import Classifier
from emostudy.models.generation import Keep, Member, SharedFold
from emostudy.models.libsvm import libsvm
from emostudy.models.matrices import blocks, softmax

# Up to this many rows one kernel matrix serves all pairs of classes.
SHARED_ROWS = 3000
# With 100 more per row. A large c on overlapping classes could otherwise hold a trial for hours.
MAX_STEPS = 100_000
# In units of the margin, for up to `SHARED_ROWS`. It is libsvm's default.
TOLERANCE = 1e-3
# From margins to log-odds.
SHARPNESS = 2.0
STRIP_ROWS = 256


class Svm(Classifier):
    """Support vector machine with an RBF or a linear kernel."""

    keeps_training_features = True

    def __init__(
        self,
        c: Positive = 3.0,
        gamma: Positive | Literal["scale"] = "scale",
        kernel: Literal["rbf", "linear"] = "rbf",
    ) -> None:
        self.c = c
        self.gamma = gamma
        self.kernel = kernel

    def fit(self, X: Any, y: Any, shared: dict[Any, np.ndarray] | None = None) -> Self:
        """Small fits on the same rows that are given the same `shared` compute their distances once."""
        (rows, codes), shared = self._training_set(X, y), {} if shared is None else shared
        self.gamma_ = self._gamma(rows)
        self.origin_ = rows.mean(axis=0, dtype=np.float64)
        if len(rows) <= SHARED_ROWS:
            if (key := ("svm", self.kernel, "fit")) not in shared:
                centred = rows - self.origin_
                shared[key] = self._geometry(centred, centred)
            gram = self._kernel(shared[key], self.gamma_)
            coefficients, self.intercepts_ = _solve(gram, codes, self.c)
        else:
            centred = rows - self.origin_.astype(rows.dtype)
            coefficients, self.intercepts_ = self._solve_large(centred, codes, self.gamma_, _not_kept)
        support = coefficients.any(axis=1)
        self.support_vectors_, self.coefficients_ = rows[support], coefficients[support]
        return self

    def _solve_large(
        self, centred: np.ndarray, codes: np.ndarray, gamma: float, keep: Keep
    ) -> tuple[np.ndarray, np.ndarray]:
        from emostudy.models.smo.solver import solve

        coefficients, intercepts, converged = solve(
            centred, codes, self._geometry, gamma * (self.kernel == "rbf"), self.c, _most_steps, keep
        )
        if not converged:
            _warn_of_the_limit()
        return coefficients, intercepts

    def _probabilities(self, rows: np.ndarray) -> np.ndarray:
        support = self.support_vectors_ - self.origin_
        margins = [
            self._kernel(self._geometry(rows[block] - self.origin_, support), self.gamma_)
            @ self.coefficients_
            for block in blocks(len(rows), len(support))
        ]
        return _couple(np.concatenate(margins) + self.intercepts_, len(self.classes_))

    @staticmethod
    def compiled_modules(in_populations: bool, masked: bool) -> list[str]:
        return ["emostudy.models.smo.loops"] * in_populations

    @classmethod
    def score_population(cls, members: Sequence[Member]) -> list[np.ndarray]:
        found = []
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", ConvergenceWarning)
            for member in members:
                found.append(member.model._score(member))
                member.converged = not any(each.category is ConvergenceWarning for each in caught)
                caught.clear()
        return found

    def _score(self, member: Member) -> np.ndarray:
        fold = member.fold
        train, held_out = member.features(fold.train), member.features(fold.held_out)

        def reuse(key: str, compute: Callable[[], np.ndarray]) -> np.ndarray:
            return fold.once(("svm", self.kernel, key), compute) if member.plain else compute()

        gamma = reuse("scale", lambda: np.array(self._gamma(train))) if self.gamma == "scale" else self.gamma
        if len(train) > SHARED_ROWS:
            return self._score_large(train, fold.codes, held_out, float(gamma), reuse)
        if len(train) * (len(train) + len(held_out)) > 2 * SHARED_ROWS**2:
            return type(self)(**self.get_params()).fit(train, fold.codes).predict_proba(held_out)
        return self._score_small(train, fold, held_out, float(gamma), reuse)

    def _score_small(
        self, train: np.ndarray, fold: SharedFold, held_out: np.ndarray, gamma: float, keep: Keep
    ) -> np.ndarray:
        from emostudy.models.smo import loops

        def geometry() -> np.ndarray:
            by_class = train[fold.codes.argsort(kind="stable")]
            centred = np.concatenate([by_class, held_out]) - train.mean(axis=0, dtype=np.float64)
            return self._geometry(centred, centred[: len(train)]).astype(np.float32)

        starts, kernel = fold.class_starts, keep("geometry", geometry).copy()
        classes = len(starts) - 1
        loops.to_kernel(kernel.reshape(-1), gamma * (self.kernel == "rbf"))
        if not np.isfinite(kernel).all():
            return np.full((len(held_out), classes), np.nan)
        coefficients, intercepts = np.zeros((len(train), pairs := len(_pairs(classes)))), np.zeros(pairs)
        limits = TOLERANCE, _most_steps(len(train))
        if not loops.solve_whole_pairs(kernel, starts, self.c, *limits, coefficients, intercepts):
            _warn_of_the_limit()
        return _couple(kernel[len(train) :] @ coefficients + intercepts, classes)

    def _score_large(
        self, train: np.ndarray, codes: np.ndarray, held_out: np.ndarray, gamma: float, keep: Keep
    ) -> np.ndarray:
        from emostudy.models.smo import loops, solver

        origin = keep("origin", lambda: train.mean(axis=0, dtype=np.float64).astype(train.dtype))
        train, margins = train - origin, []
        if not np.isfinite(origin).all():
            return np.full((len(held_out), codes.max() + 1), np.nan)
        coefficients, intercepts = self._solve_large(train, codes, gamma, keep)
        keep = keep if solver.fits_in_memory(len(train) * max(len(train), len(held_out))) else _not_kept
        for first in range(0, len(held_out), STRIP_ROWS):
            queries = held_out[first : first + STRIP_ROWS] - origin
            strip = keep(f"held out {first}", partial(self._geometry, queries, train)).copy()
            loops.to_kernel(strip.reshape(-1), gamma * (self.kernel == "rbf"))
            margins.append(strip @ coefficients.astype(np.float32))
        return _couple(np.concatenate(margins) + intercepts, codes.max() + 1)

    def _gamma(self, rows: np.ndarray) -> float:
        if self.gamma == "scale":
            return 1 / (rows.shape[1] * float(rows.var(dtype=np.float64)) or 1.0)
        return float(self.gamma)

    def _geometry(self, rows: np.ndarray, others: np.ndarray) -> np.ndarray:
        """The part of the kernel that is free of gamma: dot products, or minus the squared distances."""
        products = rows @ others.T
        if self.kernel == "rbf":
            products *= 2
            products -= np.einsum("rf,rf->r", rows, rows)[:, None]
            products -= np.einsum("rf,rf->r", others, others)
            np.minimum(products, 0, out=products)
        return products

    def _kernel(self, geometry: np.ndarray, gamma: float) -> np.ndarray:
        if self.kernel == "linear":
            return geometry
        exponents = geometry * gamma
        # Lower exponents change no sum, and their subnormal results are slow to compute with.
        return np.exp(np.maximum(exponents, -80, out=exponents), out=exponents)


@cache
def _pairs(classes: int) -> np.ndarray:
    """The pairs of classes, in libsvm's order."""
    return np.array(list(combinations(range(classes), 2)), int).reshape(-1, 2)


@cache
def _duels(classes: int) -> tuple[np.ndarray, np.ndarray]:
    """For each class and each of its rivals: their pair, and the sign of a margin in the class's favour."""
    _, pair, side = np.nonzero(_pairs(classes) == np.arange(classes)[:, None, None])
    return pair.reshape(classes, -1), 1.0 - 2 * side.reshape(classes, -1)


def _not_kept(key: str, compute: Callable[[], np.ndarray]) -> np.ndarray:
    return compute()


def _most_steps(rows: int) -> int:
    return MAX_STEPS + 100 * rows


def _warn_of_the_limit() -> None:
    warnings.warn("the SVM stopped at its limit of steps", ConvergenceWarning, stacklevel=2)


def _solve(gram: np.ndarray, codes: np.ndarray, c: float) -> tuple[np.ndarray, np.ndarray]:
    """Coefficients (rows, pairs) and intercepts, from the kernel matrix."""
    classes = codes.max() + 1
    coefficients = np.zeros((len(codes), len(_pairs(classes))))
    if classes == 1:
        return coefficients, np.zeros(0)
    libsvm.set_verbosity_wrap(0)
    support, _, _, duals, intercepts, _, _, gave_up, _ = libsvm.fit(
        gram,
        codes.astype(np.float64),
        kernel="precomputed",
        C=c,
        tol=TOLERANCE,
        max_iter=_most_steps(len(codes)),
        cache_size=500,
    )
    if gave_up:
        _warn_of_the_limit()
    coefficients[support[:, None], _duels(classes)[0][codes[support]]] = duals.T
    return coefficients, intercepts


def _couple(margins: np.ndarray, classes: int) -> np.ndarray:
    """Probabilities from each class's worst margin, so a class that beats every rival comes first."""
    if classes == 1:
        return np.ones((len(margins), 1))
    pair, sign = _duels(classes)
    worst = (margins.T[pair] * sign[..., None]).min(axis=1)
    return softmax(SHARPNESS * worst.T)
