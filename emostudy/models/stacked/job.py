"""One network to train."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from emostudy.models.population import Member

Activation = Literal["relu", "tanh"]


class Shape(NamedTuple):
    """Networks of one shape can share a stack. `widths` are the padded input and hidden layers."""

    widths: tuple[int, ...]
    classes: int
    batch: int
    activation: Activation


def round_up(size: int, multiple: int) -> int:
    return -(-size // multiple) * multiple


@dataclass(eq=False)
class Job:
    member: Member
    hidden: tuple[int, ...]
    activation: Activation
    learning_rate: float
    epochs: int
    batch: int
    seed: int | None
    pretrain_rate: float = 0.0
    pretrain_epochs: int = 0

    @property
    def rows(self) -> int:
        return len(self.member.fold.train)

    @cached_property
    def sizes(self) -> tuple[int, ...]:
        """The true widths of the input and hidden layers."""
        mask = self.member.mask
        return (self.member.fold.train.shape[1] if mask is None else int(mask.sum()), *self.hidden)

    @cached_property
    def shape(self) -> Shape:
        widths = (round_up(self.sizes[0] + 1, 8), *(round_up(size + 1, 16) for size in self.hidden))
        classes = int(self.member.fold.codes.max()) + 1
        return Shape(widths, classes, min(self.batch, self.rows), self.activation)

    @cached_property
    def rng(self) -> np.random.Generator:
        return np.random.default_rng(self.seed)

    def steps(self, epochs: int) -> int:
        return math.ceil(epochs * self.rows / self.shape.batch)

    def batches(self, epochs: int) -> np.ndarray:
        """Row numbers, (steps, batch): one shuffle after another, so that every batch is full."""
        steps, batch = self.steps(epochs), self.shape.batch
        order = np.tile(np.arange(self.rows), (epochs + 1, 1))
        return self.rng.permuted(order, axis=1, out=order).ravel()[: steps * batch].reshape(steps, batch)

    def random_layer(self, inputs: int, outputs: int, deviation: float) -> np.ndarray:
        """Uniform weights below a row of zero biases."""
        layer = self.rng.random((inputs + 1, outputs), np.float32)
        layer -= 0.5
        layer *= deviation * math.sqrt(12)
        layer[0] = 0
        return layer
