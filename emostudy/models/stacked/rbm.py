"""Greedy layer-wise pre-training by one-step contrastive divergence (CD-1)."""

from collections.abc import Sequence

import numpy as np
import torch

from emostudy.models.stacked.buffers import SATURATED, Buffer, stack_rows, stages
from emostudy.models.stacked.job import Job

NOISE_STEPS = 8


def pretrain(jobs: Sequence[Job], tables: Sequence[np.ndarray]) -> list[list[np.ndarray]]:
    """Each job's logistic hidden layers. `tables` holds its rows, in [0, 1]."""
    order = sorted(range(len(jobs)), key=lambda index: -jobs[index].steps(jobs[index].pretrain_epochs))
    jobs = [jobs[index] for index in order]
    widths = jobs[0].shape.widths
    data = stack_rows([tables[index] for index in order], widths[0])
    layers: list[list[np.ndarray]] = [[] for _ in jobs]
    for depth in range(1, len(widths)):
        weights = Buffer(len(jobs), (widths[depth - 1], widths[depth]))
        for index, job, own in zip(order, jobs, weights.matrices[0], strict=True):
            visible, hidden = job.sizes[depth - 1 : depth + 1]
            layer = own[: visible + 1, 1 : hidden + 1]
            layer[:] = job.random_layer(visible, hidden, visible**-0.5)
            layers[index].append(layer)
            # Column 0 is the visible bias. The constant units are always on and the padding always off.
            own[0, 0] = SATURATED
            own[0, hidden + 1 :] = own[visible + 1 :, 0] = -SATURATED
        contrastive_divergence(jobs, data, weights)
        if depth + 1 < len(widths):
            data = _propagate(jobs, data, weights.matrices[0])
    return layers


def _propagate(jobs: Sequence[Job], data: np.ndarray, weights: np.ndarray) -> np.ndarray:
    above = np.zeros((*data.shape[:2], weights.shape[2]), np.float32)
    for job, rows, own, result in zip(jobs, data, weights, above, strict=True):
        # One by one, since BLAS rounds differently for another number of rows.
        torch.from_numpy(np.matmul(rows[: job.rows], own, out=result[: job.rows])).sigmoid_()
    return above


def _fill_uniform(values: np.ndarray, rng: np.random.Generator) -> None:
    """Uniform on [0, 1), from 16 bits each, which is much quicker than `rng.random`."""
    values.ravel()[:] = rng.bit_generator.random_raw(values.size // 4).view(np.uint16)
    values *= 2**-16


def contrastive_divergence(jobs: Sequence[Job], data: np.ndarray, weights: Buffer) -> None:
    count, batch = len(jobs), jobs[0].shape.batch
    _, visible, hidden = weights.matrices[0].shape
    table = data.reshape(-1, visible)
    rates = np.array([job.pretrain_rate / batch for job in jobs], np.float32)[:, None, None]
    reconstruction, positive, negative = (
        Buffer(count, (batch, width)) for width in (visible, hidden, hidden)
    )
    noise = np.empty((count, NOISE_STEPS, batch, hidden), np.float32)
    step = 0
    for active, batches in stages(jobs, [job.pretrain_epochs for job in jobs]):
        w, rate = weights.matrices[0][:active], rates[:active]
        (v1_flat, v1), (p0_flat, p0), (p1_flat, p1) = (
            b.first(active) for b in (reconstruction, positive, negative)
        )
        # Both phases side by side make the update one product: [v0; v1]' [p0; -p1].
        v = np.empty((active, 2 * batch, visible), np.float32)
        p = np.empty((active, 2 * batch, hidden), np.float32)
        v0, sample, change = np.empty_like(v1), np.empty_like(p0), np.empty_like(w)
        for rows in batches:
            if step % NOISE_STEPS == 0:
                for job, own in zip(jobs[:active], noise, strict=False):
                    _fill_uniform(own, job.rng)
            table.take(rows, axis=0, out=v0, mode="clip")
            np.matmul(v0, w, out=p0)
            p0_flat.sigmoid_()
            np.greater(p0, noise[:active, step % NOISE_STEPS], out=sample)
            np.matmul(sample, w.mT, out=v1)
            v1_flat.sigmoid_()
            np.matmul(v1, w, out=p1)
            p1_flat.sigmoid_()
            np.concatenate((v0, v1), axis=1, out=v)
            np.multiply(p0, rate, out=p[:, :batch])
            np.multiply(p1, -rate, out=p[:, batch:])
            w += np.matmul(v.mT, p, out=change)
            step += 1
