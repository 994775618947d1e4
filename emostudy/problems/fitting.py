"""Fits and applies a pipeline's fitted steps and classifier. Studies and exported models share this."""

import inspect
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from emostudy import components
from emostudy.problems.arguments import as_python_takes_them
from emostudy.problems.chains import Chain, Pipeline, side_by_side
from emostudy.seeding import seed_globals
from emostudy.study.signatures import USER_NETWORK, is_network, signature_of
from emostudy.study.template import Step


@dataclass(frozen=True)
class Rows:
    """Samples on their way through a pipeline, one view after the other."""

    values: np.ndarray
    # Given to any `fit`, `transform` or `predict_proba` that has a parameter of that name.
    context: dict[str, Any]
    views: int = 1


def gather(pipeline: Pipeline, output_of: Callable[[Chain], np.ndarray], ids: dict[str, Any]) -> Rows:
    """The label-free part's result. `ids` holds `subjects`, `groups` and `tracks`, each an array or None."""

    def stacked(parts: Sequence[np.ndarray]) -> np.ndarray:
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    widths: dict[Chain, int] = {}

    def joined(chains: Sequence[Chain]) -> np.ndarray:
        parts = [output_of(chain) for chain in chains]
        widths.update(zip(chains, (math.prod(part.shape[1:]) for part in parts), strict=True))
        return side_by_side(parts)

    views, count = pipeline.views, len(pipeline.views)
    on_images = pipeline.classifier.trains_by_epochs
    values = stacked([output_of(view.main[0]) if on_images else joined(view.main) for view in views])
    context: dict[str, Any] = {
        name: None if each is None else np.tile(each, count) for name, each in ids.items()
    }
    if ids.get("tracks") is not None:
        # A face and its mirror image are two tracks.
        context["tracks"] = stacked([ids["tracks"] * count + view for view in range(count)])
    context["side"] = stacked([joined(view.side) for view in views]) if views[0].side else None
    context["widths"] = None if on_images else [widths[chain] for chain in views[0].main]
    return Rows(values, context, count)


@cache
def _parameters(function: Any) -> frozenset[str]:
    return frozenset(inspect.signature(function).parameters)


def _call(estimator: Any, method: str, rows: Rows, *labels: np.ndarray, **more: Any) -> Any:
    bound = getattr(estimator, method)
    wanted = _parameters(getattr(bound, "__func__", bound))
    given = {name: value for name, value in {**rows.context, **more}.items() if name in wanted}
    # Trials share the rows, and a user's estimator may write to its input.
    return bound(rows.values if components.is_ours(estimator) else rows.values.copy(), *labels, **given)


def is_random(step: Step) -> bool:
    """Whether a fit may depend on the seed. Of a user's step we cannot tell."""
    return step.name not in components.BUILT_IN or "random_state" in _parameters(components.load(step.name))


def build(step: Step, seed: int, classes: Sequence[str] = ()) -> Any:
    """The step's estimator, not yet fitted."""
    component = components.load(step.name)
    params = {
        name: value.tolist() if isinstance(value, np.ndarray) and name != "vector" else value
        for name, value in step.params.items()
    }
    if step.name not in components.BUILT_IN:
        seed_globals(seed)
        params = as_python_takes_them(component, params, classes, seed)
    if is_network(component):
        trainer = components.load(USER_NETWORK)
        training = {name: params.pop(name) for name in signature_of(trainer).parameters if name in params}
        return trainer(network=step.name, arguments=params, random_state=seed, **training)
    if "random_state" in _parameters(component):
        params.setdefault("random_state", seed)
    return component(**params)


def fit(estimator: Any, rows: Rows, labels: np.ndarray, **more: Any) -> Any:
    _call(estimator, "fit", rows, np.tile(labels, rows.views), **more)
    return estimator


def transform(estimator: Any, rows: Rows) -> Rows:
    values = np.ascontiguousarray(_call(estimator, "transform", rows), np.float32)
    if not values.shape[1]:
        raise ValueError("no feature was kept")
    return replace(rows, values=values)


def spread(probabilities: np.ndarray, present: np.ndarray, classes: int, views: int) -> np.ndarray:
    """A classifier's output as one row per sample and one column per class of the study."""
    if views > 1:
        probabilities = probabilities.reshape(views, -1, len(present)).mean(0)
    if len(present) == classes:
        return probabilities.astype(np.float32, copy=False)
    every_class = np.zeros((len(probabilities), classes), np.float32)
    every_class[:, present] = probabilities
    return every_class


def class_probabilities(model: Any, rows: Rows, present: np.ndarray, classes: int, **more: Any) -> np.ndarray:
    """`present` holds the sorted classes that the model was trained on."""
    if hasattr(model, "predict_proba"):
        found = np.asarray(_call(model, "predict_proba", rows, **more))
    else:
        found = np.asarray(_call(model, "predict", rows)).reshape(-1, 1) == present
    if found.shape != (len(rows.values), len(present)):
        raise ValueError(
            f"expected probabilities of shape {len(rows.values), len(present)}, got {found.shape}"
        )
    return spread(found, present, classes, rows.views)


def averaged(probabilities: Sequence[np.ndarray]) -> np.ndarray:
    """An ensemble's probabilities, from each member's."""
    return np.mean(probabilities, axis=0, dtype=np.float32)
