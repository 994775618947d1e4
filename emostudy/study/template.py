"""A pipeline or a function's parameters with holes where values are searched."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from emostudy.components import BUILT_IN, Abilities, Kind, abilities
from emostudy.errors import KeyPath
from emostudy.search.space import Dimension, Params


@dataclass(frozen=True)
class Range:
    dimension: Dimension


@dataclass(frozen=True)
class Choice:
    """`options[i]` stands here where the trial holds `dimension.options[i]`."""

    dimension: Dimension
    options: list[Any]


@dataclass(frozen=True)
class Step:
    name: str
    # None: a user's function of one image, which may return an image or a feature.
    kind: Kind | None
    params: dict[str, Any]
    key: KeyPath
    # Chains of label-free steps: the parts of `concat`, or a network's side features.
    branches: Any = ()
    trains_by_epochs: bool = False
    # The name of the vector that the step adds to the space.
    vector: str | None = None
    # Some parameter differs from trial to trial.
    searched: bool = False

    @property
    def abilities(self) -> Abilities:
        return abilities(self.name)

    @cached_property
    def link(self) -> str:
        """A filled step as the JSON of [name, parameters]."""
        return json.dumps([self.name, self.params], sort_keys=True, default=np.ndarray.tolist)

    @cached_property
    def is_settled(self) -> bool:
        """Whether all trials can share it: it has no hole, and no user's code could change a parameter."""
        return not is_searched(self) and all(each.name in BUILT_IN for each in steps_in(self))

    @property
    def label_free(self) -> bool:
        return self.kind in ("image step", "feature", None)


def fill(node: Any, params: Params) -> Any:
    """The template with a trial's values in its holes."""
    if isinstance(node, Range):
        value = params[node.dimension.name]
        return value.copy() if hasattr(value, "copy") else value
    if isinstance(node, Choice):
        return fill(node.options[node.dimension.position(params[node.dimension.name])], params)
    if isinstance(node, Step):
        if node.is_settled:
            return node
        filled = fill(node.params, params)
        if node.vector and node.vector in params:
            filled["vector"] = params[node.vector]
        return replace(node, params=filled, branches=fill(node.branches, params))
    if isinstance(node, dict):
        return {name: fill(item, params) for name, item in node.items()}
    if isinstance(node, list):
        return [fill(item, params) for item in node]
    return node


def flatten(steps: Any) -> list[Step]:
    """The steps of a filled pipeline, with lists spliced in."""
    return [steps] if isinstance(steps, Step) else [step for item in steps for step in flatten(item)]


def walk(node: Any) -> Iterator[Any]:
    """Every node of a template, itself included."""
    yield node
    children: Any = ()
    if isinstance(node, Choice):
        children = node.options
    elif isinstance(node, Step):
        children = [node.params, node.branches]
    elif isinstance(node, dict | list):
        children = node.values() if isinstance(node, dict) else node
    for child in children:
        yield from walk(child)


def steps_in(node: Any) -> list[Step]:
    return [each for each in walk(node) if isinstance(each, Step)]


def is_searched(node: Any) -> bool:
    return any(isinstance(each, Range | Choice) or getattr(each, "vector", None) for each in walk(node))


def extremes(node: Any) -> list[Any]:
    """Values at the edges of what a parameter's template can give, to check against its type."""
    if isinstance(node, Range):
        ends = [node.dimension.low, node.dimension.high]
        ends = [int(end) if node.dimension.is_whole else float(end) for end in ends]
        return [[end] * min(node.dimension.size, 64) if node.dimension.size else end for end in ends]
    if isinstance(node, Choice):
        return [value for option in node.options for value in extremes(option)]
    if isinstance(node, dict):
        return [dict(zip(node, values, strict=True)) for values in extremes(list(node.values()))]
    if isinstance(node, list):
        columns = [extremes(item) for item in node]
        rows = range(max(map(len, columns), default=1))
        return [[column[row % len(column)] for column in columns] for row in rows]
    return [node]


class TooMany(Exception):
    """A template has more variants than were asked for."""


def variants(node: Any, most: int) -> list[Any]:
    """Everything that `fill` can make of a template."""
    found: list[Any] = [node]
    if isinstance(node, Range):
        dimension = node.dimension
        if dimension.size or dimension.levels is None or dimension.levels > most:
            raise TooMany
        found = dimension.values(dimension.coordinate(np.arange(dimension.levels))).tolist()
    elif isinstance(node, Choice):
        found = [variant for option in node.options for variant in variants(option, most)]
    elif isinstance(node, Step):
        pairs = variants([node.params, node.branches], most)
        found = [replace(node, params=params, branches=parts) for params, parts in pairs]
    elif isinstance(node, dict):
        found = [dict(zip(node, values, strict=True)) for values in variants(list(node.values()), most)]
    elif isinstance(node, list):
        found = [[]]
        for item in node:
            found = [[*start, last] for start, last in product(found, variants(item, most))]
            if len(found) > most:
                raise TooMany
    if len(found) > most:
        raise TooMany
    return found


def content(node: Any) -> Any:
    """What a template computes, as JSON values that leave out where in the file it stands."""
    if isinstance(node, Range):
        return {"range": vars(node.dimension)}
    if isinstance(node, Choice):
        return {"choice": [vars(node.dimension), content(node.options)]}
    if isinstance(node, Step):
        return {node.name: [content(node.params), content(node.branches)]}
    if isinstance(node, dict):
        return {name: content(item) for name, item in node.items()}
    return [content(item) for item in node] if isinstance(node, list) else node
