"""Memory for a stack of networks, and the order in which they step."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
import torch

from emostudy.models.stacked.job import Job, round_up

# torch computes what is left after its last pair of SIMD vectors with other, differently rounded code.
VECTOR = 32
# A bias that holds a unit at its limit, whatever else reaches it.
SATURATED = 1e6


class Buffer:
    """Matrices of the given shapes for each network, all in one flat tensor."""

    def __init__(self, networks: int, *shapes: tuple[int, int]) -> None:
        ends = np.cumsum([math.prod(shape) for shape in shapes]).tolist()
        self.tensor = torch.zeros(networks, round_up(ends[-1], VECTOR))
        self.array = self.tensor.numpy()
        self.matrices = [
            self.array[:, end - math.prod(shape) : end].reshape(networks, *shape)
            for shape, end in zip(shapes, ends, strict=True)
        ]

    def first(self, networks: int) -> tuple[torch.Tensor, np.ndarray]:
        """The leading networks' flat tensor, and their first matrix."""
        return self.tensor[:networks], self.matrices[0][:networks]


def stack_rows(tables: Sequence[np.ndarray], width: int, extra: int = 0) -> np.ndarray:
    """(networks, rows, width + extra): the constant unit, each table, then zeros."""
    stacked = np.zeros((len(tables), max(map(len, tables)), width + extra), np.float32)
    stacked[:, :, 0] = 1
    for own, table in zip(stacked, tables, strict=True):
        own[: len(table), 1 : table.shape[1] + 1] = table
    return stacked


def stages(jobs: Sequence[Job], epochs: Sequence[int]) -> Iterator[tuple[int, np.ndarray]]:
    """How many networks still train, and their batches (steps, networks, batch) until the next stops.

    Jobs come longest first. Row numbers count through the networks of `stack_rows`.
    """
    rows = max(job.rows for job in jobs)
    orders = [
        job.batches(count) + index * rows for index, (job, count) in enumerate(zip(jobs, epochs, strict=True))
    ]
    done = 0
    for active in range(len(jobs), 0, -1):
        end = len(orders[active - 1])
        if end > done:
            yield active, np.stack([order[done:end] for order in orders[:active]], axis=1)
            done = end
