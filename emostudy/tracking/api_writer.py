"""Writes runs through MLflow's client, which every kind of tracking store accepts."""

import json
import time

from mlflow import MlflowClient
from mlflow.entities import Dataset, DatasetInput, InputTag, Metric, Param, RunTag

from emostudy.tracking.mirrored_runs import MirroredRun, Point

TABLE_FILE = "trials.json"
INPUT_CONTEXT = ("mlflow.data.context", "study")


def now() -> int:
    return int(time.time() * 1000)


class ApiWriter:
    def __init__(self, client: MlflowClient, experiment: str) -> None:
        self.client = client
        self.experiment = experiment

    def add(self, mirrored: MirroredRun, started: int) -> str:
        """Logs a run and leaves it RUNNING, which is how one that was cut short is recognised."""
        identity = self.client.create_run(self.experiment, started, mirrored.tags, mirrored.name).info.run_id
        if mirrored.dataset:
            self._log_dataset(identity, mirrored.dataset)
        self.client.log_batch(
            identity, _metrics(mirrored.points), [Param(*each) for each in mirrored.params.items()]
        )
        if mirrored.table:
            self.attach(identity, TABLE_FILE, json.dumps(mirrored.table))
        return identity

    def attach(self, identity: str, name: str, text: str) -> None:
        self.client.log_text(identity, text, name)

    def tag_experiment(self, name: str, value: str) -> None:
        """With a tag that it does not have yet."""
        self.client.set_experiment_tag(self.experiment, name, value)

    def _log_dataset(self, identity: str, dataset: tuple[str, ...]) -> None:
        self.client.log_inputs(identity, [DatasetInput(Dataset(*dataset), [InputTag(*INPUT_CONTEXT)])])

    def conclude(
        self, identity: str, status: str, points: list[Point], tags: dict[str, str], end: int
    ) -> None:
        if points or tags:
            self.client.log_batch(identity, _metrics(points), tags=[RunTag(*each) for each in tags.items()])
        self.client.set_terminated(identity, status, end)

    def flush(self) -> None:
        """Everything is sent as it comes."""

    def bring_files_home(self, locations: dict[str, str]) -> None:
        """A server keeps its runs' files where it likes."""


def _metrics(points: list[Point]) -> list[Metric]:
    moment = now()
    return [Metric(name, value, moment, step) for name, value, step in points]
