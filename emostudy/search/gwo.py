"""The grey wolf optimizer."""

import numpy as np

from emostudy.search.population import OriginBiased

LEADERS = 3


class GreyWolf(OriginBiased):
    """Grey wolf optimizer (Mirjalili, Mirjalili & Lewis 2014)."""

    def begin(self) -> None:
        self.leaders, self.leader_losses = self.positions[:0], self.losses[:0]
        self._elect()
        # Kept between generations: fresh arrays of this size cost more in page faults than the arithmetic.
        self.scratch = np.empty((4, self.size, self.width), np.float32)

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
        positions, total, step, stride = self.scratch
        positions[:], total[:] = self.positions, 0
        for leader in self.leaders.astype(np.float32):
            self.fill_uniform(step, 0, 2)
            step *= leader
            step -= positions
            np.abs(step, out=step)
            step *= self.fill_uniform(stride, -self.reach, self.reach)
            total += step
        total /= LEADERS
        return self.leaders.mean(axis=0) - total
