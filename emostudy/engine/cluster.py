"""The Ray that a study runs on, and fanning plain calls out on it."""

import logging
import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from emostudy.engine import worker
from emostudy.engine.embedded import embedded_ray
from emostudy.errors import InputError
from emostudy.problems.problem import Run, Settings
from emostudy.study.user_code import UserCode

# Queued beyond the free cores, so that no worker waits for the driver.
TASKS_PER_CORE = 2


class Cluster:
    def __init__(self, code: UserCode, workers: int | None) -> None:
        import ray

        self.ray = ray
        self.code = ray.put(code)
        self._workers = workers
        # Each input once in the object store, for all the runs that need it.
        self.inputs: dict[str, Any] = {}

    def total(self, resource: str) -> float:
        """Asked anew each time, since nodes join and leave."""
        return self.ray.cluster_resources().get(resource, 0)

    def cores(self) -> int:
        return max(1, min(int(self.total("CPU")), self._workers or sys.maxsize))

    def tasks_at_once(self) -> int:
        cores = self.cores()
        return cores if cores < self.total("CPU") else cores * TASKS_PER_CORE

    def gpus_for(self, settings: Settings) -> float:
        return min(1, self.total("GPU")) if settings.gpus is None else settings.gpus

    def check_resources(self, runs: Iterable[Run]) -> None:
        nodes = [node["Resources"] for node in self.ray.nodes() if node["Alive"]]
        for (cpus, gpus), arm in {
            (run.settings.cpus, run.settings.gpus or 0): run.arm for run in runs
        }.items():
            if not any(node.get("CPU", 0) >= cpus and node.get("GPU", 0) >= gpus for node in nodes):
                most = ", ".join(
                    f"{max(node.get(kind, 0) for node in nodes):g} {kind}" for kind in ("CPU", "GPU")
                )
                raise InputError(
                    f"a trial of arm '{arm}' needs {cpus} CPU and {gpus:g} GPU on one node. The most that "
                    f"any node has is {most}. Change `resources`."
                )

    def fanout(self, function: Callable[..., Any], calls: Iterable[tuple[Any, ...]]) -> Iterator[Any]:
        remote, most = self.ray.remote(max_retries=5)(worker.call), self.tasks_at_once()
        running: deque[Any] = deque()
        for arguments in calls:
            if len(running) >= most:
                yield self.ray.get(running.popleft())
            running.append(remote.remote(self.code, function, *arguments))
        while running:
            yield self.ray.get(running.popleft())


@contextmanager
def connect(code: UserCode, runs: list[Run], workers: int | None, address: str | None) -> Iterator[Cluster]:
    """Joins the named cluster, or the Ray that this process is already on, or else starts one."""
    with _ray_for(runs, workers, address):
        cluster = Cluster(code, workers)
        cluster.check_resources(runs)
        yield cluster


@contextmanager
def _ray_for(runs: list[Run], workers: int | None, address: str | None) -> Iterator[None]:
    if (ray := sys.modules.get("ray")) and ray.is_initialized():
        yield
    elif address:
        import ray

        ray.init(address=address, log_to_driver=False, logging_level=logging.CRITICAL)
        try:
            yield
        finally:
            ray.shutdown()
    else:
        widest = min(max(run.settings.cpus for run in runs), os.cpu_count() or 1)
        with embedded_ray(workers and max(workers, widest)):
            yield
