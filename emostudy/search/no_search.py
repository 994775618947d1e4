"""The control that does not search."""

import numpy as np

from emostudy.search.optimizer import Optimizer
from emostudy.search.space import Space


class NoSearch(Optimizer):
    """No search: one trial with every searched value at its default.

    It asks for the middle of the box, which `Search` replaces by `Space.defaults`.
    """

    def start(self, space: Space, budget: int, rng: np.random.Generator) -> None:
        self.left = np.full((1, space.width), 0.5)

    def ask(self) -> np.ndarray:
        return self.left

    def tell(self, losses: np.ndarray) -> None:
        self.left = self.left[:0]
