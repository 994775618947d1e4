"""Sorts networks into stacks that fit the cache, and takes each stack from features to weights."""

import math
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise

import numpy as np
import torch

from emostudy.models.stacked.backprop import fine_tune
from emostudy.models.stacked.job import Job, Shape
from emostudy.models.stacked.rbm import pretrain

# Each weight is five floats while it trains.
STACK_WEIGHTS = 60_000
STACK_FEATURES = 1 << 24


def train(jobs: Sequence[Job]) -> Iterator[tuple[int, list[np.ndarray]]]:
    """Each job's position and its layers, which take the features as they are. In no fixed order."""
    by_shape: dict[Shape, list[int]] = defaultdict(list)
    for index in sorted(range(len(jobs)), key=lambda index: -jobs[index].steps(jobs[index].epochs)):
        by_shape[jobs[index].shape].append(index)
    for shape, indices in by_shape.items():
        weights = sum(map(math.prod, pairwise((*shape.widths, shape.classes))))
        features = max(jobs[index].rows for index in indices) * max(shape.widths)
        size = max(1, min(STACK_WEIGHTS // weights, STACK_FEATURES // features))
        for stack in np.array_split(indices, math.ceil(len(indices) / size)):
            with _arithmetic():
                trained = _train_stack([jobs[index] for index in stack])
            yield from zip(stack.tolist(), trained, strict=True)


@contextmanager
def _arithmetic() -> Iterator[None]:
    """One thread, as threads would cut the buffers anywhere. No subnormal numbers, as they are slow."""
    threads, flushing = torch.get_num_threads(), sys.float_info.min / 2 == 0
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    try:
        with torch.inference_mode(), np.errstate(all="ignore"):
            yield
    finally:
        torch.set_flush_denormal(flushing)
        torch.set_num_threads(threads)


def _train_stack(jobs: Sequence[Job]) -> list[list[np.ndarray]]:
    # Scales are shared by all features: a scale for each would undo a `weight` step.
    tables, lows, extents = [], [], []
    for job in jobs:
        rows = job.member.features(job.member.fold.train)
        lows.append(float(rows.min()))
        extents.append(float(rows.max()) - lows[-1] or 1.0)
        tables.append((rows - lows[-1]) / extents[-1])

    logistic = jobs[0].activation == "tanh"
    networks = pretrain(jobs, tables) if logistic else [_relu_layers(job) for job in jobs]
    means, deviations = [], []
    for job, table, layers in zip(jobs, tables, networks, strict=True):
        means.append(table.mean(axis=0))
        table -= means[-1]
        deviations.append(math.sqrt(np.einsum("rf,rf->r", table, table).sum() / table.size) or 1.0)
        table /= deviations[-1]
        if logistic:
            layers[:] = _centred(layers, means[-1], deviations[-1])
        layers.append(job.random_layer(job.sizes[-1], job.shape.classes, job.sizes[-1] ** -0.5))

    fine_tune(jobs, tables, networks)
    for layers, low, extent, mean, deviation in zip(networks, lows, extents, means, deviations, strict=True):
        scale = 1 / (extent * deviation)
        layers[0] = _substitute(
            layers[0].astype(np.float64), scale, -(low + extent * mean.astype(np.float64)) * scale
        )
    return networks


def _relu_layers(job: Job) -> list[np.ndarray]:
    return [job.random_layer(inputs, outputs, inputs**-0.5) for inputs, outputs in pairwise(job.sizes)]


def _centred(layers: list[np.ndarray], mean: np.ndarray, deviation: float) -> list[np.ndarray]:
    """The same logistic network, with centred inputs and tanh units, in which it learns much faster."""
    first = _substitute(layers[0], deviation, mean)
    others = [_substitute(layer, 0.5, np.full(len(layer) - 1, 0.5, np.float32)) for layer in layers[1:]]
    return [layer / 2 for layer in (first, *others)]


def _substitute(layer: np.ndarray, scale: float, offset: np.ndarray) -> np.ndarray:
    """The layer that gives for x what `layer` gives for scale * x + offset."""
    result = layer * scale
    result[0] = layer[0] + offset @ layer[1:]
    return result
