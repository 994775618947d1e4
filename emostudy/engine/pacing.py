"""On a large cluster each worker reports less often, so that one driver keeps up with them all."""

import signal
import time
from collections.abc import Iterator
from typing import Any

from emostudy.engine.records import Record
from emostudy.engine.worker import perform_run

MOST_MESSAGES_PER_SECOND = 200


def seconds_between_messages(cores: int) -> float:
    return cores / MOST_MESSAGES_PER_SECOND


def end_on_sigterm() -> None:
    """Ray would raise SystemExit inside the trial, and a node that leaves would be stored as its failure."""
    signal.signal(signal.SIGTERM, signal.SIG_DFL)


def paced_run(pause: float, *arguments: Any) -> Iterator[list[Record]]:
    end_on_sigterm()
    held: list[Record] = []
    sent = time.monotonic()
    for records in perform_run(*arguments):
        held += records
        if time.monotonic() - sent >= pause:
            yield held
            held, sent = [], time.monotonic()
    if held:
        yield held
