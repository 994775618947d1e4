import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from emostudy.data.loading import load
from emostudy.data.spec import DataSpec
from emostudy.data.training_record import TrainingRecord
from emostudy.vision.face import face


@pytest.fixture(scope="module")
def halves(real_data):
    """Portraits of some people, and of others in the same studio."""
    london = load(DataSpec(path=str(real_data / "london" / "labels.csv")))
    first = np.unique(london.subjects, return_inverse=True)[1] % 2 == 0
    return london.take(np.flatnonzero(first)), london.take(np.flatnonzero(~first))


@pytest.fixture(scope="module")
def record(halves):
    return TrainingRecord.of(halves[0])


def saved(folder, images):
    for number, image in enumerate(images):
        (place := folder / ("happy", "sad")[number % 2]).mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(place / f"{number}.jpg", quality=85)
    return load(DataSpec(path=str(folder)))


def some(dataset, count=12):
    return [dataset.images[row] for row in range(count)]


def test_its_own_images_are_known_and_no_stranger_is(halves, record, tmp_path):
    record.write(tmp_path / "record.npz")
    stored = TrainingRecord.read(tmp_path / "record.npz")
    assert stored.seen_images(halves[0]).all()
    assert not stored.seen_images(halves[1]).any()


@settings(max_examples=5, deadline=None, derandomize=True)
@given(st.lists(st.integers(10, 60), min_size=4, max_size=4), st.floats(-12, 12), st.booleans())
def test_crops_are_known_also_when_tilted_or_mirrored(halves, record, tmp_path_factory, cuts, tilt, mirror):
    def edited(image):
        image = np.asarray(Image.fromarray(image).rotate(tilt, Image.Resampling.BICUBIC))
        image = image[cuts[0] : -cuts[1], cuts[2] : -cuts[3]]
        return np.fliplr(image) if mirror else image

    copies = saved(tmp_path_factory.mktemp("crops"), map(edited, some(halves[0])))
    assert record.seen_images(copies).mean() > 0.8


def test_a_model_of_small_faces_knows_the_portraits_they_were_cut_from(halves, tmp_path):
    record = TrainingRecord.of(saved(tmp_path, [face(each, 48) for each in some(halves[0])]))
    assert record.seen_images(halves[0].take(np.arange(12))).mean() > 0.8


def test_a_shared_room_does_not_make_strangers_known(halves, tmp_path):
    room = cv2.resize(np.random.default_rng(0).integers(60, 200, (30, 30, 3), np.uint8), (400, 400))

    def in_room(image, corner):
        scene = room.copy()
        scene[corner : corner + 200, corner : corner + 200] = cv2.resize(image[50:-50, 50:-50], (200, 200))
        return scene

    record = TrainingRecord.of(saved(tmp_path / "a", [in_room(each, 20) for each in some(halves[0])]))
    others = saved(tmp_path / "b", [in_room(each, 180) for each in some(halves[1])])
    assert not record.seen_images(others).any()


def test_slivers_and_blank_images_are_taken_for_no_face(record, tmp_path):
    noise = np.random.default_rng(0).integers
    odd = [noise(0, 256, shape, np.uint8) for shape in ((1, 1), (2, 300), (300, 3), (9, 9))]
    dataset = saved(tmp_path, [*odd, np.zeros((64, 64), np.uint8)])
    assert not record.seen_images(dataset).any()
    assert TrainingRecord.of(dataset).seen_images(dataset).sum() >= 3


def test_drawn_strangers_are_not_taken_for_each_other():
    first, second = (load(DataSpec(path="demo", people=10, seed=seed)) for seed in (0, 1))
    assert not TrainingRecord.of(first).seen_images(second).any()
