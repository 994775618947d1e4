"""What an arm's runs say about its score, in the form that intervals and paired tests work on."""

import math
from dataclasses import dataclass, field
from operator import itemgetter

import numpy as np

from emostudy import metrics
from emostudy.report.layout import grouped
from emostudy.store.table_reader import Predictions, Run

# Means over samples. The other metrics are computed once from all of a seed's folds, pooled.
PER_SAMPLE = ("accuracy", "log_loss", "roc_auc")


@dataclass(frozen=True)
class Evidence:
    """One row for each complete seed. A function has only its runs."""

    seeds: tuple[int, ...]
    runs: np.ndarray  # a value per fold, whose mean is the score
    # Jackknife pseudo-values: the variance of their mean is that of the score.
    clusters: np.ndarray = field(default_factory=lambda: np.empty((0, 0)))
    samples: np.ndarray = field(default_factory=lambda: np.empty((0, 0)))
    test_set: int = 0  # equal where the test samples and their folds are

    def over(self, seeds: tuple[int, ...]) -> list[np.ndarray]:
        """The runs of these seeds, and any clusters and samples averaged over them."""
        rows = [self.seeds.index(seed) for seed in seeds]
        return [self.runs[rows], *(each[rows].mean(0) for each in (self.clusters, self.samples) if each.size)]


def _pseudo_values(whole: float | np.ndarray, without: np.ndarray) -> np.ndarray:
    return len(without) * whole - (len(without) - 1) * without


def _means(values: np.ndarray, parts: np.ndarray) -> np.ndarray:
    return np.bincount(parts, values) / np.bincount(parts)


def _per_sample(metric: str, seen: Predictions) -> np.ndarray:
    if metric == "roc_auc":
        assert seen.auc is not None
        return seen.auc
    return seen.loss if metric == "log_loss" else (seen.label == seen.predicted).astype(np.float64)


def seed_score(metric: str, seen: Predictions) -> float:
    if metric in PER_SAMPLE:
        return float(_means(_per_sample(metric, seen), seen.fold).mean())
    return float(metrics.from_tally(metric, metrics.tally(seen.label, seen.predicted, len(seen.classes))))


def _without_each(metric: str, seen: Predictions, parts: np.ndarray) -> np.ndarray:
    """The pseudo-values of leaving out each fold or cluster."""
    if metric in PER_SAMPLE:
        values, weights = _per_sample(metric, seen), 1 / np.bincount(seen.fold)[seen.fold]
        totals, sizes = np.bincount(parts, values * weights), np.bincount(parts, weights)
        without = metrics.ratio(totals.sum() - totals, sizes.sum() - sizes)
    else:
        tallies = metrics.tally(seen.label, seen.predicted, len(seen.classes), parts)
        without = metrics.from_tally(metric, tallies.sum(0) - tallies)
    return _pseudo_values(seed_score(metric, seen), without)


def _runs(metric: str, seen: Predictions) -> np.ndarray:
    if metric in PER_SAMPLE:
        return _means(_per_sample(metric, seen), seen.fold)
    # Pseudo-values have a pooled metric's variance, but not quite its mean.
    values = _without_each(metric, seen, seen.fold)
    return values - values.mean() + seed_score(metric, seen)


def _samples(metric: str, seen: Predictions) -> np.ndarray:
    if metric in PER_SAMPLE:
        return _per_sample(metric, seen)
    # Leaving out a sample does the same for all samples in one cell of the confusion matrix.
    classes = len(seen.classes)
    cells, cell_of = np.unique(seen.label * classes + seen.predicted, return_inverse=True)
    single = metrics.tally(cells // classes, cells % classes, classes, np.arange(len(cells)))
    without = metrics.from_tally(metric, metrics.tally(seen.label, seen.predicted, classes) - single)
    return _pseudo_values(seed_score(metric, seen), without[cell_of])


def from_predictions(metric: str, by_seed: dict[int, Predictions]) -> Evidence:
    seeds = list(by_seed.values())
    clusters = np.unique(seeds[0].cluster, return_inverse=True)[1]
    return Evidence(
        tuple(by_seed),
        np.array([_runs(metric, seen) for seen in seeds]),
        np.array([_without_each(metric, seen, clusters) for seen in seeds]),
        np.array([_samples(metric, seen) for seen in seeds]),
        hash((seeds[0].sample.tobytes(), seeds[0].fold.tobytes())),
    )


def from_runs(runs: list[Run], folds: int, column: str) -> Evidence | None:
    """One column's scores, of the seeds that have them for every fold."""
    scored = (run for run in runs if run["status"] == "done" and math.isfinite(run[column]))
    by_seed = {seed: own for seed, own in grouped(scored, itemgetter("seed")).items() if len(own) == folds}
    scores = np.array([[run[column] for run in own] for own in by_seed.values()], float)
    return Evidence(tuple(by_seed), scores) if by_seed else None
