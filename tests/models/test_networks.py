"""The stacked trainer against literal versions of its equations."""

import copy
import sys
from itertools import pairwise

import numpy as np
import pytest
import torch
from scipy.special import expit

from emostudy.models.dbn import Dbn
from emostudy.models.mlp import Mlp
from emostudy.models.population import Fold, Member
from emostudy.models.stacked import rbm
from emostudy.models.stacked.backprop import fine_tune
from emostudy.models.stacked.job import Job
from emostudy.models.stacked.training import _centred

X = np.random.default_rng(0).random((21, 5), np.float32)
y = np.arange(21) % 3


def make_job(hidden, activation="tanh", rows=X, pretrain_epochs=3):
    member = Member(None, Fold(rows, np.arange(len(rows)) % 3, rows[:0]))
    return Job(member, hidden, activation, 0.02, 4, 8, 1, 0.5, pretrain_epochs)


def test_each_epoch_shows_every_row_once():
    order = make_job((4,)).batches(3)
    assert order.shape == (8, 8)
    epochs = order.ravel()[:63].reshape(3, 21)
    assert (np.sort(epochs) == np.arange(21)).all() and (epochs[0] != epochs[1]).any()


@pytest.mark.parametrize("activation", ["relu", "tanh"])
@pytest.mark.parametrize("hidden", [(), (6,), (15, 16, 4)])
def test_fine_tuning_equals_autograd_with_adam(activation, hidden):
    job = make_job(hidden, activation)
    layers = [job.random_layer(*sizes, 0.5) + 0.01 for sizes in pairwise((5, *hidden, 3))]
    expected = [torch.tensor(layer, requires_grad=True) for layer in layers]
    adam = torch.optim.Adam(expected, lr=0.02)
    for rows in copy.deepcopy(job).batches(4):
        values = torch.from_numpy(X[rows])
        for depth, layer in enumerate(expected):
            values = (getattr(torch, activation)(values) if depth else values) @ layer[1:] + layer[0]
        adam.zero_grad()
        torch.nn.functional.cross_entropy(values, torch.from_numpy(y[rows])).backward()
        adam.step()
    fine_tune([job], [X], [layers])
    for ours, theirs in zip(layers, expected, strict=True):
        np.testing.assert_allclose(ours, theirs.detach().numpy(), atol=1e-4)


def test_pretraining_equals_literal_cd1():
    job, twin, data = make_job((6, 4)), make_job((6, 4)), X.astype(float)
    for ours, units in zip(rbm.pretrain([job], [X])[0], (6, 4), strict=True):
        weights = twin.random_layer(data.shape[1], units, data.shape[1] ** -0.5)[1:].astype(float)
        visible_bias, hidden_bias = np.zeros(data.shape[1]), np.zeros(units)
        batches, noise = twin.batches(3), np.empty((rbm.NOISE_STEPS, 8, 16), np.float32)
        rbm._fill_uniform(noise, twin.rng)
        assert 0 <= noise.min() < 0.01 and 0.99 < noise.max() < 1
        for rows, uniform in zip(batches, noise, strict=True):
            v0 = data[rows]
            p0 = expit(v0 @ weights + hidden_bias)
            v1 = expit((p0 > uniform[:, 1 : units + 1]) @ weights.T + visible_bias)
            p1 = expit(v1 @ weights + hidden_bias)
            weights += 0.5 * (v0.T @ p0 - v1.T @ p1) / 8
            visible_bias += 0.5 * (v0 - v1).mean(axis=0)
            hidden_bias += 0.5 * (p0 - p1).mean(axis=0)
        np.testing.assert_allclose(ours, np.vstack([hidden_bias, weights]), atol=1e-5)
        data = expit(data @ weights + hidden_bias)


def test_pretraining_finds_patterns_without_labels():
    patterns = np.eye(3, dtype=np.float32).repeat(4, axis=1)
    rows = np.tile(patterns, (16, 1))

    def least_gap(epochs):
        ((layer,),) = rbm.pretrain([make_job((6,), rows=rows, pretrain_epochs=epochs)], [rows])
        codes = expit(patterns @ layer[1:] + layer[0])
        return np.abs(codes - np.roll(codes, 1, axis=0)).max(axis=1).min()

    assert least_gap(0) < 0.5 and least_gap(40) > 0.9


def test_centring_leaves_the_logistic_network_unchanged():
    job = make_job((6, 4))
    layers = [job.random_layer(*sizes, 1.0) + 0.3 for sizes in pairwise(job.sizes)]
    logistic, centred = X, (X - X.mean(axis=0)) / 0.3
    for layer, rewritten in zip(layers, _centred(layers, X.mean(axis=0), 0.3), strict=True):
        logistic = expit(logistic @ layer[1:] + layer[0])
        centred = np.tanh(centred @ rewritten[1:] + rewritten[0])
        np.testing.assert_allclose((1 + centred) / 2, logistic, atol=1e-6)


@pytest.mark.parametrize("model", [Mlp([16, 16], 0.01, 60), Dbn(16, 2, 0.02, 60)])
def test_networks_learn_what_no_line_separates(model):
    points = np.random.default_rng(0).random((400, 2))
    labels = (points[:, 0] > 0.5) ^ (points[:, 1] > 0.5)
    assert model.fit(points[:300], labels[:300]).score(points[300:], labels[300:]) > 0.9
    assert [layer.shape for layer in model.layers_] == [(3, 16), (17, 16), (17, 2)]


@pytest.mark.parametrize("kind", [Mlp, Dbn])
def test_a_small_weight_silences_a_feature(kind):
    rows = np.column_stack([X, y]).astype(np.float32)
    fold, quiet = Fold(rows, y, rows[:1] + np.outer([0, 2], np.arange(6) == 5).astype(np.float32)), np.ones(6)
    quiet[5] = 1e-4
    loud, silenced = kind.score_population([Member(kind(), fold), Member(kind(), fold, quiet)])
    assert np.ptp(silenced, axis=0).max() < 0.01 < 0.5 < np.ptp(loud, axis=0).max()


@pytest.mark.parametrize("flushing", [True, False])
def test_training_restores_torch_settings(flushing):
    threads = torch.get_num_threads()
    torch.set_num_threads(2)
    flushing &= torch.set_flush_denormal(flushing)
    try:
        Mlp(4, epochs=1).fit(X, y)
        assert (torch.get_num_threads(), sys.float_info.min / 2 == 0) == (2, flushing)
    finally:
        torch.set_num_threads(threads)
        torch.set_flush_denormal(False)
