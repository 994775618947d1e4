"""Runs trials in a child process, so that one which crashes or hangs fails alone."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator, Mapping, Sequence
from multiprocessing.connection import Connection
from typing import Any

from emostudy.problems.problem import Final, Outcome, Problem, Trial, explain, failure

# One crash may be the machine's doing; only a trial that crashes again is at fault.
ATTEMPTS = 2


class Stopped(Exception):
    """The child did not answer, or answered with an error."""


class Guarded:
    """A problem behind a process boundary. The child is forked, so it shares the features."""

    def __init__(self, problem: Problem, timeout: float | None) -> None:
        self.space, self.seed = problem.space, problem.seed
        self._problem = problem
        self._timeout = timeout
        self._child: Any = None

    def __enter__(self) -> "Guarded":
        return self

    def __exit__(self, *error: object) -> None:
        self._end_child()

    def score(self, trials: Sequence[Trial], cutoffs: Mapping[str, float] | None) -> Iterator[Outcome]:
        for trial in trials:
            try:
                yield self.call("score", ([trial], cutoffs), self._timeout)[0]
            except Stopped as error:
                yield failure(str(error))

    def finish(self, best: Trial, score: float | None) -> Final:
        return self.call("finish", (best, score), None)

    def rehearse(self, trial: Trial) -> tuple[float, float] | None:
        return self.call("rehearse", (trial,), None)

    def call(self, method: str, arguments: tuple[Any, ...], timeout: float | None) -> Any:
        for _ in range(ATTEMPTS):
            if self._child is None:
                self._start_child()
            try:
                self._pipe.send((method, arguments, timeout))
                error, result = self._pipe.recv()
            except (EOFError, OSError):
                self._child.join(5)
                code = self._end_child()
                if code == -signal.SIGALRM:
                    raise Stopped(f"TimeoutError: still running after {timeout:g} s") from None
                continue
            if error:
                raise Stopped(error)
            return result
        cause = f"signal {signal.Signals(-code).name}" if code < 0 else f"exit status {code}"
        raise Stopped(f"the process crashed ({cause}{'; out of memory?' if code == -signal.SIGKILL else ''})")

    def _start_child(self) -> None:
        context = multiprocessing.get_context("fork")
        self._pipe, far_end = context.Pipe()
        self._child = context.Process(target=_serve, args=(self._problem, far_end))
        self._child.start()
        far_end.close()

    def _end_child(self) -> int:
        if self._child is None:
            return 0
        child, self._child = self._child, None
        child.kill()
        child.join()
        self._pipe.close()
        return child.exitcode


def _serve(problem: Problem, pipe: Connection) -> None:
    def end_with_parent() -> None:
        multiprocessing.parent_process().join()  # type: ignore[union-attr]
        os._exit(1)

    threading.Thread(target=end_with_parent, daemon=True).start()
    # The default action ends the process even inside a call that never returns to Python.
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    while True:
        method, arguments, timeout = pipe.recv()
        signal.setitimer(signal.ITIMER_REAL, timeout or 0)
        try:
            result = getattr(problem, method)(*arguments)
            answer = None, list(result) if isinstance(result, Iterator) else result
        except Exception as error:
            answer = explain(error), None  # type: ignore[assignment]
        signal.setitimer(signal.ITIMER_REAL, 0)
        pipe.send(answer)
