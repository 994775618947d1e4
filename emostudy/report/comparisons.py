"""Pairs up arms, seed by seed, and picks each pair's test by the study's design."""

import math
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import cache
from typing import Protocol

import numpy as np

from emostudy.report import inference, spreads
from emostudy.report.design import FEWEST_UNITS, fewest_signs
from emostudy.report.evidence import Evidence
from emostudy.report.layout import grouped
from emostudy.report.paired import MeanTest, SignedRankTest, SignTest
from emostudy.report.rank_tests import signed_rank
from emostudy.report.results import ArmResult, is_counted, widest_gap
from emostudy.report.spreads import CLUSTERS, FOLDS, SEEDS
from emostudy.report.verdicts import Batch, Comparison, judge, pairs_of
from emostudy.store.manifest import ArmRecord

NO_DIFFERENCE = "same score on every test sample"
ONE_RANDOM_SEED = "one seed of random training"
NOISE = 1e-12
# How far a search might fall short of its rival in a run that was not seen.
WORST_SEARCH = 0.1
# How many values the arrays of pairs may hold at once, and how many pairs.
BATCH_VALUES, BATCH_PAIRS = 2_000_000, 20_000

Pairs = list[Comparison]


class Scored(Protocol):
    arm: ArmRecord
    score: float

    @property
    def evidence(self) -> Evidence | None: ...


def _untested(pairs: Pairs, reason: str) -> None:
    for pair in pairs:
        pair.note = reason


def _margins(pairs: Pairs) -> np.ndarray:
    return np.array([pair.margin for pair in pairs])


def _signs(pairs: Pairs, gains: np.ndarray, noun: str) -> SignTest | None:
    wins, losses, count = (gains > 0).sum(-1), (gains < 0).sum(-1), gains.shape[-1]
    for pair, won, lost in zip(pairs, wins.tolist(), losses.tolist(), strict=True):
        pair.wins, pair.losses, pair.ahead = won, lost, won > lost
    if count < fewest_signs():
        _untested(pairs, f"too few {noun}")
        return None
    margins = _margins(pairs)[:, None]
    above, below = (count - (each < margins).sum(-1) for each in (gains, -gains))
    return SignTest(wins, losses, count, above, below, {noun: count})


def _medians(pairs: Pairs, runs: np.ndarray, arm: ArmRecord) -> SignTest | None:
    # Runs that end in one local optimum differ only by rounding.
    differences = np.where(np.abs(runs[..., 0]) < (arm.precision or 0), 0.0, runs[..., 0])
    estimates = inference.median(differences), *inference.median_interval(differences)
    for pair, row in zip(pairs, np.transpose(estimates).tolist(), strict=True):
        pair.difference, pair.low, pair.high = row
    gains = differences if arm.maximize else -differences
    if not (signs := _signs(pairs, gains, SEEDS)):
        return None
    p_values, z = np.transpose(list(map(signed_rank, gains)))
    for pair, score in zip(pairs, z.tolist(), strict=True):
        pair.ahead = score > 0
    return SignedRankTest(**vars(signs), p_values=p_values, z=z)


def _means(pairs: Pairs, estimate: np.ndarray, arm: ArmRecord, spread: spreads.Spread | None) -> np.ndarray:
    """Gives each pair its difference and any interval."""
    estimate = np.where(np.abs(estimate) < NOISE, 0, estimate)
    half, widest = spread.half_width() if spread else math.nan, widest_gap(arm.metric)
    columns = estimate, np.maximum(estimate - half, -widest), np.minimum(estimate + half, widest)
    for pair, row in zip(pairs, np.transpose(columns).tolist(), strict=True):
        pair.difference, pair.low, pair.high = row
        pair.ahead = (pair.difference > 0) == arm.maximize
    return estimate


def _on_runs(pairs: Pairs, runs: np.ndarray, arm: ArmRecord) -> MeanTest | None:
    seeds, folds = runs.shape[-2:]
    spread = spreads.over_runs(runs) if seeds > 1 and seeds * folds >= fewest_signs() else None
    estimate = _means(pairs, runs.mean((1, 2)), arm, spread)
    gains = runs if arm.maximize else -runs
    wins, losses = (gains > NOISE).sum((1, 2)), (gains < -NOISE).sum((1, 2))
    for pair, won, lost in zip(pairs, wins.tolist(), losses.tolist(), strict=True):
        pair.wins, pair.losses = won, lost
    if not spread:
        _untested(pairs, "too few seeds")
        return None
    least_p = np.minimum(2.0 ** (1 - wins - losses), 1)
    return MeanTest(
        estimate,
        _margins(pairs),
        spread,
        {SEEDS: seeds},
        SEEDS,
        seeds * folds,
        WORST_SEARCH,
        least_p,
        doubt=0.5,
    )


def _on_people(pairs: Pairs, differences: list[np.ndarray], sides: list[ArmResult]) -> MeanTest | None:
    (runs, clusters, samples), arm = differences, sides[0].arm
    (seeds, folds), people = runs.shape[-2:], clusters.shape[-1]
    spread = spreads.over_people(runs, clusters, samples, is_counted(arm.metric))
    lone = seeds == folds == 1 and any(each.arm.seeded is not False for each in sides)
    estimate = _means(pairs, runs.mean((1, 2)), arm, None if lone else spread)
    if not spread:
        _untested(pairs, f"fewer than {FEWEST_UNITS} {FOLDS if folds > 1 else CLUSTERS}")
        return None
    if lone:
        _untested(pairs, ONE_RANDOM_SEED)
        return None
    # The same gap everywhere leaves a t-test nothing to divide by.
    flat = (np.ptp(clusters, axis=-1) < NOISE * people) & (np.ptp(runs, axis=(1, 2)) < NOISE * folds)
    for row in np.flatnonzero(flat).tolist():
        if estimate[row]:
            pairs[row].note = "same gap everywhere: sign test over clusters"
        elif not samples[row].any():
            pairs[row].note = NO_DIFFERENCE
    sizes = {CLUSTERS: people} | ({FOLDS: folds} if folds > 1 else {}) | ({SEEDS: seeds} if seeds > 1 else {})
    worst = widest_gap(arm.metric) if is_counted(arm.metric) else np.abs(samples).max(-1).clip(1)
    least_p = np.where(flat, 2.0 ** (1 - people), 0)
    return MeanTest(estimate, _margins(pairs), spread, sizes, CLUSTERS, people, worst, least_p)


def _pair_up(ranked: Sequence[Scored], baseline: str | None) -> Pairs:
    by_name = {each.arm.name: each for each in ranked}
    pairs = []
    for names in pairs_of(list(by_name), baseline):
        one, other = (by_name[name] for name in names)
        margin = min(one.arm.margin or 0, other.arm.margin or 0) or math.nan
        pairs.append(Comparison(*names, math.nan, margin))
    return pairs


def _differences(
    ranked: Sequence[Scored], pairs: Pairs, kind: Callable[[str], Hashable] = bool
) -> Iterator[tuple[Pairs, list[np.ndarray]]]:
    """Pairs in batches with the same seeds and `kind`s of arm, and their evidence, subtracted."""
    found = {each.arm.name: each.evidence for each in ranked if each.evidence}
    scores = {each.arm.name: each.score for each in ranked}

    @cache
    def in_both(one: tuple[int, ...], other: tuple[int, ...]) -> tuple[int, ...]:
        return tuple(sorted({*one} & {*other}))

    @cache
    def averaged(name: str, seeds: tuple[int, ...]) -> list[np.ndarray]:
        return found[name].over(seeds)

    def shared(pair: Comparison) -> tuple[int | None, tuple[int, ...], Hashable]:
        one, other = found[pair.arm], found[pair.other]
        test_set = one.test_set if one.test_set == other.test_set else None
        return test_set, in_both(one.seeds, other.seeds), frozenset((kind(pair.arm), kind(pair.other)))

    for (test_set, seeds, _), alike in grouped(pairs, shared).items():
        if test_set is None or not seeds:
            for pair in alike:
                pair.difference = float(inference.gap(scores[pair.arm], scores[pair.other]))
            _untested(alike, "different test samples" if seeds else "no complete seed in common")
            continue
        values = sum(each.size for each in averaged(alike[0].arm, seeds))
        step = min(max(BATCH_VALUES // values, 1), BATCH_PAIRS)
        for start in range(0, len(alike), step):
            batch = alike[start : start + step]
            arms = zip(*(averaged(pair.arm, seeds) for pair in batch), strict=True)
            others = zip(*(averaged(pair.other, seeds) for pair in batch), strict=True)
            yield batch, [inference.gap(np.array(a), np.array(b)) for a, b in zip(arms, others, strict=True)]


def compare_arms(ranked: list[ArmResult], baseline: str | None, looks: int = 1) -> Pairs:
    """Test scores, or a function's best values: every pair, or every arm with the baseline."""
    results, pairs = {each.arm.name: each for each in ranked}, _pair_up(ranked, baseline)

    def randomness(name: str) -> Hashable:
        return results[name].arm.seeded

    batches: list[Batch] = []
    for batch, differences in _differences(ranked, pairs, randomness):
        sides = [results[batch[0].arm], results[batch[0].other]]
        arm = sides[0].arm
        test = _on_people(batch, differences, sides) if arm.data else _medians(batch, differences[0], arm)
        batches += [(batch, test)] if test else []
    # Over folds the error is mostly that of the people, who are the same at every look.
    judge(batches, looks if ranked and ranked[0].arm.folds == 1 else 1)
    return pairs


def compare_searches(contests: list[tuple[Sequence[Scored], str | None]], looks: int = 1) -> list[Pairs]:
    """Best validation scores, within each set of arms and its baseline. All the sets are one family."""
    families = [_pair_up(ranked, baseline) for ranked, baseline in contests]
    batches: list[Batch] = []
    for (ranked, _), pairs in zip(contests, families, strict=True):
        for batch, (runs,) in _differences(ranked, pairs):
            arm = ranked[0].arm
            test = _on_runs(batch, runs, arm) if arm.data else _medians(batch, runs, arm)
            batches += [(batch, test)] if test else []
    judge(batches, looks)
    return families


def _on_folds(pairs: Pairs, runs: np.ndarray, arm: ArmRecord) -> MeanTest | None:
    """For a score of a whole fold, to which no person has a share of their own."""
    by_fold, folds = runs.mean(1), runs.shape[-1]
    spread = spreads.over_folds(by_fold) if folds >= FEWEST_UNITS else None
    estimate = _means(pairs, by_fold.mean(-1), arm, spread)
    if not spread:
        _untested(pairs, f"fewer than {FEWEST_UNITS} {FOLDS}")
        return None
    least_p = np.where(np.ptp(by_fold, axis=-1) < NOISE, 2.0 ** (1 - folds), 0)
    sizes = {CLUSTERS: arm.test_clusters, FOLDS: folds}
    return MeanTest(estimate, _margins(pairs), spread, sizes, FOLDS, folds, 1.0, least_p)


def compare_fronts(ranked: Sequence[Scored], baseline: str | None) -> Pairs:
    """Hypervolumes."""
    pairs, batches = _pair_up(ranked, baseline), list[Batch]()
    for batch, (runs,) in _differences(ranked, pairs):
        arm = ranked[0].arm
        test = _on_folds(batch, runs, arm) if arm.data else _medians(batch, runs, arm)
        batches += [(batch, test)] if test else []
    judge(batches)
    return pairs


def compare_ranks(ranks: dict[str, np.ndarray], baseline: str | None, looks: int = 1) -> Pairs:
    """Sign tests on each contender's rank per task. A difference is one of mean ranks."""
    names = pairs_of(list(ranks), baseline)
    pairs = [Comparison(arm, other, float((ranks[arm] - ranks[other]).mean())) for arm, other in names]
    if pairs and (
        test := _signs(pairs, np.array([ranks[other] - ranks[arm] for arm, other in names]), "tasks")
    ):
        judge([(pairs, test)], looks)
    return pairs
