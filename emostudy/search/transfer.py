"""S-shaped and V-shaped transfer (Mirjalili & Lewis 2013): from coordinates to bits, by chance."""

import numpy as np

from emostudy.search.space import Space

VELOCITY_LIMIT = 6.0


def apply_transfer(
    space: Space, points: np.ndarray, best: np.ndarray | None, rng: np.random.Generator
) -> None:
    """Sets the coordinates of every bit that has a transfer function to 0 or 1, in place.

    `best` is the best point so far, after its own transfer.
    """
    for dimension in space.dimensions:
        if dimension.kind != "bits" or dimension.transfer == "threshold":
            continue
        columns = space.columns[dimension.name]
        velocity = VELOCITY_LIMIT * (2 * points[:, columns] - 1)
        chance = rng.random(velocity.shape)
        if dimension.transfer == "s_shaped":
            points[:, columns] = chance < 1 / (1 + np.exp(-velocity))
        else:
            wanted = velocity > 0
            current = wanted if best is None else best[columns] > 0.5
            # Only a pull towards the other value flips: otherwise no point could stand for a mask.
            points[:, columns] = np.where(chance < np.abs(np.tanh(velocity)), wanted, current)
