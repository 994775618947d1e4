"""Features that scikit-image or PyWavelets also computes."""

import numpy as np
import pytest
import pywt
from hypothesis import given
from hypothesis import strategies as st
from skimage import feature

from emostudy.errors import InputError
from emostudy.vision.arrays import resample
from emostudy.vision.glcm import glcm
from emostudy.vision.hog import hog
from emostudy.vision.lbp import lbp, lbp_codes
from emostudy.vision.wavelets import dwt, uwt


def noise(shape, seed=0):
    return np.random.default_rng(seed).integers(0, 256, shape, np.uint8)


def test_lbp_codes_match_inside_the_border(grey_crop):
    for image in (noise((40, 50)), grey_crop):
        expected = feature.local_binary_pattern(image, 8, 1, "nri_uniform")
        # scikit-image's rounding breaks an exact tie either way.
        assert (lbp_codes(image) != expected)[1:-1, 1:-1].mean() < 0.005


def test_lbp_normalises_each_cell_and_counts_ties_as_ones():
    image = np.full((20, 20), 77, np.uint8)
    image[12:, 12:] = noise((8, 8))
    cells = lbp(image, grid=2).reshape(4, 59)
    assert cells[:3, 57].tolist() == [1, 1, 1]
    np.testing.assert_allclose(cells[3], np.bincount(lbp_codes(image)[10:, 10:].ravel(), minlength=59) / 100)


@given(
    shape=st.tuples(st.integers(24, 60), st.integers(24, 60)),
    cell=st.integers(2, 8),
    block=st.integers(1, 3),
    bins=st.sampled_from([1, 4, 6, 8, 9, 12]),
)
def test_hog_matches(shape, cell, block, bins):
    image = noise(shape, cell)
    expected = feature.hog(image, bins, (cell, cell), (block, block))
    np.testing.assert_allclose(hog(image, cell, block, bins), expected, atol=1e-5)


def test_the_emotion_cnn_hogs_match(grey_crop):
    image = resample(grey_crop, 48, 48)
    offsets = range(0, 42, 6)
    windows = [
        feature.hog(image[y : y + 24, x : x + 24], 8, (8, 8), (1, 1)) for y in offsets for x in offsets
    ]
    sliding = hog(image, cell=8, block=1, bins=8, window=24, stride=6)
    np.testing.assert_allclose(sliding, np.concatenate(windows), atol=1e-5)
    assert (len(sliding), len(hog(image, cell=16, block=1, bins=8))) == (2592, 72)


def test_hog_names_what_is_too_small():
    with pytest.raises(InputError, match=r"16 pixels .* the image has 12"):
        hog(noise((12, 40)))
    with pytest.raises(InputError, match="the window has 10"):
        hog(noise((40, 40)), window=10)


@pytest.mark.parametrize(("levels", "distance"), [(16, 1), (8, 3), (256, 2)])
def test_glcm_matches(levels, distance, grey_crop):
    for image in (grey_crop[:, 10:], np.full((9, 9), 200, np.uint8)):
        angles = np.arange(4) * np.pi / 4
        matrices = feature.graycomatrix(image // (256 // levels), [distance], angles, levels, True, True)
        names = [
            "contrast",
            "dissimilarity",
            "homogeneity",
            "ASM",
            "energy",
            "entropy",
            "mean",
            "variance",
            "std",
            "correlation",
        ]
        expected = [feature.graycoprops(matrices, name).mean() for name in names]
        expected += [matrices.max(axis=(0, 1)).mean(), 2 * expected[6]]
        np.testing.assert_allclose(glcm(image, levels, distance), expected, rtol=1e-5, atol=1e-7)


def test_glcm_describes_each_cell_of_a_grid():
    image = np.zeros((40, 40), np.uint8)
    image[:22, 18:] = 255
    assert glcm(image, grid=2).reshape(4, 12)[1, 6] == 15


def energies(approximation, finest_first, measure):
    return [
        *(measure(band).mean() for bands in finest_first for band in bands),
        measure(approximation).mean(),
    ]


@pytest.mark.filterwarnings("ignore:Level value")
@pytest.mark.parametrize("wavelet", ["haar", "db2", "bior2.2"])
@pytest.mark.parametrize(("energy", "measure"), [("absolute", np.abs), ("square", np.square)])
@pytest.mark.parametrize("level", [1, 3, 5])
def test_wavelet_energies_match(wavelet, energy, measure, level):
    odd, even = noise((45, 70)), noise((32, 64))
    last, *details = pywt.wavedec2(odd.astype(float), wavelet, "periodization", level)
    np.testing.assert_allclose(dwt(odd, level, wavelet, energy), energies(last, details[::-1], measure), 1e-5)
    last, *details = pywt.swt2(even.astype(float), wavelet, level, trim_approx=True)
    np.testing.assert_allclose(
        uwt(even, level, wavelet, energy), energies(last, details[::-1], measure), 1e-5
    )


@pytest.mark.parametrize("transform", [dwt, uwt])
def test_wavelet_energies_do_not_depend_on_earlier_calls(transform):
    image = noise((48, 48), seed=5)
    first = transform(image, 3)
    transform(image, 3)[:] = 0
    deep = transform(image, 10)
    np.testing.assert_array_equal(transform(image, 3), first)
    np.testing.assert_array_equal(deep[:9], first[:9])
    assert len(deep) == 31
    assert not np.array_equal(transform(image.reshape(24, 96), 3), first)


def test_all_eight_levels_cost_one_decomposition(monkeypatch):
    calls, original = [], pywt.dwt2
    monkeypatch.setattr(pywt, "dwt2", lambda *given, **named: calls.append(1) or original(*given, **named))
    for level in range(1, 9):
        dwt(noise((64, 64), seed=99), level)
    assert len(calls) == 8


@pytest.mark.parametrize("transform", [dwt, uwt])
def test_levels_beyond_the_image_hold_zeros_and_no_rounding_noise(transform):
    assert not transform(noise((16, 16)), 8, "db2")[12:-1].any()
