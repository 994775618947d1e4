"""The grey wolf optimizer."""

import numpy as np

from emostudy.search.population import OriginBiased

LEADERS = 3


class GreyWolf(OriginBiased):
    """Grey wolf optimizer (Mirjalili, Mirjalili & Lewis 2014)."""

    def begin(self) -> None:
        self.leaders, self.leader_losses = self.positions[:0], self.losses[:0]
        self._elect()

    def accept(self, losses: np.ndarray) -> None:
        super().accept(losses)
        self._elect()

    def _elect(self) -> None:
        """Keeps the three best positions so far, the older one in a tie."""
        rivals = np.argsort(self.losses, kind="stable")[:LEADERS]
        losses = np.concatenate([self.leader_losses, self.losses[rivals]])
        kept = np.argsort(losses, kind="stable")[:LEADERS]
        self.leaders = np.concatenate([self.leaders, self.positions[rivals]])[kept]
        self.leader_losses = losses[kept]

    def move(self) -> np.ndarray:
        # The mean of L − A·|C·L − x| over the leaders L. The random part needs only single precision.
        positions = self.positions.astype(np.float32)
        steps = np.zeros_like(positions)
        for leader in self.leaders.astype(np.float32):
            step = self.uniform(0, 2, self.size, self.width)
            step *= leader
            step -= positions
            np.abs(step, out=step)
            step *= self.uniform(-self.reach, self.reach, self.size, self.width)
            steps += step
        steps /= LEADERS
        return self.leaders.mean(axis=0) - steps
