"""What a classifier is given to score a whole generation at once.

Its class method `score_population(members)` returns each member's held-out class probabilities, a column per
`np.unique(fold.labels)`. A member's result is the same, bit for bit, whatever other members come with it.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

# Returns the array of a name, from a store or by computing it.
Keep = Callable[[str, Callable[[], np.ndarray]], np.ndarray]


@dataclass(eq=False)
class SharedFold:
    """Features that many trials share. The arrays are float32, and nobody writes to them."""

    train: np.ndarray
    labels: np.ndarray
    held_out: np.ndarray
    # Work that outlives a generation, such as a distance matrix. Values are arrays.
    shared: dict[Any, np.ndarray] = field(default_factory=dict)

    @cached_property
    def codes(self) -> np.ndarray:
        """Each training row's position in `np.unique(labels)`."""
        return np.unique(self.labels, return_inverse=True)[1]

    @cached_property
    def class_starts(self) -> np.ndarray:
        """Where each class would start among training rows sorted by class, and the last would end."""
        return np.r_[0, np.bincount(self.codes).cumsum()]

    def once(self, key: Any, compute: Callable[[], np.ndarray]) -> np.ndarray:
        """The shared array of this key, computed on first use."""
        if key not in self.shared:
            self.shared[key] = compute()
        return self.shared[key]


@dataclass(eq=False)
class Member:
    """One fit: an unfitted classifier on a fold, after a last `weight` and then a last `select` step."""

    model: Any
    fold: SharedFold
    weights: np.ndarray | None = None
    mask: np.ndarray | None = None
    # Cleared by `score_population` where the solver stopped at its limit of steps.
    converged: bool = True

    @property
    def plain(self) -> bool:
        """Whether the classifier sees the fold's features as they are."""
        return self.weights is None and self.mask is None

    def features(self, rows: np.ndarray) -> np.ndarray:
        """`fold.train` or `fold.held_out` as this member's classifier sees it."""
        if self.weights is not None:
            rows = rows * self.weights.astype(rows.dtype)
        return rows if self.mask is None else rows.compress(self.mask, axis=1)
