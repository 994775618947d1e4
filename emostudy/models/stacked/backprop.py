"""Minimises cross-entropy with Adam. The backward pass is written out, into buffers made once."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise

import numpy as np
import torch

from emostudy.models.arrays import one_hot
from emostudy.models.stacked.buffers import SATURATED, Buffer, stack_rows, stages
from emostudy.models.stacked.job import Job, Shape

Operation = Callable[[], object]


def fine_tune(jobs: Sequence[Job], tables: Sequence[np.ndarray], starts: Sequence[list[np.ndarray]]) -> None:
    """Trains the layers in `starts`, in place. Jobs come longest first."""
    shape = jobs[0].shape
    inputs = shape.widths[0]
    matrices = list(pairwise((*shape.widths, shape.classes)))
    weights, gradients = Buffer(len(jobs), *matrices), Buffer(len(jobs), *matrices)
    data = stack_rows(tables, inputs, extra=shape.classes)
    places = []
    for index, (job, layers) in enumerate(zip(jobs, starts, strict=True)):
        data[index, : job.rows, inputs:] = one_hot(job.member.fold.codes)
        for depth, (layer, stacked) in enumerate(zip(layers, weights.matrices, strict=True), start=1):
            # Padding has no weight in or out, so it gets no gradient either.
            hidden = int(depth < len(layers))
            place = stacked[index, : len(layer), hidden : hidden + layer.shape[1]]
            place[:] = layer
            places.append((layer, place))
            if hidden:
                stacked[index, 0, 0] = SATURATED if shape.activation == "tanh" else 1

    # The fused step takes one rate for all. So it moves weights / rate, at a rate of 1.
    rates = torch.tensor([[job.learning_rate] for job in jobs], dtype=torch.float32)
    scaled = weights.tensor / rates
    mean, square, clock = torch.zeros_like(scaled), torch.zeros_like(scaled), torch.zeros(())
    time, table = clock.numpy(), data.reshape(-1, data.shape[2])
    for active, batches in stages(jobs, [job.epochs for job in jobs]):
        batch = np.empty((active, shape.batch, table.shape[1]), np.float32)
        adam = [[tensor[:active]] for tensor in (scaled, gradients.tensor, mean, square)]
        operations: list[Operation] = [
            *_gradient_operations(shape, batch, weights, gradients),
            partial(
                torch._fused_adam_,
                *adam,
                [],
                [clock],
                lr=1.0,
                beta1=0.9,
                beta2=0.999,
                weight_decay=0.0,
                eps=1e-8 * shape.batch,
                amsgrad=False,
                maximize=False,
            ),
            partial(torch.mul, scaled[:active], rates[:active], out=weights.tensor[:active]),
        ]
        for rows in batches:
            table.take(rows, axis=0, out=batch, mode="clip")
            time += 1
            for operation in operations:
                operation()
    for layer, place in places:
        layer[:] = place


def _gradient_operations(
    shape: Shape, batch: np.ndarray, weights: Buffer, gradients: Buffer
) -> list[Operation]:
    """Calls that fill `gradients` for the rows and targets in `batch`, summed over the rows."""
    active, inputs = len(batch), shape.widths[0]
    w, g = ([matrix[:active] for matrix in buffer.matrices] for buffer in (weights, gradients))
    below, forward, backward = batch[..., :inputs], list[Operation](), list[Operation]()
    deltas = [Buffer(active, (shape.batch, width)).first(active) for width in shape.widths[1:]]
    # A row per class, so that the softmax is vectorised along the batch.
    logits, error = torch.empty(2, active, shape.classes, shape.batch)
    errors = [*(delta for _, delta in deltas), error.numpy().mT]
    for depth, (delta_flat, delta) in enumerate(deltas):
        flat, units = Buffer(active, delta.shape[1:]).first(active)
        forward.append(partial(np.matmul, below, w[depth], units))
        layer: list[Operation] = [partial(np.matmul, errors[depth + 1], w[depth + 1].mT, delta)]
        if shape.activation == "tanh":
            forward.append(partial(np.tanh, flat.numpy(), flat.numpy()))
            layer.append(
                partial(torch.ops.aten.tanh_backward.grad_input, delta_flat, flat, grad_input=delta_flat)
            )
        else:
            forward.append(flat.relu_)
            through = torch.ops.aten.threshold_backward.grad_input
            layer += [
                partial(through, delta_flat, flat, 0, grad_input=delta_flat),
                partial(delta[..., 0].fill, 0),
            ]
        backward = [*layer, partial(np.matmul, below.mT, delta, g[depth]), *backward]
        below = units
    return [
        *forward,
        partial(np.matmul, w[-1].mT, below.mT, logits.numpy()),
        partial(torch.softmax, logits, 1, out=error),
        partial(np.subtract, error.numpy(), batch[..., inputs:].mT, error.numpy()),
        partial(np.matmul, below.mT, errors[-1], g[-1]),
        *backward,
    ]
