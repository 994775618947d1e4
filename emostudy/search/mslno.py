"""Modified sea lion optimization."""

import numpy as np

from emostudy.search.gso import galactic_step
from emostudy.search.population import Swarm
from emostudy.search.slno import SeaLion


class ModifiedSeaLion(SeaLion, Swarm):
    """Modified sea lion: a galactic swarm step, then the sea lion's move, scored once."""

    def move(self) -> np.ndarray:
        return self.hunt(self.clip(galactic_step(self.particles, 1 - self.progress, self.best, self.rng)))
