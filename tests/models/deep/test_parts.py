"""The parts of the loop and the networks, against their definitions."""

import copy

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

from emostudy.models.deep import augment
from emostudy.models.deep.cnn import Cnn
from emostudy.models.deep.descent import Descent, orthogonalized
from emostudy.models.deep.estimator import DeepClassifier
from emostudy.models.deep.holdout import held_out_rows
from emostudy.models.deep.inputs import Faces
from emostudy.models.deep.mfedrl import Mfedrl
from emostudy.models.deep.two_channel_cnn import TwoChannelCnn


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def for_grey_faces(model, classes=7):
    model.classes_, model.channels_, model.side_features_ = np.arange(classes), 1, 0
    return model


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(-2, 8)), min_size=1, max_size=60), st.floats(0, 0.5))
def test_the_slice_keeps_groups_whole_and_leaves_half_of_each_class(rows, share):
    labels, groups = np.array(rows).T
    held_out = held_out_rows(labels, groups, share, np.random.default_rng(0))
    assert not set(groups[held_out]) & set(groups[~held_out])
    assert (2 * np.bincount(labels[held_out], minlength=4) <= np.bincount(labels, minlength=4)).all()


def test_the_slice_has_the_share_asked_for():
    assert held_out_rows(np.arange(200) % 7, None, 0.1, np.random.default_rng(0)).sum() == 20


def test_the_emotion_cnn_has_the_papers_layers():
    with torch.device("meta"):
        network = for_grey_faces(Cnn()).build_network()
    shapes = [tuple(weight.shape) for weight in network.parameters() if weight.ndim > 1]
    assert shapes == [(64, 1, 5, 5), (64, 64, 5, 5), (128, 64, 4, 4), (3072, 15 * 15 * 128), (7, 3072)]


def test_eyes_and_mouth_see_nothing_else():
    network = for_grey_faces(TwoChannelCnn(widths=[2, 2, 2], dense=16)).build_network().eval()
    images = torch.randn(4, 1, 48, 48, requires_grad=True)
    network(images, torch.empty(4, 0)).sum().backward()
    assert images.grad.abs().sum((0, 1, 3)).nonzero().flatten().tolist() == [*range(10, 25), *range(32, 48)]


def test_centre_loss_and_its_update():
    network = for_grey_faces(Mfedrl(size=8, dense=2, center_loss=0.1), classes=3).build_network()
    network.centers[:] = torch.tensor([[1.0, 0], [0, 0], [5, 5]])
    embedding = torch.tensor([[4.0, 0], [1, 3], [0, 2]], requires_grad=True)
    penalty = network.penalty(embedding, torch.eye(3)[[0, 0, 1]])
    penalty.backward()
    assert penalty.item() == pytest.approx(0.1 * (9 + 9 + 4) / 3 / 2)
    torch.testing.assert_close(embedding.grad, 0.1 / 3 * torch.tensor([[3.0, 0], [0, 3], [0, 2]]))
    torch.testing.assert_close(network.centers, torch.tensor([[1.5, 0.5], [0, 0.5], [5, 5]]))


def test_standardising_by_image_and_then_by_pixel():
    images = np.random.default_rng(0).integers(0, 256, (300, 8, 8), dtype=np.uint8)
    model = for_grey_faces(DeepClassifier(size=8, standardize="image_and_pixel"))
    faces = Faces(model, images, None)
    model.statistics_ = faces.statistics(np.arange(280))
    each = (images - images.mean((1, 2), keepdims=True)) / images.std((1, 2), keepdims=True)
    expected = (each - each[:280].mean(0)) / each[:280].std(0)
    np.testing.assert_allclose(faces.batch(faces.indices(np.arange(300)))[0][:, 0].cpu(), expected, atol=1e-4)


def test_ten_crops_are_the_centre_the_corners_and_their_mirror_images():
    images = torch.rand(2, 1, 48, 48)
    views = list(augment.fixed_views(Mfedrl(size=42), images, "ten_crop"))
    starts = [(3, 3), (0, 0), (6, 0), (0, 6), (6, 6)]
    crops = [images[:, :, top : top + 42, left : left + 42] for top, left in starts]
    torch.testing.assert_close(views[::2], crops, atol=1e-4, rtol=0)
    torch.testing.assert_close(views[1::2], [crop.flip(3) for crop in crops], atol=1e-4, rtol=0)


@pytest.mark.parametrize(("mirror", "share"), [(False, 0), (True, 0.5)])
def test_mirroring_alone_changes_nothing_else(mirror, share):
    images = torch.rand(400, 1, 8, 8)
    views = augment.random_view(DeepClassifier(size=8, mirror=mirror), images)
    same, mirrored = ((views - other).abs().amax((1, 2, 3)) < 1e-4 for other in (images, images.flip(3)))
    assert (same | mirrored).all()
    assert mirrored.float().mean() == pytest.approx(share, abs=0.08)


def test_rotation_zoom_and_shift_fill_their_ranges():
    # Each pixel holds its own position, so a view tells where it looked.
    positions = torch.stack(torch.meshgrid(torch.arange(33.0), torch.arange(33.0), indexing="xy"))
    model = DeepClassifier(size=33, mirror=False, rotation=30, zoom=0.2, shift=0.1)
    views = augment.random_view(model, positions.expand(500, 2, 33, 33))
    step = views[:, :, 16, 17] - views[:, :, 16, 16]
    for values, low, high in [
        (torch.atan2(step[:, 1], step[:, 0]).rad2deg(), -30, 30),
        (1 / step.norm(dim=1), 0.8, 1.2),
        # Zooming in leaves room, which is added to the shift.
        ((views[step.norm(dim=1) > 1, :, 16, 16] - 16) / 33, -0.1, 0.1),
    ]:
        assert [values.min(), values.max()] == pytest.approx([low, high], abs=(high - low) / 30)


def test_erasing_blanks_part_of_some_images():
    views = augment.random_view(DeepClassifier(size=20, erase=0.3), torch.ones(400, 1, 20, 20))
    erased = (views == 0).float().mean((1, 2, 3))
    assert (erased > 0).float().mean() == pytest.approx(0.3, abs=0.08)
    assert erased.max() <= 0.25


@pytest.mark.parametrize(
    ("schedule", "step", "factor"),
    [("exponential", 100, 0.864**2), ("one_cycle", 0, 0), ("one_cycle", 100, 1), ("one_cycle", 999, 0)],
)
def test_schedules(schedule, step, factor):
    descent = Descent(DeepClassifier(schedule=schedule, learning_rate=2), nn.Linear(2, 2), steps=1000)
    descent.step_count = step
    assert descent.rate() / 2 == pytest.approx(factor, abs=0.006)


@pytest.mark.parametrize("optimizer", ["sgd", "adamw"])
def test_the_fused_step_equals_the_plain_one_on_filters_with_channels_last(optimizer):
    torch.manual_seed(0)
    ours, images = nn.Conv2d(3, 5, 3), torch.randn(4, 3, 8, 8)
    plain = copy.deepcopy(ours)
    model = DeepClassifier(optimizer=optimizer, schedule="plateau", learning_rate=0.01)
    descent = Descent(model, ours.to(memory_format=torch.channels_last), steps=5)
    reference = (
        torch.optim.SGD(plain.parameters(), 0.01, 0.9)
        if optimizer == "sgd"
        else torch.optim.AdamW(plain.parameters(), 0.01, (0.9, 0.99), weight_decay=0)
    )
    for network, stepper in [(ours, descent), (plain, reference)] * 5:
        network.zero_grad()
        network(images).square().mean().backward()
        stepper.step()
    torch.testing.assert_close(ours.state_dict(), plain.state_dict())


@pytest.mark.parametrize("shape", [(2, 16, 90), (2, 90, 16)])
def test_orthogonalising_keeps_directions_and_evens_their_sizes(shape):
    matrices = torch.randn(shape) * torch.logspace(0, 1, shape[2])
    left, _, right = torch.linalg.svd(matrices, full_matrices=False)
    sizes = left.mT @ orthogonalized(matrices) @ right.mT
    torch.testing.assert_close(sizes, torch.eye(16).expand(2, 16, 16), atol=0.35, rtol=0)
