"""Computes what a run's loop has asked for, and sees what users' code does meanwhile."""

import multiprocessing
import resource
import sys
import time
from collections.abc import Iterator, Sequence

from emostudy.engine import printed
from emostudy.footprint import watching
from emostudy.footprint.touches import Touch
from emostudy.problems.failures import failure
from emostudy.problems.problem import Answer, Problem, Trial
from emostudy.search.pruner import Pruner
from emostudy.store.records import Outcome

# A quicker trial is not worth another core, and gains from being scored with the rest of its generation.
SLOW_SECONDS = 0.1


def evaluate(problem: Problem, trials: Sequence[Trial], pruner: Pruner | None) -> Iterator[Answer]:
    """The answers to one `ask`, in order."""
    answers = problem.score(trials, pruner) if trials[0].key else _final_fit(problem, trials[0])
    recording = watching.active()
    if not (recording and (recording.watched or getattr(problem, "starts_programs", False))):
        yield from answers
        return
    if sys.flags.hash_randomization and printed.is_captured():
        recording.add([Touch("random hashes", "")])
    for _ in trials:
        printed.clear()
        recording.begin_trial()
        before = _use_by_children()
        answer = next(answers)
        if _use_by_children() != before or multiprocessing.active_children():
            recording.add([Touch("children", "")])
        yield printed.with_last_lines(answer) if isinstance(answer, Outcome) else answer


def may_spread(recording: watching.Recording | None) -> bool:
    """Trials that write a file, or start a program that might, could overwrite each other's."""
    return not any(touch.kind in ("wrote", "children") for touch in (recording.seen if recording else ()))


def _use_by_children() -> resource.struct_rusage:
    """It counts page faults, so it sees a child that ends within one tick of the clock."""
    return resource.getrusage(resource.RUSAGE_CHILDREN)


def _final_fit(problem: Problem, best: Trial) -> Iterator[Answer]:
    started = time.perf_counter()
    try:
        final = problem.finish(best)
    except (Exception, SystemExit) as error:
        yield failure(error, time.perf_counter() - started)
    else:
        final.seconds = time.perf_counter() - started
        yield final
