"""The error of a mean in each design, as docs/statistics.md defines it. A row of an array is one estimate."""

import math
from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from emostudy.report.design import ALPHA, FEWEST_UNITS

CLUSTERS, FOLDS, SEEDS = "clusters", "folds", "seeds"
SMALLEST_P = 1e-100
# A skewed tail moves t before a small sample shows it. These, over the root of the count, are added to t.
# Searches get stuck, and so have the longer tail. Over folds, Nadeau and Bengio's factor covers it.
SEARCH_SKEW, TEST_SET_SKEW = 4.5, 1.5
# Arms that never disagreed on n samples may still do so: their variance is that of two disagreements.
FEWEST_DISAGREEMENTS = 2
# How often folds may differ more than their people explain, by chance, before that widens an interval.
FOLD_EFFECT_LEVEL = 0.1


@dataclass(frozen=True)
class ErrorSource:
    variance: np.ndarray
    freedom: np.ndarray | float
    # What shrinks it, given more of them. The first also adds degrees of freedom.
    levers: tuple[str, ...]
    allowance: np.ndarray | float = 0.0

    def grown(self, levers: Collection[str], factor: np.ndarray) -> ErrorSource:
        if self.levers[0] in levers:
            freedom = (self.freedom + 1) * factor - 1
            return ErrorSource(self.variance / factor, freedom, self.levers, self.allowance / np.sqrt(factor))
        return replace(self, variance=self.variance / factor) if set(self.levers) & set(levers) else self

    def take(self, rows: np.ndarray) -> ErrorSource:
        freedom = self.freedom[rows] if isinstance(self.freedom, np.ndarray) else self.freedom
        return replace(self, variance=self.variance[rows], freedom=freedom)


def _half_width(sources: list[ErrorSource], level: float | np.ndarray) -> np.ndarray:
    return np.sqrt(
        sum(
            (each.allowance - special.stdtrit(each.freedom, level / 2)) ** 2 * each.variance
            for each in sources
        )
    )


def _p_value(sources: list[ErrorSource], size: np.ndarray, known: np.ndarray) -> np.ndarray:
    """The level at which the half-width is `size`, or `known` where that is larger."""
    with np.errstate(divide="ignore", invalid="ignore"):
        t = np.nan_to_num(size / np.sqrt(sum(each.variance for each in sources)), posinf=np.inf)
    # The answer lies between the t-tests that the sources would give, each with all of the variance.
    alone = np.clip([2 * special.stdtr(each.freedom, each.allowance - t) for each in sources], SMALLEST_P, 1)
    counts = np.array([each.variance > 0 for each in sources])
    counts |= ~counts.any(0)
    low, high = alone.min(0, where=counts, initial=1), alone.max(0, where=counts, initial=0)
    if len(rows := np.flatnonzero(high > np.maximum(low, known))):
        some, least, most = [each.take(rows) for each in sources], low[rows], high[rows]
        for _ in range(32):
            middle = np.sqrt(least * most)
            covers = _half_width(some, middle) > size[rows]
            least, most = np.where(covers, middle, least), np.where(covers, most, middle)
        high[rows] = most
    return np.maximum(high, known)


@dataclass(frozen=True)
class Spread:
    """Accounts of the error, each a sum of independent sources. The widest counts."""

    accounts: list[list[ErrorSource]]

    def half_width(self, level: float = ALPHA) -> np.ndarray:
        return np.max(np.broadcast_arrays(*(_half_width(each, level) for each in self.accounts)), axis=0)

    def p_value(self, size: np.ndarray) -> np.ndarray:
        """The level at which the half-width is `size`."""
        p = np.zeros(len(size))
        for sources in self.accounts:
            p = _p_value(sources, size, p)
        return p

    def grown(self, levers: Collection[str], factor: np.ndarray) -> Spread:
        return Spread([[each.grown(levers, factor) for each in sources] for sources in self.accounts])


def variance_of_mean(values: np.ndarray) -> np.ndarray:
    return values.var(-1, ddof=1) / values.shape[-1]


def shared_training(folds: int) -> float:
    """Nadeau and Bengio's factor on a variance, for training sets that overlap."""
    return 1 + folds / (folds - 1) if folds > 1 else 1


def _between_seeds(runs: np.ndarray) -> ErrorSource:
    """`runs` is (..., seeds, folds). The variance is pooled within folds."""
    seeds, folds = runs.shape[-2:]
    return ErrorSource(runs.var(-2, ddof=1).mean(-1) / (seeds * folds), folds * (seeds - 1), (SEEDS,))


def over_runs(runs: np.ndarray) -> Spread:
    """Folds are fixed blocks and seeds the replicates."""
    seeds, folds = runs.shape[-2:]
    within = runs.var(-2, ddof=1)
    # Satterthwaite's degrees of freedom: folds in which every seed ties add none.
    shares = within / np.maximum(within.sum(-1, keepdims=True), np.finfo(float).tiny)
    freedom = (seeds - 1) / np.maximum((shares**2).sum(-1), 1 / folds)
    pooled = replace(_between_seeds(runs), freedom=freedom, allowance=SEARCH_SKEW / math.sqrt(seeds * folds))
    # With few seeds, the one fold that varies may happen not to. The plain t-test still sees it.
    plain = ErrorSource(variance_of_mean(runs.reshape(len(runs), -1)), seeds * folds - 1, (SEEDS,))
    return Spread([[pooled], [plain]])


def over_folds(values: np.ndarray) -> Spread:
    folds = values.shape[-1]
    variance = variance_of_mean(values) * shared_training(folds)
    return Spread([[ErrorSource(variance, folds - 1, (FOLDS, CLUSTERS))]])


def over_people(runs: np.ndarray, clusters: np.ndarray, samples: np.ndarray, counted: bool) -> Spread | None:
    """The error on new people. `clusters` and `samples` hold jackknife pseudo-values, averaged over seeds.

    A `counted` metric comes from right and wrong answers.
    """
    (seeds, folds), people = runs.shape[-2:], clusters.shape[-1]
    if (folds if folds > 1 else people) < FEWEST_UNITS:
        return None
    floor = variance_of_mean(samples)
    if counted:
        floor = np.maximum(floor, FEWEST_DISAGREEMENTS / samples.shape[-1] ** 2)
    noise = [_between_seeds(runs)] if seeds > 1 else []
    if folds == 1:
        sources = [
            ErrorSource(np.maximum(variance_of_mean(clusters), floor), people - 1, (CLUSTERS,)),
            *noise,
        ]
        return Spread(
            [[replace(each, allowance=TEST_SET_SKEW / np.sqrt(each.freedom + 1)) for each in sources]]
        )

    by_fold = ErrorSource(variance_of_mean(runs.mean(-2)), folds - 1, (FOLDS, CLUSTERS))
    whole_folds = np.maximum(by_fold.variance * shared_training(folds), floor)
    if people < FEWEST_UNITS:
        return Spread([[replace(by_fold, variance=whole_folds)]])
    by_person = ErrorSource(variance_of_mean(clusters), people - 1, (CLUSTERS,))
    whole_people = np.maximum(by_person.variance * shared_training(folds), floor)
    share = _fold_effect(by_person.variance, by_fold.variance, people, folds)
    accounts = [
        [
            replace(by_person, variance=(1 - share) * whole_people),
            replace(by_fold, variance=share * whole_folds),
        ]
    ]
    # One model serves a whole fold, so no number of people averages its luck away.
    accounts.append([by_fold])
    if noise:
        # Much of what varies between seeds is single answers, which more people average away too.
        accounts.append([by_person, replace(noise[0], levers=(SEEDS, CLUSTERS))])
    return Spread(accounts)


def _fold_effect(by_person: np.ndarray, by_fold: np.ndarray, people: int, folds: int) -> np.ndarray:
    """The share of the variance between folds that is beyond what their people could explain by chance."""
    if people <= folds:
        return np.zeros(len(by_fold))
    within = np.maximum((people - 1) * by_person - (folds - 1) * by_fold, 0) / (people - folds)
    explained = special.fdtri(folds - 1, people - folds, 1 - FOLD_EFFECT_LEVEL) * within
    return np.maximum(by_fold - explained, 0) / np.maximum(by_fold, np.finfo(float).tiny)
