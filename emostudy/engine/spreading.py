"""Lets idle cores take trials from a slow batch of the quick path.

The run's own worker takes trials from the front. A thread beside it hands out those at the back.
"""

import pickle
import threading
import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import cloudpickle
import ray

from emostudy.engine import worker
from emostudy.engine.evaluation import SLOW_SECONDS, evaluate, may_spread
from emostudy.footprint import watching
from emostudy.footprint.touches import Touch
from emostudy.problems.problem import Answer, Problem, Run, Trial
from emostudy.search.pruner import Pruner
from emostudy.study.user_code import UserCode

# Ray's count of idle cores is about this far behind.
RECOUNT_SECONDS = 1.0
# By all the workers of a cluster together.
MOST_RECOUNTS_PER_SECOND = 50


@dataclass(frozen=True)
class Helpers:
    """What a worker needs to call on the cluster's idle cores."""

    most: int
    options: dict[str, Any]
    # References into the object store.
    code: Any
    inputs: dict[str, Any]


def score_for_another(
    code: UserCode, run: Run, trial: Trial, pruner: bytes, *inputs: Any
) -> tuple[Answer, list[Touch]]:
    worker.settle_in()
    worker.fix_threads(1)
    opened = worker.OpenRun(code, run)
    problem = opened.open(dict(zip(run.recipe.inputs, inputs, strict=True)))
    with watching.recording(opened.scope.search):
        judge = pickle.loads(pruner)
    with watching.recording(opened.scope.trials):
        return next(evaluate(problem, [trial], judge)), list(opened.scope.trials.seen)


class Spreader:
    """Scores the batches of one run."""

    def __init__(self, helpers: Helpers, run: Run) -> None:
        self._helpers, self._run = helpers, run
        self._is_slow, self._has_seen_a_trial = True, False
        self._idle_cores = 0
        self._pause = max(RECOUNT_SECONDS, helpers.most / MOST_RECOUNTS_PER_SECOND)
        self._counted = -self._pause

    def __call__(
        self, problem: Problem, trials: Sequence[Trial], pruner: Pruner | None
    ) -> Iterator[tuple[Trial, Answer]]:
        left = deque(trials)
        recording = watching.active()
        is_users = recording is not None and (recording.watched or getattr(problem, "starts_programs", False))
        if is_users and not self._has_seen_a_trial:
            self._has_seen_a_trial = True
            yield from worker.in_order(problem, [left.popleft()], pruner)
        if self._is_slow and len(left) > 1 and (not is_users or may_spread(recording)):
            yield from self._with_help(problem, left, pruner)
        if rest := list(left):
            for trial, answer in zip(rest, evaluate(problem, rest, pruner), strict=True):
                self._is_slow = answer.seconds > SLOW_SECONDS
                yield trial, answer

    def _with_help(
        self, problem: Problem, left: deque[Trial], pruner: Pruner | None
    ) -> Iterator[tuple[Trial, Answer]]:
        """Until no trial is left, or the first turns out to be quick."""
        given: deque[tuple[Trial, Any]] = deque()
        ended, seconds = threading.Event(), []
        dealer = threading.Thread(target=self._deal, args=(left, given, cloudpickle.dumps(pruner), ended))
        dealer.start()
        try:
            while self._is_slow and (trial := _taken(left.popleft)):
                answer = next(evaluate(problem, [trial], pruner))
                seconds.append(answer.seconds)
                self._is_slow = sum(seconds) > SLOW_SECONDS * len(seconds)
                yield trial, answer
                while given and ray.wait([given[0][1]], timeout=0)[0]:
                    yield _collected(problem, pruner, *given.popleft())
        finally:
            ended.set()
            dealer.join()
        for trial, task in given:
            yield _collected(problem, pruner, trial, task)

    def _deal(
        self, left: deque[Trial], given: deque[tuple[Trial, Any]], pruner: bytes, ended: threading.Event
    ) -> None:
        if ended.wait(0 if self._idle_cores else SLOW_SECONDS):
            return
        helpers, running = self._helpers, list[Any]()
        inputs = [helpers.inputs[name] for name in self._run.recipe.inputs]
        with watching.unwatched():
            remote = ray.remote(score_for_another).options(**helpers.options)
            while left and not ended.is_set():
                if time.monotonic() - self._counted > self._pause:
                    free = len(running) + int(ray.available_resources().get("CPU", 0))
                    self._idle_cores = min(max(self._idle_cores, free), helpers.most)
                    self._counted = time.monotonic()
                while len(running) < self._idle_cores and (trial := _taken(left.pop)):
                    running.append(remote.remote(helpers.code, self._run, trial, pruner, *inputs))
                    given.append((trial, running[-1]))
                if running:
                    running = ray.wait(running, timeout=SLOW_SECONDS / 2, fetch_local=False)[1]
                else:
                    ended.wait(RECOUNT_SECONDS)


def _taken(pop: Any) -> Trial | None:
    with suppress(IndexError):
        return pop()  # type: ignore[no-any-return]
    return None


def _collected(problem: Problem, pruner: Pruner | None, trial: Trial, task: Any) -> tuple[Trial, Answer]:
    try:
        with watching.unwatched():
            answer, touched = ray.get(task)
    except ray.exceptions.RayError:
        # If the trial is to blame it crashes here too, and the run comes back guarded.
        return trial, next(evaluate(problem, [trial], pruner))
    watching.note(touched)
    return trial, answer
