"""What MLflow is told of an arm, a run and a trial. Never an image, and never a sample's row."""

import json
import math
import re
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from emostudy import metrics
from emostudy.store.findings import ArmSummary
from emostudy.store.folder import RunId
from emostudy.store.journal import Journal
from emostudy.store.manifest import ArmRecord
from emostudy.store.records import TrialRow
from emostudy.tracking import views

LONGEST_VALUE = 500
MOST_BATCHED_POINTS = 24
MEAN_CURVE, MEAN_CURVE_POINTS = "best_so_far over ", 60
MOST_PARAMETER_COLUMNS = 100

_JSON = json.JSONEncoder(ensure_ascii=False)

Point = tuple[str, float, int]  # metric, value, step


@dataclass
class MirroredRun:
    name: str
    params: dict[str, Any]
    points: list[Point] = field(default_factory=list)
    tags: dict[str, str] = field(default_factory=dict)
    table: dict[str, Any] | None = None
    failed: bool = False
    seconds: float = 0.0
    children: list[MirroredRun] = field(default_factory=list)
    # Name, digest, kind of source, source, schema and profile.
    dataset: tuple[str, ...] | None = None

    def ready(self, tags: dict[str, str]) -> MirroredRun:
        """With further tags, and with every key and value as MLflow accepts it."""
        if self.table:
            tags = {**tags, "mlflow.loggedArtifacts": '[{"path": "trials.json", "type": "table"}]'}
        return replace(
            self,
            name=self.name[:250],
            params={safe_key(key): as_text(value) for key, value in self.params.items()},
            points=[point for point in self.points if math.isfinite(point[1])],
            tags={key: as_text(value) for key, value in {**self.tags, **tags}.items()},
        )


def safe_key(key: str) -> str:
    """MLflow takes few characters in a key, and treats it as a path."""
    return re.sub(r"[^\w.\- :]|^\.", "_", key)[:200]


def as_text(value: Any) -> str:
    text = value if isinstance(value, str) else _JSON.encode(value)
    return (
        text
        if len(text) <= LONGEST_VALUE
        else f"{text[:LONGEST_VALUE]}… (cut; the study's tables hold it whole)"
    )


def points_of(values: dict[str, float | None]) -> list[Point]:
    return [(name, value, 0) for name, value in values.items() if value is not None and math.isfinite(value)]


def _curve_points(curves: dict[str, list[float]] | None) -> list[Point]:
    return [
        (name, value, epoch) for name, curve in (curves or {}).items() for epoch, value in enumerate(curve, 1)
    ]


def kind_of_arm(arm: ArmRecord) -> str:
    return views.LEAKY_ARM if arm.data and arm.data.leaks else views.ARM


def of_arm(arm: ArmRecord) -> MirroredRun:
    params = {
        "method": arm.method,
        "optimizer": arm.optimizer or "none",
        "budget": f"{arm.seconds:g} s" if arm.seconds else arm.budget,
        "metric": arm.metric,
    }
    tags = {}
    if arm.data:
        params |= {"data": arm.data.name, "split": arm.data.split, "validation": arm.data.validation}
        tags = {"leaky": ", ".join(arm.data.leaks)} if arm.data.leaks else {}
        tags |= {"synthetic": "true"} if arm.data.synthetic else {}
    name = f"{arm.name} (leaky)" if "leaky" in tags else arm.name
    mirrored = MirroredRun(
        name, {**params, **arm.axes, "arm": arm.name}, tags=tags | {views.KIND: kind_of_arm(arm)}
    )
    if data := arm.data:
        profile = json.dumps({"samples": data.samples, "subjects": data.subjects, "classes": data.classes})
        mirrored.dataset = (data.name[:250], data.digest[:16], "code", '{"tags": {}}', "", profile)
    return mirrored


def of_run(arm: ArmRecord, run: RunId, journal: Journal) -> MirroredRun:
    row, final, trials = journal.run(run.key), journal.final(run.key), journal.trials(run.key)
    best = {f"best.{name}": value for name, value in json.loads(row.get("best_params") or "{}").items()}
    whole = of_arm(arm)
    params = {
        "optimizer": whole.params["optimizer"],
        **arm.axes,
        "arm": arm.name,
        "seed": run.seed,
        "fold": run.fold,
    }
    measured = (
        "test_score",
        "validation_score",
        "trials",
        "distinct_trials",
        "failed_trials",
        "features_kept",
        "size",
        "latency",
    )
    points = points_of(
        {name: row.get(name) for name in measured} | _test_metrics(arm, final.get("predictions"))
    )
    mirrored = MirroredRun(f"{arm.name} · seed {run.seed} · fold {run.fold}", params | best)
    mirrored.tags = whole.tags | {views.KIND: views.RUN}
    mirrored.points = points + _best_so_far(trials, arm, row["trials"]) + _curve_points(final.get("curves"))
    mirrored.failed, mirrored.seconds = row["status"] == "failed", row["seconds"]
    if mirrored.failed:
        mirrored.tags["error"] = _first_line(row["error"])
    if arm.batched:
        return mirrored
    if trials:
        mirrored.table = _table_of(trials)
    mirrored.children = [
        _of_trial(trial) for trial in trials if trial.curves or (arm.on_tune and trial.seconds)
    ]
    return mirrored


def _first_line(error: str) -> str:
    """The rest is what the trial printed, which may be a sample's row."""
    return error.partition("\n")[0]


def _table_of(trials: list[TrialRow]) -> dict[str, Any]:
    # A population's late trials are mostly repeats.
    chosen = {text: json.loads(text or "{}") for text in dict.fromkeys(trial.params for trial in trials)}
    names = list(dict.fromkeys(name for params in chosen.values() for name in params))[
        :MOST_PARAMETER_COLUMNS
    ]
    cells = {text: [_as_cell(params.get(name)) for name in names] for text, params in chosen.items()}
    first, last = ["trial", "score"], ["status", "seconds", "error"]
    rows = [
        [
            trial.trial,
            trial.score if math.isfinite(trial.score) else None,
            *cells[trial.params],
            trial.status,
            trial.seconds,
            trial.error and _first_line(trial.error),
        ]
        for trial in trials
    ]
    # MLflow's page reads a dot as a path into the row, and shows an empty column.
    headings = [f"parameter {name}" if name in first + last else name.replace(".", "/") for name in names]
    return {"columns": first + headings + last, "data": rows}


def _as_cell(value: Any) -> Any:
    is_plain = value is None or (type(value) in (int, float) and math.isfinite(value))
    return value if is_plain else as_text(value)


def _of_trial(trial: TrialRow) -> MirroredRun:
    points = points_of({"score": trial.score}) + _curve_points(trial.curves)
    tags = {views.KIND: views.TRIAL, "trial_status": trial.status}
    tags |= {"error": _first_line(trial.error)} if trial.error else {}
    return MirroredRun(
        f"trial {trial.trial}",
        json.loads(trial.params or "{}"),
        points,
        tags,
        None,
        trial.status == "failed",
        trial.seconds,
    )


def _corners(trials: list[TrialRow], arm: ArmRecord, count: int) -> dict[int, float]:
    """The curve's corners, since MLflow joins points with straight lines. A step is a trial's number."""
    corners: dict[int, float] = {}
    best = None
    for trial in trials:
        if trial.status == "done" and (
            best is None or (trial.score > best if arm.maximize else trial.score < best)
        ):
            if best is not None:
                corners[trial.trial - 1] = best
            corners[trial.trial] = best = trial.score
    if best is not None:
        corners[count - 1] = best
    return corners


def _best_so_far(trials: list[TrialRow], arm: ArmRecord, count: int) -> list[Point]:
    points = [("best_so_far", value, step) for step, value in _corners(trials, arm, count).items()]
    # A point takes about 400 bytes in MLflow's database, and a suite has thousands of runs.
    if arm.batched and len(points) > MOST_BATCHED_POINTS:
        return [points[at] for at in np.linspace(0, len(points) - 1, MOST_BATCHED_POINTS).round().astype(int)]
    return points


def mean_curve_name(arm: ArmRecord) -> str:
    """MLflow cannot replace a curve, so more seeds make another."""
    return f"{MEAN_CURVE}{arm.seeds} seed{'s' * (arm.seeds > 1)}"


def mean_curve(arm: ArmRecord, runs: list[RunId], journal: Journal) -> list[Point]:
    """Over an arm's runs, as in the report: the mean, and for a function the median."""
    curves = [_corners(journal.trials(run.key), arm, journal.run(run.key)["trials"]) for run in runs]
    if not (curves and all(curves)):
        return []
    first, last = max(min(each) for each in curves), max(arm.batched * arm.budget - 1, *map(max, curves))
    steps = np.unique(np.ceil(first + np.linspace(0, 1, MEAN_CURVE_POINTS) ** 2 * (last - first)))
    values = [np.array([*each.values()])[np.searchsorted([*each], steps, "right") - 1] for each in curves]
    average = (np.mean if arm.data else np.median)(values, axis=0)
    points = zip(steps.astype(int).tolist(), average.tolist(), strict=True)
    return [(mean_curve_name(arm), value, step) for step, value in points if math.isfinite(value)]


def _test_metrics(arm: ArmRecord, predictions: dict[str, list[Any]] | None) -> dict[str, float | None]:
    if not (predictions and arm.data):
        return {}
    position = {name: at for at, name in enumerate(arm.data.classes)}
    labels = np.array([position[name] for name in predictions["label"]])
    probabilities = np.array([predictions[f"p_{name}"] for name in position]).T
    return {f"test_{name}": metrics.score(name, labels, probabilities) for name in metrics.MAXIMIZE}


def scores_of(arm: ArmSummary, position: int, earlier_metrics: tuple[str, ...]) -> list[Point]:
    points = points_of(
        {
            "test_score": arm.score,
            "test_low": arm.low,
            "test_high": arm.high,
            "rank": arm.rank,
            "position": position,
            "validation_score": arm.validation,
            **{f"test_{safe_key(name)}": value for name, value in arm.metrics.items()},
        }
    )
    # MLflow cannot remove a metric, and the old value would pass for a present one.
    gone = {*earlier_metrics} - {point[0] for point in points}
    return points + [(name, math.nan, 0) for name in gone if not name.startswith(MEAN_CURVE)]
