"""What the dense networks share: fitting and predicting."""

from collections.abc import Sequence
from importlib import import_module
from typing import ClassVar

import numpy as np

from emostudy.models.arrays import softmax
from emostudy.models.base import Classifier
from emostudy.models.dense.job import Activation, Job
from emostudy.models.population import Member


class Network(Classifier):
    """`layers_` holds a matrix per layer, whose first row is the bias."""

    activation: ClassVar[Activation]

    def _job(self) -> Job:
        raise NotImplementedError

    @staticmethod
    def warm_up() -> None:
        import_module("emostudy.models.dense.training")

    def _learn(self, rows: np.ndarray, codes: np.ndarray) -> None:
        from emostudy.models.dense.training import train

        self.layers_ = train(self._job(), rows, codes)

    def _probabilities(self, rows: np.ndarray) -> np.ndarray:
        return _forward(self.layers_, rows, self.activation)

    @classmethod
    def score_population(cls, members: Sequence[Member]) -> list[np.ndarray]:
        from emostudy.models.dense.training import train

        scores = []
        for member in members:
            fold, model = member.fold, member.model
            layers = train(model._job(), member.features(fold.train), fold.codes)
            scores.append(_forward(layers, member.features(fold.held_out), model.activation))
        return scores


@np.errstate(all="ignore")
def _forward(layers: list[np.ndarray], rows: np.ndarray, activation: Activation) -> np.ndarray:
    values = rows.astype(np.float64)
    for depth, layer in enumerate(layers):
        if depth:
            values = np.tanh(values) if activation == "tanh" else np.maximum(values, 0)
        values = values @ layer[1:] + layer[0]
    return softmax(values)
