"""Grid search that numbers its cells and never lists them."""

import bisect
import math
import random
from typing import Annotated

import numpy as np
from annotated_types import Ge

from emostudy.bounds import Count
from emostudy.search.optimizer import Optimizer, default_batch
from emostudy.search.space import Dimension, Parent, Space

FEWEST_DEFAULT_POINTS = 3


class Cells:
    """The distinct settings of the dimensions under one option (or of the whole space), by number."""

    def __init__(self, space: Space, points: int, parent: Parent = None) -> None:
        self.space = space
        self.points = points
        self.dimensions = space.under(parent)
        self.branches = {
            choice.name: [Cells(space, points, (choice.name, place)) for place in range(len(choice.options))]
            for choice in self.dimensions
            if choice.kind == "choice"
        }
        self.count: int = math.prod(
            self._radix(dimension) ** dimension.width for dimension in self.dimensions
        )

    def _radix(self, dimension: Dimension) -> int:
        if dimension.kind == "choice":
            return sum(branch.count for branch in self.branches[dimension.name])
        return dimension.levels or (self.points if dimension.low < dimension.high else 1)

    def write(self, number: int, point: np.ndarray) -> None:
        """Sets the coordinates that are active in the cell of this number."""
        for dimension in self.dimensions:
            radix = self._radix(dimension)
            for column in self.space.column_range(dimension):
                number, digit = divmod(number, radix)
                if dimension.kind == "choice":
                    point[column] = dimension.coordinate(self._enter(dimension, digit, point))
                elif dimension.is_stepped:
                    point[column] = dimension.coordinate(digit)
                else:
                    point[column] = digit / max(1, radix - 1)

    def _enter(self, choice: Dimension, number: int, point: np.ndarray) -> int:
        """Writes a cell of the branch that holds this number, and returns the branch's position."""
        branches, place = self.branches[choice.name], 0
        while number >= branches[place].count:
            number -= branches[place].count
            place += 1
        branches[place].write(number, point)
        return place


class Grid(Optimizer):
    """Every combination once, in shuffled order.

    A real range gets `points` evenly spaced values, ends included; by default just enough for the budget.
    """

    is_exhaustive = True
    objectives = 1

    def __init__(self, points: Annotated[int, Ge(2)] | None = None, batch: Count | None = None) -> None:
        self.points = points
        self.batch = batch

    def start(self, space: Space, budget: int, rng: np.random.Generator) -> None:
        points = self.points or FEWEST_DEFAULT_POINTS + bisect.bisect_left(
            range(FEWEST_DEFAULT_POINTS, budget), budget, key=lambda points: Cells(space, points).count
        )
        self.cells = Cells(space, points)
        self.width = space.width
        self.size = self.batch or default_batch(min(budget, self.cells.count))
        self.left = self.cells.count
        self.swapped: dict[int, int] = {}
        # NumPy's generator stops at 64 bits, and a grid over 65 features has more cells than that.
        self.random = random.Random(rng.bytes(16))

    def ask(self) -> np.ndarray:
        points = np.full((min(self.size, self.left), self.width), 0.5)
        for point in points:
            self.cells.write(self._draw(), point)
        return points

    def tell(self, losses: np.ndarray) -> None:
        """Losses change nothing."""

    def _draw(self) -> int:
        """One step of a Fisher-Yates shuffle that stores only the places it has touched."""
        place = self.random.randrange(self.left)
        self.left -= 1
        number = self.swapped.get(place, place)
        self.swapped[place] = self.swapped.get(self.left, self.left)
        return number
