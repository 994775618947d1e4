"""Our optimizers, changed to the rules that mealpy uses, to show where the two sets of results part."""

import numpy as np

from emostudy.search.bee_colony import BeeColony
from emostudy.search.ga import Genetic
from emostudy.search.gwo import GreyWolf
from emostudy.search.population import PopulationOptimizer, encircle
from emostudy.search.pso import ParticleSwarm
from emostudy.search.woa import Whale


class Greedy(PopulationOptimizer):
    """An agent moves only to a better position."""

    def accept(self, losses):
        better = losses < self.losses
        self.proposed = np.where(better[:, None], self.proposed, self.positions)
        super().accept(np.where(better, losses, self.losses))


class woa(Greedy, Whale):
    """A and C share one random number, and exploration circles a new random point."""

    def move(self):
        draw, branch, turn = self.rng.random((3, self.size, 1))
        stride, turn = self.reach * (2 * draw - 1), 2 * turn - 1
        target = np.where(np.abs(stride) < 1, self.best, self.rng.random(self.positions.shape) - self.origin)
        spiral = self.best + np.abs(self.best - self.positions) * np.exp(turn) * np.cos(2 * np.pi * turn)
        return np.where(branch < 0.5, encircle(target, self.positions, stride, 2 * draw), spiral)


class gwo(Greedy, GreyWolf):
    def _elect(self):
        self.leaders = self.positions[np.argsort(self.losses)[:3]]


class pso(Greedy, ParticleSwarm):
    """A looser limit on velocity, and a coordinate that leaves the box is drawn anew."""

    def __init__(self, population):
        super().__init__(population, max_velocity=0.5)

    def clip(self, positions):
        return np.where((positions < 0) | (positions > 1), self.rng.random(positions.shape), positions)


class abc(BeeColony):
    """A trial moves every coordinate, and a source is given up after 25 failures."""

    def __init__(self, population):
        super().__init__(population, limit=25)

    def move(self):
        scouted = super().move()
        sources = self.positions[self.sources]
        partners = self.positions[(self.sources + self.rng.integers(1, self.size, self.size)) % self.size]
        trials = sources + self.rng.uniform(-1, 1, sources.shape) * (partners - sources)
        if self.scout is not None:
            trials[self.scout] = scouted[self.scout]
        return trials


class ga(Genetic):
    """The best two of six are parents, crossover is uniform, and a mutated gene is drawn anew."""

    def _tournaments(self, count, share):
        entrants = self.rng.random((count, self.size)).argsort(axis=1)[:, : int(self.size * share)]
        return np.take_along_axis(entrants, self.losses[entrants].argsort(axis=1), axis=1)

    def move(self):
        one, other = self.positions[self._tournaments(self.size // 2, 0.2).T[:2]]
        swapped = (self.rng.random(one.shape) < 0.5) & (self.rng.random((len(one), 1)) < self.crossover)
        children = np.concatenate([np.where(swapped, other, one), np.where(swapped, one, other)])
        mutated = self.rng.random(children.shape) < 1 / self.width
        return np.where(mutated, self.rng.random(children.shape), children)

    def accept(self, losses):
        """Each child has to beat the worst of a tournament."""
        rivals = self._tournaments(self.size, 0.1)[:, -1]
        better = losses < self.losses[rivals]
        self.positions = np.where(better[:, None], self.proposed, self.positions[rivals])
        self.losses = np.where(better, losses, self.losses[rivals])


VARIANTS = {variant.__name__: variant for variant in (woa, ga, pso, abc, gwo)}
