"""Hyperopt behind the batch interface."""

from collections import deque
from typing import Any

import numpy as np

from emostudy.bounds import Count
from emostudy.search.optimizer import Optimizer
from emostudy.search.space import Dimension, Parent, Space


def expressions(space: Space, made: dict[int, Any], parent: Parent = None) -> list[Any]:
    """Hyperopt's nested form of the dimensions under one option. `made` holds one for each column."""
    found = []
    for dimension in space.under(parent):
        for column in space.column_range(dimension):
            if column not in made:
                made[column] = expression(space, made, dimension, str(column))
            found.append(made[column])
    return found


def expression(space: Space, made: dict[int, Any], dimension: Dimension, label: str) -> Any:
    from hyperopt import hp

    if dimension.unordered:
        places = range(dimension.levels or 1)
        return hp.choice(label, [expressions(space, made, (dimension.name, place)) for place in places])
    if dimension.is_stepped:
        # Half a step beyond each end, so that rounding gives the ends a full share.
        return hp.quniform(label, -0.5, (dimension.levels or 1) - 0.5, 1)
    return hp.uniform(label, 0.0, 1.0)


class Hyperopt(Optimizer):
    """Hyperopt's tree-structured Parzen estimator."""

    def __init__(self, batch: Count = 4, random_trials: Count = 20) -> None:
        self.batch = batch
        self.random_trials = random_trials

    def start(self, space: Space, budget: int, rng: np.random.Generator) -> None:
        import hyperopt

        self.rng = rng
        self.budget = budget
        self.space, self.dimension_at = space, space.dimension_by_column
        self.opening, self.placed = max(self.batch, self.random_trials), deque[np.ndarray]()
        self.domain = hyperopt.Domain(None, expressions(space, {}))
        self.trials = hyperopt.Trials()

    def place(self, points: np.ndarray) -> int:
        self.placed.extend(points)
        self.opening = max(self.opening, len(points))
        return len(points)

    def refund(self, count: int) -> None:
        self.budget += count

    def ask(self) -> np.ndarray:
        asked = len(self.trials)
        count = min(self.budget - asked, self.batch if asked else self.opening)
        points = np.full((count, len(self.dimension_at)), 0.5)
        for point in points:
            for label, drawn in self._suggest().items():
                if drawn:
                    point[int(label)] = self.dimension_at[int(label)].coordinate(drawn[0])
        return points

    def tell(self, losses: np.ndarray) -> None:
        from hyperopt import JOB_STATE_DONE, STATUS_OK

        for trial, loss in zip(self.trials.trials[-len(losses) :], losses.tolist(), strict=True):
            trial.update(state=JOB_STATE_DONE, result={"status": STATUS_OK, "loss": loss})

    def _suggest(self) -> dict[str, list[float]]:
        """One more trial. Hyperopt takes those still waiting as the worst, which spreads a batch."""
        from hyperopt import tpe

        (trial,) = tpe.suggest(
            self.trials.new_trial_ids(1),
            self.domain,
            self.trials,
            int(self.rng.integers(2**31)),
            n_startup_jobs=self.random_trials,
            verbose=False,
        )
        if self.placed:
            self._overwrite(trial, self.placed.popleft())
        self.trials.insert_trial_docs([trial])
        self.trials.refresh()
        return trial["misc"]["vals"]

    def _overwrite(self, trial: dict[str, Any], point: np.ndarray) -> None:
        (params,) = self.space.decode(point[None])
        active = (each for each in self.space.dimensions if each.name in params)
        columns = {column for each in active for column in self.space.column_range(each)}
        for column, each in self.dimension_at.items():
            trial["misc"]["idxs"][str(column)] = [trial["tid"]] * (column in columns)
            trial["misc"]["vals"][str(column)] = [each.drawn(point[column])] * (column in columns)
