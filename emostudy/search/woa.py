"""The whale optimization algorithm."""

import numpy as np

from emostudy.search.population import OriginBiased, encircle


class Whale(OriginBiased):
    """Whale optimization algorithm (Mirjalili & Lewis 2016)."""

    def move(self) -> np.ndarray:
        stride, scale, branch, turn, partner = self.rng.random((5, self.size, 1))
        stride, scale, turn = self.reach * (2 * stride - 1), 2 * scale, 2 * turn - 1
        spirals = branch >= 0.5
        explores = (~spirals & (np.abs(stride) >= 1))[:, 0]
        # The spiral |x* − x|·e^l·cos 2πl + x* is an encircling with C = 1 and A = −e^l·cos 2πl.
        stride = np.where(spirals, -np.exp(turn) * np.cos(2 * np.pi * turn), stride)
        moved = encircle(self.best, self.positions, stride, np.where(spirals, 1.0, scale))
        partners = self.positions[(partner[explores, 0] * self.size).astype(int)]
        moved[explores] = encircle(partners, self.positions[explores], stride[explores], scale[explores])
        return moved
