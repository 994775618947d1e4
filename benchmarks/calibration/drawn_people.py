"""Small studies of five classifiers, on people drawn from a large data set."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import combinations

import numpy as np
from scipy import stats
from scipy.linalg import solve

from emostudy import components
from emostudy.data.loading import load
from emostudy.data.spec import DataSpec
from emostudy.report.evidence import from_predictions
from emostudy.report.spreads import over_people, shared_training, variance_of_mean
from emostudy.store.table_reader import Predictions

FOLDS = 5
# Two pairs of these seldom disagree, which is where intervals miss most.
ARMS = ("hog ridge", "hog strong ridge", "hog and lbp ridge", "lbp ridge", "hog nearest")


@dataclass(frozen=True)
class Pool:
    """Every classifier here needs only the products of the samples' features, so those are computed once."""

    labels: np.ndarray
    people: np.ndarray
    hog: np.ndarray
    lbp: np.ndarray

    @classmethod
    def of(cls, spec: DataSpec) -> Pool:
        dataset = load(spec)
        faces = list(map(components.load("face"), dataset.images))
        products = []
        for feature in ("hog", "lbp"):
            rows = np.array(list(map(components.load(feature), faces)), np.float32)
            rows -= rows.mean(0)
            rows /= np.linalg.norm(rows, axis=1, keepdims=True)
            products.append(rows @ rows.T)
        return cls(dataset.labels, np.unique(dataset.subjects, return_inverse=True)[1], *products)

    def _guesses(self, train: np.ndarray, test: np.ndarray) -> list[np.ndarray]:
        targets = np.eye(self.labels.max() + 1, dtype=np.float32)[self.labels[train]]
        hog, lbp = (each[np.ix_(np.append(train, test), train)] for each in (self.hog, self.lbp))
        size, identity = len(train), np.eye(len(train), dtype=np.float32)
        scores = [
            kernel[size:]
            @ solve(kernel[:size] + penalty * identity, targets - targets.mean(0), assume_a="pos")
            for kernel, penalty in ((hog, 0.1), (hog, 1), ((hog + lbp) / 2, 0.1), (lbp, 0.1))
        ]
        return [*(each.argmax(1) for each in scores), self.labels[train][hog[size:].argmax(1)]]

    def studies(self, people: int, draws: int) -> Iterator[tuple[np.ndarray, ...]]:
        """For each draw, its samples' persons, folds and labels, and a row of predictions for each arm."""
        rng = np.random.default_rng(people)
        for _ in range(draws):
            place = np.argsort(rng.permutation(self.people.max() + 1))[self.people]
            rows = np.flatnonzero(place < people)
            fold, predicted = place[rows] % FOLDS, np.empty((len(ARMS), len(rows)), int)
            for each in range(FOLDS):
                predicted[:, fold == each] = self._guesses(rows[fold != each], rows[fold == each])
            yield place[rows], fold, self.labels[rows], predicted


def _differences(person: np.ndarray, fold: np.ndarray, label: np.ndarray, predicted: np.ndarray) -> list:
    """The report's evidence for each of the ten pairs: by fold, by person and by sample."""
    sample, classes = np.arange(len(label)), list(map(str, range(label.max() + 1)))
    arms = [
        from_predictions(
            "accuracy", {0: Predictions(fold, sample, person, person, label, row, sample, classes, [])}
        )
        for row in predicted
    ]
    return [
        list(map(np.subtract, one.over((0,)), other.over((0,)), strict=True))
        for one, other in combinations(arms, 2)
    ]


def over_folds(runs: np.ndarray, samples: np.ndarray, level: float) -> np.ndarray:
    """The half-width that takes the folds as the samples, for comparison."""
    variance = np.maximum(variance_of_mean(runs[:, 0]) * shared_training(FOLDS), variance_of_mean(samples))
    return stats.t.isf(level / 2, FOLDS - 1) * np.sqrt(variance)


def compare_intervals(studies: Iterable[tuple[np.ndarray, ...]]) -> Iterator[str]:
    """A pair's true difference is its mean over all draws."""
    pairs = [pair for study in studies for pair in _differences(*study)]
    runs, clusters, samples = map(np.array, zip(*pairs, strict=True))
    estimates = runs.mean((1, 2)).reshape(-1, 10)
    errors = np.abs(estimates - estimates.mean(0)).ravel()
    intervals = {
        "over folds": partial(over_folds, runs, samples),
        "over people": over_people(runs, clusters, samples, counted=True).half_width,
    }
    for name, half_width in intervals.items():
        alone, corrected = half_width(0.05), half_width(0.005)
        yield (
            f"{name}: corrected half-width {corrected.mean():.3f}, "
            f"{corrected.mean() / over_folds(runs, samples, 0.005).mean():.3f} of that over folds; "
            f"misses {np.mean(errors > corrected):.2%} corrected, {np.mean(errors > alone):.2%} at 95%"
        )
