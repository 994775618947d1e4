"""Search spaces. Optimizers see the unit box; `Space.decode` turns its points into parameters."""

import json
import math
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, Literal

import numpy as np

Params = dict[str, Any]
# The choice, and the position of its option, under which a dimension is active.
Parent = tuple[str, int] | None
Transfer = Literal["threshold", "s_shaped", "v_shaped"]


def is_same_option(one: Any, other: Any) -> bool:
    """To Python 1, 1.0 and True are equal. To a library they can mean different things."""
    return one is other or (
        one == other and json.dumps(one, sort_keys=True) == json.dumps(other, sort_keys=True)
    )


def _exact(number: Any) -> Decimal:
    return Decimal(str(number))


@dataclass(frozen=True)
class Dimension:
    """One searched value, or with `size` a vector of them."""

    name: str
    kind: Literal["float", "log", "int", "choice", "bits"]
    low: float = 0.0
    high: float = 1.0
    size: int | None = None
    options: tuple[Any, ...] = ()
    # Active only while the choice of this name takes the option at this position.
    parent: Parent = None
    # Boxed, since None is a possible default. Empty: the middle of the range, or the first option.
    default: tuple[Any, ...] = ()
    transfer: Transfer = "threshold"
    # The earlier dimension, under another option, whose coordinates this one shares.
    same_as: str | None = None
    # For `int` and `float`: the distance between two values, counted from `low`.
    step: float | None = None
    # For `log`: values are rounded to integers.
    rounded: bool = False

    @property
    def width(self) -> int:
        return self.size or 1

    @property
    def levels(self) -> int | None:
        """How many values one coordinate can take; None where it is continuous."""
        if self.step:
            return int((_exact(self.high) - _exact(self.low)) / _exact(self.step)) + 1
        counts = {"int": int(self.high - self.low) + 1, "choice": len(self.options), "bits": 2}
        return counts.get(self.kind)

    @property
    def is_whole(self) -> bool:
        return self.kind == "int" or self.rounded

    @property
    def is_stepped(self) -> bool:
        """Whether its values are numbers at even distances."""
        return self.kind == "int" or bool(self.step)

    @property
    def _log_ends(self) -> tuple[float, float]:
        """Half a step beyond each end of a rounded range, so that the ends get their whole share."""
        return self.low - self.rounded / 2, self.high + self.rounded / 2

    def values(self, unit: np.ndarray) -> np.ndarray:
        """Coordinates in [0, 1] as values (for a choice, positions). Levels get equal shares."""
        if self.kind == "bits":
            return unit > 0.5
        if (levels := self.levels) is not None:
            level = np.minimum((unit * levels).astype(np.int64), levels - 1)
            if self.kind != "float":
                return level * int(self.step or 1) + int(self.low)
            # 0.15, as the user would write it, and not 0.15000000000000002.
            decimals = max(-int(_exact(each).as_tuple().exponent) for each in (self.low, self.step))
            return np.round(float(self.low) + level * self.step, decimals)
        if self.kind == "log":
            low, high = self._log_ends
            found = np.clip(low * (high / low) ** unit, self.low, self.high)
            return np.rint(found).astype(np.int64) if self.rounded else found
        return np.clip(self.low + unit * (self.high - self.low), self.low, self.high)

    def unit(self, value: Any) -> np.ndarray:
        """The coordinates whose value is nearest to this one."""
        if self.kind == "choice":
            return np.array([self.coordinate(self.position(value))])
        given = np.clip(np.broadcast_to(np.asarray(value, float), self.width), self.low, self.high)
        if self.is_stepped:
            return np.minimum(self.coordinate(np.rint((given - self.low) / (self.step or 1))), 1.0)
        if self.kind == "log":
            return self.log_unit(given)
        return (given - self.low) / (self.high - self.low or 1.0)

    def log_unit(self, values: np.ndarray) -> np.ndarray:
        low, high = self._log_ends
        return np.log(values / low) / (math.log(high / low) or 1.0)

    @property
    def unordered(self) -> bool:
        """Whether a coordinate names a category. Under a transfer function a bit's is a velocity."""
        return self.kind == "choice" or (self.kind == "bits" and self.transfer == "threshold")

    def coordinate(self, drawn: Any) -> Any:
        """The coordinate of a sampler's value, which for a step or a category is a level from 0."""
        if self.levels and (self.unordered or self.is_stepped):
            return (drawn + 0.5) / self.levels
        return drawn

    def drawn(self, coordinate: float) -> float:
        """The reverse of `coordinate`."""
        if self.levels and (self.unordered or self.is_stepped):
            return min(int(coordinate * self.levels), self.levels - 1)
        return float(coordinate)

    def position(self, option: Any) -> int:
        return next(at for at, each in enumerate(self.options) if is_same_option(each, option))

    def default_value(self) -> Any:
        if self.default:
            return self.default[0]
        if self.kind == "choice":
            return self.options[0]
        middle = self.values(np.full(self.width, 1.0 if self.kind == "bits" else 0.5))
        return middle if self.size else middle.item()


class Space:
    """Dimensions side by side in the unit box. A choice comes before the dimensions under it."""

    def __init__(self, dimensions: Iterable[Dimension]) -> None:
        self.dimensions = tuple(dimensions)
        self.columns: dict[str, slice] = {}
        self.width = 0
        for dimension in self.dimensions:
            if dimension.same_as:
                self.columns[dimension.name] = self.columns[dimension.same_as]
            else:
                self.columns[dimension.name] = slice(self.width, self.width + dimension.width)
                self.width += dimension.width

    def under(self, parent: Parent) -> list[Dimension]:
        """The dimensions that one option of a choice activates; for None, those always active."""
        return [dimension for dimension in self.dimensions if dimension.parent == parent]

    def column_range(self, dimension: Dimension) -> range:
        return range(self.width)[self.columns[dimension.name]]

    @property
    def dimension_by_column(self) -> dict[int, Dimension]:
        return {column: each for each in self.dimensions for column in self.column_range(each)}

    def decode(self, points: np.ndarray) -> list[Params]:
        """Each point's active parameters: Python scalars, and NumPy arrays for vectors."""
        decoded: list[Params] = [{} for _ in points]
        chosen: dict[str, np.ndarray] = {}
        for dimension in self.dimensions:
            values = dimension.values(points[:, self.columns[dimension.name]])
            active = np.ones(len(points), bool)
            if dimension.parent:
                active = chosen[dimension.parent[0]] == dimension.parent[1]
            column = list(values) if dimension.size else values[:, 0].tolist()
            if dimension.kind == "choice":
                chosen[dimension.name] = np.where(active, values[:, 0], -1)
                column = [dimension.options[position] for position in column]
            for row in np.flatnonzero(active).tolist():
                decoded[row][dimension.name] = column[row]
        return decoded

    def restore(self, stored: Params) -> Params:
        """Parameters as `decode` gave them, after they have been JSON."""
        vectors = {
            each.name: bool if each.kind == "bits" else np.int64 if each.is_whole else float
            for each in self.dimensions
            if each.size
        }
        return {
            name: np.array(value, vectors[name]) if name in vectors else value
            for name, value in stored.items()
        }

    def encode(self, params: Params) -> np.ndarray:
        """The point nearest to these parameters. Where one is inactive or no number, the middle."""
        point = np.full(self.width, 0.5)
        for each in self.dimensions:
            value = params.get(each.name)
            is_number = isinstance(value, int | float | np.ndarray)
            if each.name in params and (each.kind == "choice" or is_number):
                point[self.columns[each.name]] = each.unit(value)
        return point

    def defaults(self, given: Params | None = None) -> Params:
        """The parameters of the no-search control, but for those that are given."""
        params: Params = {}
        options = {dimension.name: dimension.options for dimension in self.dimensions}
        for dimension in self.dimensions:
            if dimension.parent:
                choice, position = dimension.parent
                if choice not in params or not is_same_option(params[choice], options[choice][position]):
                    continue
            params[dimension.name] = (given or {}).get(dimension.name, dimension.default_value())
        return params
