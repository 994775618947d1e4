"""What every image step and feature promises."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from emostudy.components import REGISTRY, load
from emostudy.errors import InputError
from emostudy.vision.notes import collecting, note

STEPS = list(REGISTRY["image step"])
FEATURES = [name for name in REGISTRY["feature"] if name not in ("concat", "landmarks", "embedding")]
pytestmark = pytest.mark.filterwarnings("error")


def check_result(name, result):
    if name in STEPS:
        assert result.dtype == np.uint8
        assert result.shape[2:] in ((), (3,))
    else:
        assert (result.dtype, result.ndim) == (np.float32, 1)
        assert np.isfinite(result).all()


@pytest.mark.parametrize("name", STEPS + FEATURES)
@settings(max_examples=10)
@given(
    shape=st.tuples(st.integers(16, 120), st.integers(16, 120)),
    bands=st.sampled_from([(), (3,)]),
    tones=st.sampled_from([(0,), (255,), (0, 255), range(256)]),
)
def test_any_read_only_image_gives_a_sound_and_repeatable_result(name, shape, bands, tones):
    image = np.random.default_rng(0).choice(np.array(tones, np.uint8), shape + bands)[:, ::-1]
    image.flags.writeable = False
    result = load(name)(image)
    check_result(name, result)
    np.testing.assert_array_equal(load(name)(image.copy()), result)


@pytest.mark.parametrize("name", STEPS + FEATURES)
@pytest.mark.parametrize("shape", [(1, 1), (1, 130, 3), (3, 2), (400, 3, 3)])
def test_a_tiny_image_works_or_is_refused_by_name(name, shape):
    image = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    try:
        check_result(name, load(name)(image))
    except InputError as error:
        assert str(error).startswith(f"{name} needs")


@pytest.mark.parametrize("name", FEATURES)
def test_grey_stored_as_rgb_has_the_features_of_grey(name, grey_crop):
    np.testing.assert_array_equal(load(name)(np.dstack([grey_crop] * 3)), load(name)(grey_crop))


def test_basic_steps():
    image = np.array([[0, 51], [51, 102]], np.uint8)
    assert load("mirror")(image).tolist() == [[51, 0], [102, 51]]
    assert load("equalize")(image).tolist() == [[0, 170], [170, 255]]
    assert load("resize")(image, size=1).tolist() == [[51]]
    assert load("pixels")(image) == pytest.approx([0, 0.2, 0.2, 0.4])
    assert load("concat")([np.array([1.0]), np.array([2.0, 3.0])]).tolist() == [1, 2, 3]


def test_notes_reach_the_innermost_collector_only():
    note("unheard")
    with collecting() as outer:
        with collecting() as inner:
            note("inner")
        note("outer")
    assert (outer, inner) == (["outer"], ["inner"])
