"""The interface that every optimizer implements."""

import math
from abc import ABC, abstractmethod

import numpy as np

from emostudy.search.space import Space


class Optimizer(ABC):
    """Minimises over the unit box, one batch at a time.

    The constructor only stores parameters. `rng` is the sole source of randomness, since a study
    resumes by replaying its stored losses.
    """

    @abstractmethod
    def start(self, space: Space, budget: int, rng: np.random.Generator) -> None:
        """Called once, before the first `ask`."""

    @abstractmethod
    def ask(self) -> np.ndarray:
        """The next batch: points in [0, 1], of shape (trials, space.width). No rows: nothing is left."""

    @abstractmethod
    def tell(self, losses: np.ndarray) -> None:
        """The losses of the whole last batch, in order; `inf` for a trial that failed.

        The batch that ends the budget is not told.
        """


def default_batch(budget: int, most: int = 128) -> int:
    """About twice as many trials in a batch as there are batches: 10 by 6 for a budget of 60."""
    return min(most, max(5, math.isqrt(2 * budget)))
