"""The quick path: each run is one Ray task, which streams its finished trials to the driver."""

import time
from collections import deque
from typing import Any

import ray

from emostudy.engine.cluster import Cluster
from emostudy.engine.ledger import Ledger
from emostudy.engine.pacing import paced_run, seconds_between_messages
from emostudy.problems.problem import Run

# Losses of a run's worker in a row, with nothing stored in between, before the run fails.
MOST_LOSSES = 5
# Looking through the streams costs in proportion to their number, so many are looked through less often.
MANY_STREAMS = 64
PAUSE_PER_STREAM = 50e-6


def perform_as_tasks(cluster: Cluster, ledger: Ledger, runs: list[Run]) -> None:
    # Ray's own retries would splice two attempts' streams; we resubmit from the store instead.
    remote = ray.remote(max_retries=0)(paced_run)
    # Longest first, so that no core waits at the end; fold by fold, so that workers reuse fitted steps.
    fresh = ledger.worth_starting(sorted(runs, key=lambda run: (-run.trials_planned, run.fold, run.seed)))
    lost: deque[Run] = deque()
    losses: dict[str, int] = {}
    running: dict[Any, Run] = {}
    while True:
        most, pause = cluster.tasks_at_once(), seconds_between_messages(cluster.cores())
        while len(running) < most and (run := lost.popleft() if lost else next(fresh, None)):
            inputs = [cluster.inputs[name] for name in run.recipe.inputs]
            stored = ledger.journal.trials(run.key)
            running[remote.remote(pause, cluster.code, run, stored, run.key in losses, *inputs)] = run
        if not running:
            return
        for stream in _with_news(list(running)):
            run = running[stream]
            try:
                records = ray.get(next(stream))
            except (ray.exceptions.RayError, StopIteration) as error:
                ray.cancel(stream, force=True)
                del running[stream]
                # The loss of a whole node says nothing about the run.
                if not isinstance(error, ray.exceptions.NodeDiedError):
                    losses[run.key] = losses.get(run.key, 0) + 1
                if losses.get(run.key, 0) < MOST_LOSSES:
                    lost.append(run)
                else:
                    ledger.fail(
                        run, f"its worker was lost {MOST_LOSSES} times in a row ({type(error).__name__})"
                    )
                continue
            if ledger.store(run, records):
                del running[stream]
            elif run.key in losses:
                losses[run.key] = 0
        ledger.note_cluster(cluster.nodes_lost(), cluster.slots(1, 0))


def _with_news(streams: list[Any]) -> list[Any]:
    if len(streams) > MANY_STREAMS:
        time.sleep(len(streams) * PAUSE_PER_STREAM)
    first = ray.wait(streams, timeout=0.5)[0]
    return ray.wait(streams, num_returns=len(streams), timeout=0)[0] if first and len(streams) > 8 else first
