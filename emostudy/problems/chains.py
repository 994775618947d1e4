"""A pipeline taken apart: chains of label-free steps, then the fitted steps and the classifier."""

import json
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np

from emostudy import components
from emostudy.study.template import Choice, Step, TooMany, flatten, variants
from emostudy.vision.notes import collecting

# Steps from one image to one array, each as the JSON of [name, parameters].
Chain = tuple[str, ...]

MOST_VARIANTS = 64


def _chains(steps: Any, start: Chain = ()) -> tuple[Chain, ...]:
    """`concat` makes several chains, whose outputs stand side by side."""
    for step in flatten(steps):
        if step.abilities.joins:
            return tuple(chain for branch in step.branches for chain in _chains(branch, start))
        start += (step.link,)
    return (start,)


@dataclass(frozen=True)
class View:
    """What the fitted part is given of each image."""

    main: tuple[Chain, ...]
    side: tuple[Chain, ...]

    def plain(self) -> View:
        def strip(chains: tuple[Chain, ...]) -> tuple[Chain, ...]:
            return tuple(
                tuple(link for link in chain if not abilities_of(link).adds_view) for chain in chains
            )

        return View(strip(self.main), strip(self.side))


def _views(steps: list[Step]) -> tuple[View, ...]:
    main = _chains([step for step in steps if step.label_free])
    sides = [branch for step in steps if not step.label_free for branch in step.branches]
    view = View(main, tuple(chain for branch in sides for chain in _chains(branch, main[0])))
    return tuple(dict.fromkeys([view.plain(), view]))


@dataclass(frozen=True)
class Pipeline:
    # With `mirror` there are two. Both are trained on, and a prediction averages them.
    views: tuple[View, ...]
    fitted: tuple[Step, ...]
    classifier: Step

    @classmethod
    def of(cls, filled: Any) -> Pipeline:
        steps = flatten(filled)
        return cls(_views(steps), tuple(step for step in steps if step.kind == "fitted step"), steps[-1])

    @property
    def chains(self) -> list[Chain]:
        return _chains_of(self.views)


def _chains_of(views: Iterable[View]) -> list[Chain]:
    return list(dict.fromkeys(chain for view in views for chain in view.main + view.side))


def crop_of(chain: Chain) -> Chain:
    """The chain up to its last step that crops; empty where it has none."""
    return chain[: max((at + 1 for at, link in enumerate(chain) if abilities_of(link).crops), default=0)]


def _label_free_part(node: Any) -> Any:
    if isinstance(node, list):
        return [_label_free_part(item) for item in node]
    if isinstance(node, Choice):
        options = _label_free_part(node.options)
        return Choice(node.dimension, options) if any(map(_holds_steps, options)) else []
    if node.label_free:
        return node
    return replace(node, params={}) if node.branches else []


def _holds_steps(node: Any) -> bool:
    return any(map(_holds_steps, node)) if isinstance(node, list) else True


def chains_to_prepare(template: Any) -> list[Chain]:
    """Every chain that the template can give or, where they are too many, the crop that they all start from.

    The empty chain stands for the images themselves.
    """
    part = _label_free_part(template if isinstance(template, list) else [template])
    try:
        return _chains_of(
            view for filled in variants(part, MOST_VARIANTS) for view in _views(flatten(filled))
        )
    except TooMany:
        fixed: Chain = ()
        for step in _leading_steps(part):
            if not isinstance(step, Step) or step.searched or step.branches or step.abilities.adds_view:
                break
            fixed += (step.link,)
        return [crop_of(fixed)]


def _leading_steps(node: Any) -> list[Any]:
    return [each for item in node for each in _leading_steps(item)] if isinstance(node, list) else [node]


@lru_cache(maxsize=1024)
def _parsed(link: str) -> tuple[str, dict[str, Any]]:
    name, params = json.loads(link)
    return name, params


def abilities_of(link: str) -> components.Abilities:
    return components.abilities(_parsed(link)[0])


def names_in(chain: Chain) -> list[tuple[str, dict[str, Any]]]:
    return [_parsed(link) for link in chain]


class ImageWork:
    """Runs chains on one image. What they share at their start is computed once."""

    def __init__(self, image: np.ndarray, functions: dict[str, Any]) -> None:
        self._functions = functions
        self._done: dict[Chain, tuple[np.ndarray, tuple[str, ...]]] = {(): (image, ())}
        # What the last step of each chain took.
        self.seconds: dict[Chain, float] = {}

    def output(self, chain: Chain) -> tuple[np.ndarray, tuple[str, ...]]:
        """The chain's result, and what its steps noted on the way."""
        if chain not in self._done:
            given, earlier_notes = self.output(chain[:-1])
            name, params = _parsed(chain[-1])
            if name not in self._functions:
                self._functions[name] = components.load(name)
            started = time.perf_counter()
            with collecting() as notes:
                # A user's step may write to its input, which other chains share.
                result = self._functions[name](
                    given if name in components.BUILT_IN else given.copy(), **params
                )
            self.seconds[chain] = time.perf_counter() - started
            self._done[chain] = _as_output(result, name), (*earlier_notes, *notes)
        return self._done[chain]


def batch_outputs(link: str, images: Sequence[np.ndarray]) -> list[np.ndarray]:
    """Of a step that has a form `for_batch`."""
    (name, params), for_batch = _parsed(link), abilities_of(link).for_batch
    assert for_batch
    return [_as_output(row, name) for row in for_batch(images, **params)]


def _as_output(result: Any, name: str) -> np.ndarray:
    """An image stays uint8; anything else is a feature."""
    if result is None:
        raise TypeError(f"{name} returned nothing. It must return an image or a vector.")
    result = np.asarray(result)
    if result.ndim >= 2 and result.dtype == np.uint8:
        return result
    result = np.atleast_1d(result.astype(np.float32, copy=False))
    if not np.isfinite(result).all():
        raise ValueError(f"{name} returned values that are not finite")
    return result


def side_by_side(parts: Sequence[np.ndarray]) -> np.ndarray:
    """The outputs of several chains for the same images, as one matrix of features."""
    flat = [part.reshape(len(part), -1) for part in parts]
    return flat[0].astype(np.float32, copy=False) if len(flat) == 1 else np.hstack(flat, dtype=np.float32)
