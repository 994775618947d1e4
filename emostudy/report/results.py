"""Each arm's score and interval."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from emostudy.report import evidence
from emostudy.report.classification import all_metrics
from emostudy.report.inference import median, median_interval, wilson
from emostudy.report.spreads import over_people
from emostudy.store.manifest import ArmRecord
from emostudy.store.table_reader import Predictions, Run

RANGES = {"mcc": (-1.0, 1.0), "log_loss": (0.0, math.inf), "value": (-math.inf, math.inf)}


@dataclass(eq=False)
class ArmResult:
    arm: ArmRecord
    label: str  # its name within its group
    runs: list[Run]  # done and failed
    predictions: list[Predictions] = field(default_factory=list)  # of the complete seeds
    # None until a seed is complete. Until then the score is that of whichever runs are done.
    evidence: evidence.Evidence | None = None
    score: float = math.nan
    low: float = math.nan
    high: float = math.nan
    validation: float = math.nan  # what the search saw
    validation_metric: float = math.nan  # the same without any penalty, to set beside the test score
    metrics: dict[str, float] = field(default_factory=dict)
    rank: int | None = None

    @property
    def done(self) -> list[Run]:
        return [run for run in self.runs if run["status"] == "done"]

    @property
    def planned(self) -> int:
        return self.arm.seeds * self.arm.folds

    @property
    def cost(self) -> float:
        """The score, turned so that less is better, and rounded so that float noise breaks no tie."""
        score = float(f"{self.score:.12g}") if self.arm.data else self.score
        if self.arm.precision:
            score = round(score, round(-math.log10(self.arm.precision)))
        return math.inf if math.isnan(score) else -score if self.arm.maximize else score


def score_range(metric: str) -> tuple[float, float]:
    return RANGES.get(metric, (0.0, 1.0))


def is_counted(metric: str) -> bool:
    """Whether it comes from counts of right and wrong answers."""
    return math.isfinite(widest_gap(metric))


def widest_gap(metric: str) -> float:
    least, most = score_range(metric)
    return most - least


def average(arm: ArmRecord, values: Iterable[float]) -> float:
    """A function's values span magnitudes, and so get the median."""
    finite = np.array([value for value in values if math.isfinite(value)])
    return float(finite.mean() if arm.data else median(finite)) if len(finite) else math.nan


def _interval(result: ArmResult, found: evidence.Evidence) -> tuple[float, float]:
    arm, score = result.arm, result.score
    if not arm.data:
        low, high = median_interval(found.runs[:, 0])
        return float(low), float(high)
    runs, clusters, samples = (each[None] for each in found.over(found.seeds))
    spread = over_people(runs, clusters, samples, is_counted(arm.metric))
    if not spread:
        return math.nan, math.nan
    least, most = score_range(arm.metric)
    # All right or all wrong shows no variance, which is not certainty.
    if (least, most) == (0, 1) and score in (0, 1):
        bounds = wilson(score, clusters.size)
        return (0.0, float(bounds[1])) if score == 0 else (float(bounds[0]), 1.0)
    half = spread.half_width().item()
    return max(score - half, least), min(score + half, most)


def result_of(arm: ArmRecord, label: str, runs: list[Run], by_seed: dict[int, Predictions]) -> ArmResult:
    result = ArmResult(arm, label, runs)
    used = result.done
    if arm.data:
        done_seeds = [run["seed"] for run in used]
        complete = {seed: seen for seed, seen in by_seed.items() if done_seeds.count(seed) == arm.folds}
        if complete:
            result.predictions = list(complete.values())
            result.evidence = evidence.from_predictions(arm.metric, complete)
            result.metrics = all_metrics(result.predictions)
    elif found := evidence.from_runs(runs, 1, "test_score"):
        result.evidence, result.metrics = found, {arm.metric: average(arm, found.runs[:, 0])}

    if result.evidence:
        used = [run for run in used if run["seed"] in result.evidence.seeds]
        result.score = result.metrics[arm.metric]
        result.low, result.high = _interval(result, result.evidence)
    else:
        result.score = average(arm, [run["test_score"] for run in used])
    result.validation = average(arm, [run["validation_score"] for run in used])
    result.validation_metric = average(arm, [run["validation_metric"] for run in used])
    return result
