"""What the dense networks share: fitting a population of one or of many, and predicting."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from emostudy.models.arrays import softmax
from emostudy.models.base import Classifier
from emostudy.models.population import Fold, Member
from emostudy.models.stacked.job import Activation, Job


class Network(Classifier):
    """`layers_` holds a matrix per layer, whose first row is the bias."""

    activation: ClassVar[Activation]

    def _job(self, member: Member) -> Job:
        raise NotImplementedError

    def _learn(self, rows: np.ndarray, codes: np.ndarray) -> None:
        from emostudy.models.stacked.training import train

        ((_, self.layers_),) = train([self._job(Member(self, Fold(rows, codes, rows[:0])))])

    def _probabilities(self, rows: np.ndarray) -> np.ndarray:
        return _forward(self.layers_, rows, self.activation)

    @classmethod
    def score_population(cls, members: Sequence[Member]) -> list[np.ndarray]:
        from emostudy.models.stacked.training import train

        scores = {}
        for index, layers in train([member.model._job(member) for member in members]):
            member = members[index]
            scores[index] = _forward(layers, member.features(member.fold.held_out), member.model.activation)
        return [scores[index] for index in range(len(members))]


@np.errstate(all="ignore")
def _forward(layers: list[np.ndarray], rows: np.ndarray, activation: Activation) -> np.ndarray:
    values = rows.astype(np.float64)
    for depth, layer in enumerate(layers):
        if depth:
            values = np.tanh(values) if activation == "tanh" else np.maximum(values, 0)
        values = values @ layer[1:] + layer[0]
    return softmax(values)
