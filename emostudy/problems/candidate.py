"""A pipeline's trial on its way through the inner folds."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from emostudy.models.deep.pause import Pause
from emostudy.problems import fitting
from emostudy.problems.chains import Pipeline
from emostudy.search.pruner import Checkpoints, Pruner
from emostudy.store.records import Curves, Status


@dataclass(eq=False)
class Candidate:
    pipeline: Pipeline
    seed: int
    pruner: Pruner | None = None
    # For its fit on the first inner fold.
    pause: Pause | None = None
    # By inner fold: the score, any further objectives, and the metric without any penalty.
    scores: list[tuple[float, ...]] = field(default_factory=list)
    # Of each fit that was not part of a population.
    costs: list[dict[str, float]] = field(default_factory=list)
    checkpoints: Checkpoints = field(default_factory=dict)
    curves: Curves = field(default_factory=dict)
    status: Status = "done"
    error: str | None = None
    converged: bool = True

    @cached_property
    def vector_steps(self) -> dict[int, Any]:
        """The unfitted `select` and `weight` steps, by their place among the fitted steps."""
        return {at: fitting.build(step, 0) for at, step in enumerate(self.pipeline.fitted) if step.vector}

    def reach(self, checkpoint: str, loss: float, may_stop: bool = True) -> None:
        if self.pruner and self.status == "done":
            self.checkpoints[checkpoint] = loss
            if may_stop and self.pruner.should_stop(self.checkpoints):
                self.status = "pruned"

    @property
    def means(self) -> list[float]:
        if self.status == "failed":
            return [math.nan]
        return [sum(column) / len(column) for column in zip(*self.scores, strict=True)]
