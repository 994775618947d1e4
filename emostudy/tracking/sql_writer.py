"""Writes runs straight into MLflow's own tables, many runs to a transaction.

Through the client a run takes seven transactions, and a study of quick runs would wait for them.
"""

import json
import math
import os
import shutil
import tempfile
import uuid
from collections import defaultdict
from pathlib import Path
from typing import Any

from mlflow import MlflowClient
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository
from mlflow.store.tracking.dbmodels import models
from mlflow.utils.file_utils import local_file_uri_to_path
from mlflow.utils.uri import append_to_uri_path
from sqlalchemy import bindparam

from emostudy.tracking.api_writer import INPUT_CONTEXT, TABLE_FILE, ApiWriter, now
from emostudy.tracking.artifact_folders import as_location, below_runs_folder, home_of
from emostudy.tracking.database import sqlite_file
from emostudy.tracking.mirrored_runs import MirroredRun, Point
from emostudy.tracking.uris import kind_of

RUNS_PER_TRANSACTION = 500
# Parents before the rows that refer to them.
TABLES = (
    "SqlRun",
    "SqlTag",
    "SqlParam",
    "SqlMetric",
    "SqlLatestMetric",
    "SqlInput",
    "SqlInputTag",
    "SqlExperimentTag",
)
UPDATE_RUN = models.SqlRun.__table__.update().where(models.SqlRun.run_uuid == bindparam("run"))


def writer_for(client: MlflowClient, experiment: str) -> ApiWriter:
    is_database = hasattr(client._tracking_client.store, "ManagedSessionMaker")
    return (SqlWriter if is_database else ApiWriter)(client, experiment)


class SqlWriter(ApiWriter):
    def __init__(self, client: MlflowClient, experiment: str) -> None:
        super().__init__(client, experiment)
        self._session = client._tracking_client.store.ManagedSessionMaker
        self._location = self._own_location(client.get_experiment(experiment).artifact_location)
        self._artifacts = get_artifact_repository(self._location)
        self._rows: dict[str, list[dict[str, Any]]] = defaultdict(list)
        self._replaced: dict[str, list[dict[str, str]]] = defaultdict(list)
        self._ends: list[dict[str, Any]] = []
        self._datasets: dict[tuple[str, ...], str] = {}

    def _own_location(self, stored: str) -> str:
        """By default MLflow stores its first writer's folder, which may have moved, or be a teammate's."""
        # A location that a server proxies cannot be reached without that server.
        if not (below_runs_folder(stored) or kind_of(stored) == "mlflow-artifacts"):
            return stored
        database = sqlite_file(self.client.tracking_uri)
        own = as_location(home_of(database) / self.experiment)
        is_gone = below_runs_folder(stored) and not os.path.exists(local_file_uri_to_path(stored))
        if database and is_gone and own != stored:  # For those who add runs with MLflow's own client.
            with self._session(read_only=False) as session:
                session.get(models.SqlExperiment, int(self.experiment)).artifact_location = own
        return own

    def _location_of(self, identity: str) -> str:
        return str(append_to_uri_path(self._location, identity, "artifacts"))

    def bring_files_home(self, locations: dict[str, str]) -> None:
        """Points runs at this store's own folder, and copies the files that did not move along with it."""
        moves = []
        for identity, old in locations.items():
            if (
                (new := self._location_of(identity)) != old
                and below_runs_folder(old)
                and below_runs_folder(new)
            ):
                source, target = (Path(local_file_uri_to_path(each)) for each in (old, new))
                if os.path.isdir(source) and not target.exists():
                    shutil.copytree(source, target)
                moves.append({"run": identity, "artifact_uri": new})
        if moves:
            with self._session(read_only=False) as session:
                session.execute(UPDATE_RUN, moves)

    def add(self, mirrored: MirroredRun, started: int) -> str:
        identity = uuid.uuid4().hex
        self._rows["SqlRun"].append(
            {
                "run_uuid": identity,
                "name": mirrored.name,
                "experiment_id": int(self.experiment),
                "status": "RUNNING",
                "start_time": started,
                "source_type": "UNKNOWN",
                "user_id": mirrored.tags.get("mlflow.user", "unknown"),
                "artifact_uri": self._location_of(identity),
            }
        )
        self._add_values(identity, mirrored.points, {**mirrored.tags, "mlflow.runName": mirrored.name})
        self._rows["SqlParam"] += _pairs(identity, mirrored.params)
        if mirrored.dataset and mirrored.dataset not in self._datasets:
            self._add_new_dataset(identity, mirrored.dataset)
        elif mirrored.dataset:
            link = {"input_uuid": uuid.uuid4().hex}
            source = {"source_type": "DATASET", "source_id": self._datasets[mirrored.dataset]}
            self._rows["SqlInput"].append(
                {**link, **source, "destination_type": "RUN", "destination_id": identity}
            )
            self._rows["SqlInputTag"].append({**link, "name": INPUT_CONTEXT[0], "value": INPUT_CONTEXT[1]})
        if mirrored.table:
            self.attach(identity, TABLE_FILE, json.dumps(mirrored.table))
        return identity

    def attach(self, identity: str, name: str, text: str) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            (file := Path(scratch, name)).write_text(text, encoding="utf-8")
            self._artifacts.log_artifact(str(file), f"{identity}/artifacts")

    def tag_experiment(self, name: str, value: str) -> None:
        self._rows["SqlExperimentTag"].append(
            {"experiment_id": int(self.experiment), "key": name, "value": value}
        )

    def _add_new_dataset(self, identity: str, dataset: tuple[str, ...]) -> None:
        self.flush()
        self._log_dataset(identity, dataset)
        with self._session() as session:
            self._datasets[dataset] = (
                session.query(models.SqlInput).filter_by(destination_id=identity).one().source_id
            )

    def _add_values(self, identity: str, points: list[Point], tags: dict[str, str]) -> None:
        shared = {"run_uuid": identity, "timestamp": now()}
        rows = [
            {
                **shared,
                "key": name,
                "step": step,
                "is_nan": math.isnan(value),
                "value": 0 if math.isnan(value) else value,
            }
            for name, value, step in points
        ]
        self._rows["SqlMetric"] += rows
        self._rows["SqlLatestMetric"] += {row["key"]: row for row in rows}.values()
        self._rows["SqlTag"] += _pairs(identity, tags)

    def conclude(
        self, identity: str, status: str, points: list[Point], tags: dict[str, str], end: int
    ) -> None:
        self._replaced["SqlLatestMetric"] += [{"run": identity, "name": point[0]} for point in points]
        self._replaced["SqlTag"] += [{"run": identity, "name": name} for name in tags]
        self._add_values(identity, points, tags)
        self._ends.append({"run": identity, "status": status, "end_time": end})
        if len(self._ends) >= RUNS_PER_TRANSACTION:
            self.flush()

    def flush(self) -> None:
        if not (self._rows or self._ends):
            return
        with self._session(read_only=False) as session:
            for name in TABLES:
                table = getattr(models, name).__table__
                if self._replaced[name]:
                    old = table.delete().where(
                        table.c.run_uuid == bindparam("run"), table.c.key == bindparam("name")
                    )
                    session.execute(old, self._replaced[name])
                if self._rows[name]:
                    session.execute(table.insert(), self._rows[name])
            if self._ends:
                session.execute(UPDATE_RUN, self._ends)
        for pending in (self._rows, self._replaced, self._ends):
            pending.clear()


def _pairs(identity: str, values: dict[str, str]) -> list[dict[str, str]]:
    return [{"run_uuid": identity, "key": key, "value": value} for key, value in values.items()]
