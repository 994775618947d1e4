"""Our deep belief network, many to a stack: batched products, gradients by hand and a fused Adam."""

import numpy as np
import torch

from benchmarks.peers.scaling import each_through_pca, in_unit_range

EPOCHS, PRETRAIN_EPOCHS, BATCH = 20, 5, 32
# So many weights and their moments stay in the cache.
STACK_WEIGHTS = 200_000


class SmallDbnFold:
    """A choice of three features, each through PCA once. Then the hidden units and the rate."""

    width = 3

    def __init__(self, features, labels, train, held_out):
        self.rows = torch.tensor(each_through_pca(features, train, held_out))
        self.labels, self.truth = torch.tensor(labels[train]), torch.tensor(labels[held_out])

    def accuracies(self, points):
        def inputs(own):
            return self.rows[np.minimum(3 * own[:, 0], 2).astype(int)]

        return _in_stacks(self, points, inputs, np.rint(10 + 90 * points[:, 1]), 1e-3 * 100 ** points[:, 2])


class AdaptiveDbnFold:
    """The hidden units, then a weight for each feature."""

    width = 513

    def __init__(self, features, labels, train, held_out):
        self.rows = torch.tensor(in_unit_range(features[0], train, held_out))
        self.labels, self.truth = torch.tensor(labels[train]), torch.tensor(labels[held_out])

    def accuracies(self, points):
        def inputs(own):
            return self.rows * torch.tensor(own[:, None, 1:], dtype=torch.float32)

        return _in_stacks(self, points, inputs, np.rint(10 + 190 * points[:, 0]), np.full(len(points), 0.002))


def _product(left, right, out=None):
    """On OpenBLAS, as ours: torch's MKL is slower on AMD."""
    return torch.from_numpy(np.matmul(left.numpy(), right.numpy(), out=None if out is None else out.numpy()))


def _tanh(values):
    np.tanh(values.numpy(), out=values.numpy())
    return values


def _in_stacks(fold, points, inputs, hidden, rates):
    """Networks of like size go together, so that little is padding."""
    order, found = list(np.argsort(-hidden)), np.empty(len(points))
    while order:
        widest = hidden[order[0]]
        most = max(int(STACK_WEIGHTS / (widest * (fold.rows.shape[-1] + widest))), 1)
        stack = [each for each in order[:most] if hidden[each] > 0.6 * widest]
        order = order[len(stack) :]
        predicted = _trained(inputs(points[stack]), fold.labels, hidden[stack], rates[stack])
        found[stack] = (predicted == fold.truth).float().mean(1).numpy()
    return found


@torch.inference_mode()
def _trained(rows, labels, hidden, rates):
    """Each network's classes for the rows after the training ones."""
    count, known, classes, widest = len(rows), len(labels), int(labels.max()) + 1, int(hidden.max())
    units = (torch.arange(widest) < torch.tensor(hidden)[:, None, None]).float()
    shapes = [
        (rows.shape[2], widest),
        (1, widest),
        (widest, widest),
        (1, widest),
        (widest, classes),
        (1, classes),
    ]
    sizes = [count * down * across for down, across in shapes]
    flat, gradient = torch.zeros(2, sum(sizes))
    weights, slopes = (
        [part.view(count, *shape) for part, shape in zip(whole.split(sizes), shapes, strict=True)]
        for whole in (flat, gradient)
    )
    for weight, inward, outward in zip(weights[::2], (1, units.mT, units.mT), (units, units, 1), strict=True):
        weight.uniform_(-1, 1).mul_(inward * outward / weight.shape[1] ** 0.5)

    x = rows[:, :known]
    low, mean = x.amin((1, 2), keepdim=True), x.mean(1, keepdim=True)
    span, deviation = x.amax((1, 2), keepdim=True) - low, x.var(1).mean(1).sqrt()[:, None, None]
    visible, offset, scale, shown = (x - low) / span, (mean - low) / span, deviation / span, None
    for weight, bias in (weights[:2], weights[2:4]):
        visible = _pretrained(visible, weight, bias, shown, units)
        # Fine-tuning sees centred inputs, and each logistic unit as a tanh.
        bias.baddbmm_(offset, weight).div_(2)
        weight.mul_(scale / 2)
        offset, scale, shown = units / 2, 0.5, units

    def forward(x):
        first = _tanh(_product(x, weights[0]).add_(weights[1]))
        second = _tanh(_product(first, weights[2]).add_(weights[3]))
        return first, second, _product(second, weights[4]).add_(weights[5])

    rows, targets = (rows - mean) / deviation, torch.eye(classes)[labels]
    rate = torch.cat([torch.tensor(rates).float().repeat_interleave(size // count) for size in sizes])
    # The fused step takes one rate, so unequal ones scale a step that it makes from zero.
    moved, own_rate = (flat, rates[0]) if np.ptp(rates) == 0 else (torch.zeros_like(flat), 1.0)
    state, steps = (
        [[moved], [gradient], [torch.zeros_like(flat)], [torch.zeros_like(flat)], []],
        torch.zeros(()),
    )
    adam = {"beta1": 0.9, "beta2": 0.999, "weight_decay": 0, "eps": 1e-8, "amsgrad": False, "maximize": False}
    for _ in range(EPOCHS):
        order = torch.randperm(known)
        for x, wanted in zip(rows[:, order].split(BATCH, 1), targets[order].split(BATCH), strict=True):
            first, second, logits = forward(x)
            error = logits.softmax(2).sub_(wanted).div_(len(wanted))
            for layer, below in ((4, second), (2, first), (0, x)):
                _product(below.mT, error, out=slopes[layer])
                torch.sum(error, 1, keepdim=True, out=slopes[layer + 1])
                if layer:
                    error = torch.ops.aten.tanh_backward.default(_product(error, weights[layer].mT), below)
            torch._fused_adam_(*state, [steps.add_(1)], lr=own_rate, **adam)
            if moved is not flat:
                flat.addcmul_(moved, rate)
                moved.zero_()
    return forward(rows[:, known:])[2].argmax(2)


def _pretrained(visible, weight, bias, shown, units):
    """CD-1. Returns the hidden units' probabilities."""
    back = torch.zeros(len(visible), 1, visible.shape[2])
    for _ in range(PRETRAIN_EPOCHS):
        for v0 in visible[:, torch.randperm(visible.shape[1])].split(BATCH, 1):
            p0 = _product(v0, weight).add_(bias).sigmoid_().mul_(units)
            v1 = _product(torch.rand_like(p0).lt_(p0), weight.mT).add_(back).sigmoid_()
            v1 = v1 if shown is None else v1.mul_(shown)
            p1 = _product(v1, weight).add_(bias).sigmoid_().mul_(units)
            rate = 0.05 / v0.shape[1]
            weight.add_(_product(torch.cat([v0, v1], 1).mT, torch.cat([p0, -p1], 1)), alpha=rate)
            back.add_((v0 - v1).sum(1, keepdim=True), alpha=rate)
            bias.add_((p0 - p1).sum(1, keepdim=True), alpha=rate)
    return _product(visible, weight).add_(bias).sigmoid_().mul_(units)
