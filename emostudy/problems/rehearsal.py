"""Tells how long a network would train, from a little of its training."""

import math
import time
from collections.abc import Callable
from typing import Any

import numpy as np

FEWEST_REHEARSED = 16
REHEARSED_SECONDS = 0.7


def seconds_per_sample(fit: Callable[[np.ndarray, Any], Any], rows: np.ndarray) -> float:
    """An epoch on more and more of the rows, until it is long enough to scale up. The first warms up."""
    shuffled, count = np.random.default_rng(0).permutation(rows), FEWEST_REHEARSED
    while True:
        times = [time.perf_counter()]

        def on_epoch(measured: dict[str, float], times: list[float] = times) -> bool:
            times.append(time.perf_counter())
            return len(times) > 2

        model = fit(few := shuffled[:count], on_epoch)
        if (seconds := times[-1] - times[-2]) > REHEARSED_SECONDS or count >= len(rows):
            break
        count *= 4
    # Early stopping ends a fit somewhere between `patience` epochs and all of them.
    fewest = min(model.patience, model.epochs) if model.holdout else model.epochs
    return seconds / len(few) * max(math.sqrt(fewest * model.epochs), model.epochs / 2)
