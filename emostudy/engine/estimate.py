"""Estimates a study's time by timing a little of it on this machine, without Ray."""

import time
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from emostudy.cluster import gpus
from emostudy.digests import digest
from emostudy.engine import printed, worker
from emostudy.engine.evaluation import SLOW_SECONDS, may_spread
from emostudy.engine.guard import Guard, Stopped, TimedOut
from emostudy.problems.failures import MachineFailure
from emostudy.problems.plan import Plan
from emostudy.problems.problem import Problem, Run, Settings, distinct_runs
from emostudy.search.session import Search, build_optimizer
from emostudy.search.space import Space
from emostudy.store.records import Outcome
from emostudy.study.user_code import UserCode

MOST_ARMS_TIMED = 8
SECONDS_PER_ARM = 1.0
SECONDS_PER_OPTIMIZER = 3.0
LONGEST_WAIT = 30.0
# Starting Ray, MLflow and the workers, and building the report; then the same for Ray Tune and torch.
FIXED_SECONDS = 5.0
TUNE_SECONDS = 6.0
# The engine's own work on a trial.
SECONDS_PER_TRIAL = 2e-5
SECONDS_PER_TUNE_TRIAL = 0.04


@dataclass
class Estimate:
    seconds: float = FIXED_SECONDS
    # Something took too long to time.
    at_least: bool = False
    errors: list[str] = field(default_factory=list)


class _RunCost(NamedTuple):
    seconds: float
    error: str | None
    # How many of its trials can be scored at once.
    width: float = 1.0


def _cost_of_run(inputs: dict[str, Any], code: UserCode, run: Run) -> _RunCost:
    """Runs behind a guard, so that a slow or crashing trial cannot hold up `plan`."""
    printed.capture()
    worker.fix_threads(run.settings.cpus)
    settings, opened = run.settings, worker.OpenRun(code, run)
    with gpus.limited_to(settings.gpus):
        problem = opened.open(inputs)
        if settings.seconds:
            _, final, error = (0, 0, None) if settings.batched else _time_trials(opened, problem)
            return _RunCost(settings.seconds + final, error)
        if settings.batched:
            return _RunCost(*_time_generations(opened, problem))
        trial, final, error = _time_trials(opened, problem)
    searching, distinct, batch = (
        _time_search(settings, problem.space) if settings.optimizer else (0.0, 0.0, 1.0)
    )
    overhead = SECONDS_PER_TUNE_TRIAL * distinct if settings.on_tune else SECONDS_PER_TRIAL * settings.budget
    finals = min(max(settings.ensemble, settings.front_size / 2), max(distinct, 1))
    spreads = settings.on_tune or (
        trial > SLOW_SECONDS and not settings.timeout and may_spread(opened.scope.trials)
    )
    return _RunCost(
        searching + trial * distinct + final * finals + overhead, error, batch if spreads else 1.0
    )


def _time_trials(opened: worker.OpenRun, problem: Problem) -> tuple[float, float, str | None]:
    """The seconds of a trial and of the final fit, and the first error."""
    started, rehearsed = time.perf_counter(), []
    for trial in opened.loop(problem, [], []).ask():
        if not (times := problem.rehearse(trial)):
            break
        rehearsed.append(times)
        if time.perf_counter() - started > 5 * SECONDS_PER_ARM:
            break
    if rehearsed:
        per_trial, per_final = np.mean(rehearsed, axis=0)
        return per_trial, per_final, None
    loop, started, found = opened.loop(problem, [], []), time.perf_counter(), []
    for answer, _ in worker.answers(opened, loop, problem):
        found.append(answer)
        if time.perf_counter() - started > SECONDS_PER_ARM * (5 if loop.waiting else 1):
            break
    seconds = float(np.mean([answer.seconds for answer in found] or [0]))
    errors = (answer.error for answer in found if isinstance(answer, Outcome))
    return seconds, seconds, next(filter(None, errors), None)


def _time_generations(opened: worker.OpenRun, problem: Problem) -> tuple[float, str | None]:
    """The seconds of a whole run, going by its start, and the first error."""
    loop, settings, error = opened.loop(problem, [], []), opened.run.settings, None
    marks: list[tuple[int, float]] = []
    for answer, _ in worker.answers(opened, loop, problem):
        error = error or getattr(answer, "error", None)
        marks.append((loop.trials, time.perf_counter()))
        # The first two generations load libraries.
        if len(marks) > 2 and not loop.ended and marks[-1][1] - marks[1][1] > SECONDS_PER_ARM / 2:
            trials, seconds = np.subtract(marks[-1], marks[1])
            seconds += settings.on_tune * SECONDS_PER_TUNE_TRIAL * (len(marks) - 2)
            return seconds * settings.budget / trials, error
    return loop.seconds + settings.on_tune * SECONDS_PER_TUNE_TRIAL * len(marks), error


def _time_search(settings: Settings, space: Space) -> tuple[float, float, float]:
    """The optimizer's own seconds, its distinct trials and its batch, from its start on made-up scores."""
    assert settings.optimizer
    if settings.grows:
        return 0.0, settings.budget, 1.0
    search = Search(optimizer := build_optimizer(settings.optimizer), space, settings.budget, 0)
    seen: set[str] = set()
    batches: list[tuple[int, int, float]] = []  # its first trial, its size and its seconds
    distinct, spent = [0], 0.0
    while spent < SECONDS_PER_OPTIMIZER:
        first, started = search.trials, time.process_time()
        if not (asked := search.ask()):
            return spent, len(seen), search.trials / max(len(batches), 1)
        seen.update(keys := list(map(digest, asked)))
        search.tell([int(key[:8], 16) for key in keys])
        batches.append((first, len(asked), time.process_time() - started))
        distinct.append(len(seen))
        spent += batches[-1][2]
    # A model-based optimizer looks at all earlier trials for each new one. Its first batches are random.
    firsts, sizes, seconds = np.array(batches[len(batches) // 5 :]).T
    slows_down = len(firsts) > 4 and not getattr(optimizer, "has_bounded_cost", False)
    slope = max(np.polyfit(firsts, seconds / sizes, 1)[0], 0) if slows_down else 0
    left, middle = settings.budget - search.trials, (settings.budget + search.trials) / 2
    spent += left * (seconds.sum() / sizes.sum() + slope * (middle - firsts.mean()))
    return spent, len(seen) + left * (distinct[-1] - distinct[-1 - len(sizes)]) / sizes.sum(), sizes.mean()


def estimate(plan: Plan, cores: int) -> Estimate:
    result = Estimate()
    by_arm: dict[str, list[Run]] = {}
    for run in (distinct := distinct_runs(plan.runs)):
        by_arm.setdefault(run.arm, []).append(run)
    arms = list(by_arm.values())
    timed = (
        arms
        if len(arms) <= MOST_ARMS_TIMED
        else [arms[at * len(arms) // MOST_ARMS_TIMED] for at in range(MOST_ARMS_TIMED)]
    )
    worker.fix_threads(1)
    stand_ins, extraction = plan.data.stand_in_inputs([runs[0] for runs in timed])
    core_seconds = width = 0.0
    for runs in timed:
        with Guard(stand_ins, None) as guard:
            try:
                cost = guard.call(_cost_of_run, (plan.study.code, runs[0]), LONGEST_WAIT)
            except (Stopped, MachineFailure) as stop:
                too_slow = isinstance(stop, TimedOut)
                cost = _RunCost(LONGEST_WAIT, None, cores) if too_slow else _RunCost(0.0, str(stop))
                result.at_least |= too_slow
        core_seconds += cost.seconds * len(runs) * runs[0].settings.cpus
        width += max(cost.width, 1) * len(runs) * runs[0].settings.cpus
        if cost.error:
            result.errors.append(f"a trial of '{runs[0].arm}' failed: {cost.error.splitlines()[0]}")
    scale = len(distinct) / sum(map(len, timed))
    if any(run.settings.on_tune for run in distinct):
        result.seconds += TUNE_SECONDS
    result.seconds += extraction / cores + core_seconds * scale / min(cores, width * scale)
    return result
