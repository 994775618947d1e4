"""Estimates a study's time by timing a little of it on this machine, without Ray."""

import time
from dataclasses import dataclass, field
from typing import Any

from emostudy.engine import worker
from emostudy.engine.guard import Guarded, Stopped
from emostudy.engine.loop import RunLoop
from emostudy.problems.plan import Plan
from emostudy.problems.problem import Problem, Run, distinct_runs

MOST_ARMS_TIMED = 8
SECONDS_PER_ARM = 1.0
LONGEST_WAIT = 15.0
# Starting Ray, MLflow and the workers, and building the report.
FIXED_SECONDS = 5.0


@dataclass
class Estimate:
    seconds: float = FIXED_SECONDS
    # Something took too long to time.
    at_least: bool = False
    errors: list[str] = field(default_factory=list)


class _Timing:
    """Stands in for a problem behind a guard, so that a slow or crashing trial cannot hold up `plan`."""

    def __init__(self, run: Run, inputs: dict[str, Any]) -> None:
        self._run, self._inputs = run, inputs
        self.space = self.seed = None

    def seconds_per_run(self) -> tuple[float, str | None]:
        worker.fix_threads(self._run.settings.cpus)
        problem: Problem = self._run.recipe.open(self._inputs, 0)
        loop = RunLoop(problem, self._run.settings, [])
        trials = loop.ask()
        if (
            rehearsed := problem.rehearse(next(iter(trials.values())) if trials else loop.best()[0])
        ) is not None:
            return rehearsed[0] * self._run.trials_planned + rehearsed[1], None
        started, error = time.perf_counter(), None
        if not trials:
            problem.finish(*loop.best())
            return time.perf_counter() - started, None
        while trials:
            for key, outcome in zip(trials, problem.score(list(trials.values()), loop.cutoffs), strict=True):
                loop.tell(key, outcome)
                error = error or outcome.error
                if time.perf_counter() - started > 5 * SECONDS_PER_ARM:
                    break
            if loop.waiting or time.perf_counter() - started > SECONDS_PER_ARM:
                break
            trials = loop.ask()
        timed = sum(record.rows for record in loop.drain())
        return (time.perf_counter() - started) / timed * (self._run.trials_planned + 1), error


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
    stand_ins, extraction = plan.stand_in_inputs([runs[0] for runs in timed])
    core_seconds = 0.0
    for runs in timed:
        with Guarded(_Timing(runs[0], stand_ins), None) as guard:  # type: ignore[arg-type]
            try:
                seconds, error = guard.call("seconds_per_run", (), LONGEST_WAIT)
            except Stopped as stop:
                too_slow = str(stop).startswith("TimeoutError")
                seconds, error = LONGEST_WAIT * too_slow, None if too_slow else str(stop)
                result.at_least |= too_slow
        core_seconds += seconds * len(runs) * runs[0].settings.cpus
        if error:
            result.errors.append(f"a trial of '{runs[0].arm}' failed: {error}")
    usable = cores if any(run.settings.on_tune for run in plan.runs) else min(cores, len(distinct))
    result.seconds += extraction / cores + core_seconds * len(distinct) / sum(map(len, timed)) / usable
    return result
