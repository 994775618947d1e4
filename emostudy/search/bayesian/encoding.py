"""A space as the model sees it: the values that are searched, and the features that describe a trial."""

import math

import numpy as np

from emostudy.search.space import Dimension, Parent, Space

# Two options of a choice are then as far apart as the ends of a range.
ONE_HOT = math.sqrt(0.5)
# The elements of a longer vector share one length scale: there are too few trials to tell theirs apart.
LONGEST_WITH_OWN_LENGTHS = 64


class Encoding:
    """A *setting* is a point of the space whose levels lie evenly from 0 to 1, in order of their values."""

    def __init__(self, space: Space) -> None:
        self.width = space.width
        # 0 where a value is continuous.
        self.levels = np.zeros(self.width, int)
        self.unordered, self._is_bit, self._always = np.zeros((3, self.width), bool)
        self._options_by_level: dict[int, np.ndarray] = {}
        self._rounded: list[tuple[slice, Dimension]] = []
        has_own_length = np.ones(self.width, bool)
        # Each option that activates values: the condition of its choice, that choice's column, and its level.
        self._conditions: list[tuple[int | None, int, float]] = []
        numbers: dict[Parent, int] = {}
        by_name = {dimension.name: dimension for dimension in space.dimensions}
        for dimension in space.dimensions:
            columns = space.columns[dimension.name]
            self.levels[columns] = dimension.levels or dimension.low == dimension.high
            has_own_length[columns][1:] = dimension.width <= LONGEST_WITH_OWN_LENGTHS
            if dimension.rounded and dimension.low < dimension.high and not dimension.same_as:
                self._rounded.append((columns, dimension))
            self.unordered[columns] = _is_category(dimension)
            self._is_bit[columns] = dimension.kind == "bits"
            self._always[columns] |= not dimension.parent
            if _has_numbers(dimension):
                self._options_by_level[columns.start] = _options_by_level(dimension)
            if dimension.parent and dimension.parent not in numbers:
                choice = by_name[dimension.parent[0]]
                level = _options_by_level(choice).tolist().index(dimension.parent[1])
                level /= max(len(choice.options) - 1, 1)
                numbers[dimension.parent] = len(numbers)
                self._conditions.append((numbers.get(choice.parent), space.columns[choice.name].start, level))
        self._activated = np.zeros((len(numbers), self.width))
        for dimension in space.dimensions:
            if dimension.parent:
                self._activated[numbers[dimension.parent], space.columns[dimension.name]] = 1

        self._discrete = np.flatnonzero(self.levels)
        self._top = np.maximum(self.levels - 1, 0).astype(float)
        self._steps = np.maximum(self._top, 1)
        # The distance between two levels, and 0 where there are none.
        self.gaps = (self.levels > 0) / self._steps
        # A category has a feature for each option, and any other value has one.
        counts = np.where(self.unordered, self.levels, 1)
        self.owners = np.repeat(np.arange(self.width), counts)
        self.first_features = np.cumsum(counts) - counts
        # The first feature of each group that shares a length scale.
        self.groups = self.first_features[has_own_length]
        self._one_hot = np.flatnonzero(self.unordered[self.owners])
        options = np.arange(len(self.owners)) - self.first_features[self.owners]
        self._hot_at = (options / self._steps[self.owners])[self._one_hot]
        self._idle = np.where(self.unordered[self.owners], 0.0, 0.5)
        is_range = (self._always & ~self.unordered & ~np.isin(self.levels, (1, 2)))[self.owners]
        self._rim_weights = 4 * is_range / max(int(is_range.sum()), 1)

    def from_uniform(self, uniform: np.ndarray) -> np.ndarray:
        """Settings from numbers in [0, 1), of which each level takes an equal share."""
        levels = np.minimum(np.floor(uniform * self.levels), self._top)
        return self.snap(np.where(self.levels > 0, levels / self._steps, uniform))

    def from_points(self, points: np.ndarray) -> np.ndarray:
        settings = self.from_uniform(points)
        for column, options in self._options_by_level.items():
            positions = np.rint(settings[:, column] * self._top[column]).astype(int)
            settings[:, column] = np.argsort(options)[positions] / self._steps[column]
        return settings

    def snap(self, settings: np.ndarray) -> np.ndarray:
        """Moves settings that lie in the box to the nearest level, in place."""
        if len(at := self._discrete):
            settings[:, at] = np.rint(settings[:, at] * self._top[at]) / self._steps[at]
        for columns, dimension in self._rounded:
            settings[:, columns] = dimension.log_unit(dimension.values(settings[:, columns]))
        return settings

    def active(self, settings: np.ndarray) -> np.ndarray:
        """A column that several options share is active under any of them."""
        holds = np.empty((len(self._conditions), len(settings)))
        for number, (above, column, level) in enumerate(self._conditions):
            holds[number] = settings[:, column] == level
            if above is not None:
                holds[number] *= holds[above]
        return (holds.T @ self._activated > 0) | self._always

    def features(self, settings: np.ndarray) -> np.ndarray:
        """Equal for two settings if they are the same trial. An idle value lies in the middle."""
        features = settings
        if len(self._one_hot):
            features = settings[:, self.owners]
            features[:, self._one_hot] = ONE_HOT * (features[:, self._one_hot] == self._hot_at)
        if self._conditions:
            features = np.where(self.active(settings)[:, self.owners], features, self._idle)
        return features

    def rim(self, features: np.ndarray) -> np.ndarray:
        """From 0 in the middle of the ranges that are always active to 1 in their corners."""
        return (features - 0.5) ** 2 @ self._rim_weights

    def points(self, settings: np.ndarray) -> np.ndarray:
        """In the space's own box. A bit lies at an end, where a transfer function all but keeps it."""
        levels = np.rint(settings * self._top)
        for column, options in self._options_by_level.items():
            levels[:, column] = options[levels[:, column].astype(int)]
        in_shares = (self.levels > 0) & ~self._is_bit
        return np.where(in_shares, (levels + 0.5) / np.maximum(self.levels, 1), settings)


def _has_numbers(dimension: Dimension) -> bool:
    return dimension.kind == "choice" and all(type(option) in (int, float) for option in dimension.options)


def _is_category(dimension: Dimension) -> bool:
    """Two options are the two ends of a range, and numbers have an order."""
    return dimension.kind == "choice" and len(dimension.options) > 2 and not _has_numbers(dimension)


def _options_by_level(choice: Dimension) -> np.ndarray:
    return np.argsort(choice.options) if _has_numbers(choice) else np.arange(len(choice.options))
