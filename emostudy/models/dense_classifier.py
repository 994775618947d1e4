"""What the dense networks share: fitting and predicting."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from emostudy.models.base import Classifier
from emostudy.models.dense.regimen import Activation, Regimen
from emostudy.models.generation import Member
from emostudy.models.matrices import softmax


class DenseClassifier(Classifier):
    """`layers_` holds a matrix per layer, whose first row is the bias."""

    activation: ClassVar[Activation]

    def _regimen(self) -> Regimen:
        raise NotImplementedError

    @staticmethod
    def compiled_modules(in_populations: bool, masked: bool) -> list[str]:
        return ["emostudy.models.dense.learning"]

    def _learn(self, rows: np.ndarray, codes: np.ndarray) -> None:
        from emostudy.models.dense.learning import train

        self.layers_ = train(self._regimen(), rows, codes)

    def _probabilities(self, rows: np.ndarray) -> np.ndarray:
        return _forward(self.layers_, rows, self.activation)

    @classmethod
    def score_population(cls, members: Sequence[Member]) -> list[np.ndarray]:
        from emostudy.models.dense.learning import train

        scores = []
        for member in members:
            fold, model = member.fold, member.model
            layers = train(model._regimen(), member.features(fold.train), fold.codes)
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
