"""Brings an MLflow experiment into line with a study's store, from whatever state it is in."""

import json
import os
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from mlflow.entities import Dataset, DatasetInput, InputTag, Metric, Param, RunTag

from emostudy.digests import digest
from emostudy.engine.folder import StoredPlan
from emostudy.engine.journal import Journal
from emostudy.engine.tracking.database import open_client
from emostudy.engine.tracking.entries import Entry, Point, arm_entry, as_text, points_of, run_entry, safe_key
from emostudy.manifest import ArmRecord
from emostudy.report.summary import Summary

KEY, RESULT, PARENT = "emostudy.key", "emostudy.result", "mlflow.parentRunId"
# The report is the same for every arm, and a study may have hundreds.
ARMS_WITH_REPORT = 10


class Mirror:
    def __init__(self, plan: StoredPlan, journal: Journal) -> None:
        self._client = open_client(os.environ["MLFLOW_TRACKING_URI"])
        self._journal = journal
        self._arms = {arm.name: arm for arm in plan.manifest.arms}
        self._experiment = self._experiment_called(plan.manifest.name)
        # An arm keeps its parent when seeds are added, and gets another when it is edited.
        first = {run.arm: run.key for run in plan.runs if run.seed == run.fold == 0}
        self._arm_keys = {name: digest(name, arm.axes, first[name]) for name, arm in self._arms.items()}
        self._waiting = list(plan.runs)
        self._logged: dict[str, tuple[str, str | None]] = {}  # by key: MLflow's id, and what result it shows
        self._children: dict[str, list[str]] = {}
        self._open: set[str] = set()
        self._adopt_existing()

    def _experiment_called(self, name: str) -> str:
        experiment = self._client.get_experiment_by_name(name)
        if experiment is None:
            return self._client.create_experiment(
                name, tags={"mlflow.experimentKind": "custom_model_development"}
            )
        if experiment.lifecycle_stage != "active":
            self._client.restore_experiment(experiment.experiment_id)
        return experiment.experiment_id

    def _existing(self) -> Iterator[Any]:
        token = None
        while True:
            page = self._client.search_runs([self._experiment], f"tags.`{KEY}` LIKE '%'", page_token=token)
            yield from page
            if not (token := page.token):
                return

    def _adopt_existing(self) -> None:
        half_logged = []
        for run in self._existing():
            tags, identity, running = run.data.tags, run.info.run_id, run.info.status == "RUNNING"
            self._children.setdefault(tags.get(PARENT, ""), []).append(identity)
            if running and (PARENT in tags or not run.data.params):
                half_logged.append(identity)
                continue
            self._logged[tags[KEY]] = identity, tags.get(RESULT) if run.info.status != "KILLED" else None
            if running and tags[KEY] in self._arm_keys.values():
                self._open.add(identity)
            elif running:
                self._client.set_terminated(identity, "KILLED")
        for identity in half_logged:
            self._delete(identity)

    def _delete(self, identity: str) -> None:
        for child in self._children.pop(identity, []):
            self._delete(child)
        self._client.delete_run(identity)

    def _create(self, entry: Entry, tags: dict[str, str]) -> str:
        started = int((time.time() - entry.seconds) * 1000)
        tags = {name: as_text(value) for name, value in {**entry.tags, **tags}.items()}
        return self._client.create_run(self._experiment, started, tags, entry.name[:250]).info.run_id

    def _log(self, identity: str, points: list[Point], params: dict[str, Any], tags: dict[str, str]) -> None:
        now = int(time.time() * 1000)
        self._client.log_batch(
            identity,
            [Metric(name, value, now, step) for name, value, step in points],
            [
                Param(key, as_text(value))
                for key, value in {safe_key(k): v for k, v in params.items()}.items()
            ],
            [RunTag(key, as_text(value)) for key, value in tags.items()],
        )

    def _parent_of(self, arm: ArmRecord) -> str:
        key = self._arm_keys[arm.name]
        if key not in self._logged:
            identity = self._create(entry := arm_entry(arm), {KEY: key})
            if data := arm.data:
                profile = json.dumps(
                    {"samples": data.samples, "subjects": data.subjects, "classes": data.classes}
                )
                dataset = Dataset(
                    data.name[:250], data.digest[:16], "code", json.dumps({"tags": {}}), profile=profile
                )
                self._client.log_inputs(
                    identity, [DatasetInput(dataset, [InputTag("mlflow.data.context", "study")])]
                )
            self._log(identity, [], entry.params, {})
            self._logged[key] = identity, None
            self._open.add(identity)
        return self._logged[key][0]

    def _log_whole(self, entry: Entry, tags: dict[str, str]) -> str:
        """A run stays RUNNING until it is complete, which is how one cut short is recognised."""
        if entry.table:
            tags = {**tags, "mlflow.loggedArtifacts": '[{"path": "trials.json", "type": "table"}]'}
        identity = self._create(entry, tags)
        self._log(identity, entry.points, entry.params, {})
        if entry.table:
            self._client.log_text(identity, json.dumps(entry.table), "trials.json")
        for child in entry.children:
            self._log_whole(child, {KEY: digest(identity, child.name), PARENT: identity})
        self._client.set_terminated(identity, "FAILED" if entry.failed else "FINISHED")
        return identity

    def log_finished_runs(self, stop: Callable[[], bool]) -> None:
        waiting, self._waiting = self._waiting, []
        for run in waiting:
            if stop() or not self._journal.entry(run.key).run:
                self._waiting.append(run)
                continue
            parent = self._parent_of(arm := self._arms[run.arm])
            key, result = digest(parent, run.key), digest({**self._journal.run(run.key), "seconds": None})
            identity, shown = self._logged.get(key, (None, None))
            if shown != result:
                if identity:
                    self._delete(identity)
                entry = run_entry(arm, run, self._journal)
                self._logged[key] = self._log_whole(entry, {KEY: key, RESULT: result, PARENT: parent}), result

    def log_summary(self, folder: Path) -> None:
        summary = Summary.read(folder)
        for position, arm in enumerate(summary.arms):
            parent, result = self._parent_of(self._arms[arm.name]), digest(arm, summary.answer)
            if self._logged[self._arm_keys[arm.name]][1] == result and parent not in self._open:
                continue
            values = {
                "test_score": arm.score,
                "test_low": arm.low,
                "test_high": arm.high,
                "rank": arm.rank,
                "validation_score": arm.validation,
                **{f"test_{safe_key(k)}": v for k, v in arm.metrics.items()},
            }
            if position < ARMS_WITH_REPORT:
                self._client.log_artifact(parent, str(folder / "report.html"))
            self._log(parent, points_of(values), {}, {RESULT: result, "verdict": arm.verdict})
            self._client.set_terminated(parent, "FINISHED" if arm.runs_done == arm.runs_planned else "FAILED")

    def close_unfinished(self) -> None:
        for identity in self._open:
            self._client.set_terminated(identity, "KILLED")
