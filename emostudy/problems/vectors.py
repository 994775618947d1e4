"""The vectors that `select` and `weight` add to a space, sized from the features that reach them."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from emostudy.problems import fitting
from emostudy.problems.chains import Pipeline
from emostudy.problems.folds import Part, Preparer
from emostudy.search.space import Dimension, Params, Parent, Space
from emostudy.study.template import Choice, Step, fill


def _with_vectors(node: Any, chosen: Params, parent: Parent) -> Iterator[tuple[Step, Params, Parent]]:
    """Each such step, with the choices that lead to it."""
    if isinstance(node, list):
        for item in node:
            yield from _with_vectors(item, chosen, parent)
    elif isinstance(node, Choice):
        name, labels = node.dimension.name, node.dimension.options
        for at, option in enumerate(node.options):
            yield from _with_vectors(option, {**chosen, name: labels[at]}, (name, at))
    elif node.vector:
        yield node, chosen, parent


def vector_dimensions(
    template: Any, dimensions: list[Dimension], preparer: Preparer, parts: list[Part]
) -> Iterator[Dimension]:
    for found, chosen, parent in _with_vectors(template, {}, None):
        steered = [
            replace(each, default=(chosen[each.name],)) if each.name in chosen else each
            for each in dimensions
        ]
        pipeline = Pipeline.of(fill(template, Space(steered).defaults()))
        at = [step.vector for step in pipeline.fitted].index(found.vector)
        widths = {
            preparer.prepared(pipeline, part, pipeline.fitted[:at]).train.values.shape[1] for part in parts
        }
        if len(widths) > 1:
            raise ValueError(
                f"`{found.name}` needs the same number of features in every fold, and gets {sorted(widths)}. "
                "Give `pca` a whole number of components."
            )
        step = fitting.build(pipeline.fitted[at], 0)
        yield replace(step.dimension(found.vector, widths.pop()), parent=parent)
