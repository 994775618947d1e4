import io
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter, ImageOps

from emostudy.data import copies
from emostudy.data.dataset import PLACE, Images
from emostudy.data.demo import demo_faces
from emostudy.data.groups import first_alike, group_ids
from emostudy.data.loading import load
from emostudy.data.near_copies import linking, neighbours
from emostudy.data.overview import summarize
from emostudy.data.spec import DataSpec, SplitSpec, ValidationSpec
from emostudy.data.splits import make_protocol, search_folds
from emostudy.errors import InputError


def resaved(image, quality=70):
    content = io.BytesIO()
    image.save(content, "JPEG", quality=quality)
    return Image.open(content)


def brightened(image, factor=1.2):
    return ImageEnhance.Brightness(image).enhance(factor)


def shifted(image, x=0.05, y=-0.03):
    return image.rotate(0, translate=(round(x * image.width), round(y * image.height)))


def cut_out(image):
    image = image.copy()
    ImageDraw.Draw(image).rectangle((40, 70, 54, 84), fill="black")
    return image


def speckled(image):
    chance = np.random.default_rng(0).random((*image.size, 1))
    return Image.fromarray(np.where(chance < 0.01, 0, np.where(chance > 0.99, 255, image)).astype(np.uint8))


EDITS = {
    "re-saved": resaved,
    "smaller": lambda image: image.resize((48, 48)),
    "stretched": lambda image: image.resize((300, 200)),
    "padded": lambda image: ImageOps.pad(image, (200, 128)),
    "brighter": brightened,
    "darker": lambda image: brightened(image, 0.6),
    "gamma": lambda image: image.point(lambda value: 255 * (value / 255) ** 0.7),
    "grey": ImageOps.grayscale,
    "mirrored": ImageOps.mirror,
    "flipped": ImageOps.flip,
    "quarter turn": lambda image: image.rotate(90),
    "shifted": shifted,
    "tilted": lambda image: image.rotate(12, Image.Resampling.BILINEAR),
    "cropped": lambda image: image.crop((8, 4, 120, 116)),
    "blurred": lambda image: image.filter(ImageFilter.GaussianBlur(1.5)),
    "cut out": cut_out,
    "speckled": speckled,
    "all five": lambda image: resaved(brightened(shifted(ImageOps.mirror(image))).resize((80, 80))),
}


@pytest.fixture(scope="module")
def portraits():
    """Seven shots of each of eight people."""
    return [Image.fromarray(face.image) for face in demo_faces(people=8, shots=1, seed=3)]


def filled(folder, pictures):
    for name, picture in pictures.items():
        picture.save(folder.place(name), compress_level=1)
    return folder


def sets_of(dataset):
    """The names in each set of copies."""
    sets = [
        sorted(dataset.samples[dataset.copies == number].tolist()) for number in np.unique(dataset.copies)
    ]
    return sorted(names for names in sets if len(names) > 1)


def protocol(dataset, **split):
    return make_protocol(dataset, SplitSpec(**split), ValidationSpec(), searching=True)


def test_each_edit_is_a_copy_of_its_original_and_of_no_other_person(portraits):
    found = kinship([*portraits, *(edit(portraits[3 * at]) for at, edit in enumerate(EDITS.values()))])
    assert [name for at, name in enumerate(EDITS) if found[56 + at] != found[3 * at]] == []
    assert [first // 7 for first in found[:56]] == [at // 7 for at in range(56)]


@settings(max_examples=10, deadline=None, derandomize=True)
@given(st.integers(0, 55), st.booleans(), st.floats(0.7, 1.3), st.integers(-5, 5), st.integers(48, 200))
def test_any_mix_of_small_edits_is_found(portraits, number, mirror, light, shift, side):
    edited = ImageOps.mirror(portraits[number]) if mirror else portraits[number]
    edited = resaved(brightened(shifted(edited, shift / 100, -shift / 200), light).resize((side, side)), 80)
    assert kinship([portraits[number], edited, portraits[number - 7]]) == [0, 0, 2]


def kinship(pictures):
    """For each picture, the first that it is a copy of."""
    arrays = [np.asarray(picture.convert("L")) for picture in pictures]
    places = np.array([(at, 0, each.size, *each.shape, 1, False) for at, each in enumerate(arrays)], PLACE)
    images = Images([each.ravel() for each in arrays], places)
    return first_alike(linking.find_kinship(images, [], np.arange(len(arrays))).sets).tolist()


def test_many_copies_of_one_picture_hide_none(portraits):
    near = [resaved(portraits[0], quality) for quality in range(70, 90)]
    far = [resaved(shifted(ImageOps.mirror(portraits[0])), quality) for quality in range(70, 90)]
    assert kinship([*near, *far, portraits[7]]) == [0] * 40 + [40]


def test_a_search_of_some_cells_finds_the_copies_on_any_number_of_cores(monkeypatch):
    rng = np.random.default_rng(0)
    textures = [
        Image.fromarray(each).resize((48, 48)) for each in rng.integers(20, 235, (400, 10, 10), np.uint8)
    ]
    pictures = textures + [resaved(ImageOps.mirror(each)) for each in textures[:50]]
    monkeypatch.setattr(neighbours, "SEARCHED", 64)
    for cores in (1, 3):
        monkeypatch.setattr("os.cpu_count", lambda cores=cores: cores)
        assert kinship(pictures) == [*range(400), *range(50)]


def test_crops_that_lie_far_off_centre_are_found_in_a_crowd():
    rng = np.random.default_rng(1)
    textures = [
        Image.fromarray(each).resize((96, 96)) for each in rng.integers(20, 235, (600, 10, 10), np.uint8)
    ]
    corners = [(x, y, x + 76, y + 76) for x in (0, 20) for y in (0, 20)]
    crops = [textures[at].crop(corners[at % 4]) for at in range(40)]
    found = np.array(kinship([*textures, *crops[:20], *map(ImageOps.mirror, crops[20:])]))
    assert found[:600].tolist() == list(range(600))
    assert np.mean(found[600:] == np.arange(40)) >= 0.9


def test_people_photographed_in_one_room_are_no_copies(portraits):
    room = Image.fromarray(np.random.default_rng(0).integers(30, 225, (14, 14), np.uint8)).resize((400, 400))
    frames = [room.copy() for _ in range(8)]
    for frame, portrait in zip(frames, portraits[::7], strict=True):
        frame.paste(portrait.crop((34, 30, 94, 100)), (170, 120))
    assert kinship([*frames, resaved(brightened(frames[0], 0.9))]) == [*range(8), 0]


def test_roboflow_names_lead_to_copies_but_prove_nothing(folder, portraits, monkeypatch):
    monkeypatch.setattr(linking, "MOST_ROUNDS", 0)
    harsh = ImageOps.mirror(portraits[0]).crop((14, 6, 122, 114)).rotate(14, Image.Resampling.BILINEAR)
    pictures = {
        "a/1_jpg.rf.01.jpg": portraits[0],
        "a/1_jpg.rf.02.jpg": harsh,
        "b/1_jpg.rf.03.jpg": portraits[7],
    }
    assert sets_of(filled(folder, pictures).load()) == [["a/1_jpg.rf.01.jpg", "a/1_jpg.rf.02.jpg"]]


def test_large_photos_are_compared_upright(folder, portraits):
    exif = Image.Exif()
    exif[0x0112] = 6
    portraits[0].resize((900, 900)).rotate(90).save(folder.place("a/camera.jpg"), exif=exif)
    portraits[0].resize((500, 500)).convert("CMYK").save(folder.place("a/print.jpg"))
    filled(folder, {"b/web.png": portraits[0], "b/other.jpg": portraits[7].resize((900, 900))})
    assert sets_of(folder.load()) == [["a/camera.jpg", "a/print.jpg", "b/web.png"]]


@pytest.fixture
def augmented(folder, portraits):
    """Thirty small pictures to train on, of which twenty have an edited copy in the test part."""
    small = [picture.resize((48, 48)) for picture in portraits[:30]]
    pictures = {f"train/{'ab'[at % 2]}/{at}.png": picture for at, picture in enumerate(small)}
    return filled(
        folder, pictures | {f"test/{'ab'[at % 2]}/{at}.jpg": brightened(small[at], 1.05) for at in range(20)}
    )


def originals(dataset, rows):
    return {int(name.rpartition("/")[2].partition(".")[0]) for name in dataset.samples[rows]}


def test_near_copies_leave_the_training_part_of_a_shipped_split(augmented):
    dataset = augmented.load()
    assert [summarize(dataset)[key] for key in ("duplicates", "test_copies_in_train")] == [20, 20]
    made = protocol(dataset)
    assert (made.removed_copies, originals(dataset, made.folds[0].train)) == (20, set(range(20, 30)))
    assert len(made.folds[0].test) == 20
    assert len(protocol(dataset, leak="copies").folds[0].train) == 30
    copied = dataset.take(np.flatnonzero(np.bincount(dataset.copies)[dataset.copies] > 1))
    with pytest.raises(InputError, match="nothing but copies"):
        protocol(copied)


def test_near_copies_cross_no_fold(augmented):
    dataset = augmented.load()
    pairs = search_folds(dataset, SplitSpec(by="sample"), ValidationSpec())
    for fold in protocol(dataset, by="sample").folds:
        pairs += [(fold.train, fold.test), *fold.inner]
    assert not any(originals(dataset, train) & originals(dataset, held_out) for train, held_out in pairs)
    leaky = protocol(dataset, by="sample", leak="copies").folds[0]
    assert originals(dataset, leaky.train) & originals(dataset, leaky.test)


def test_near_copies_of_another_test_set_are_not_trained_on(augmented):
    dataset = load(augmented.spec("train"), augmented.spec("test"))
    assert originals(dataset, protocol(dataset).folds[0].train) == set(range(20, 30))


def test_the_audit_is_cached_and_survives_a_torn_file(augmented, monkeypatch, tmp_path):
    monkeypatch.setenv("EMOSTUDY_CACHE", str(tmp_path / "cache"))
    first = sets_of(augmented.load())
    (cached,) = (tmp_path / "cache" / "copies").iterdir()
    cached.write_bytes(cached.read_bytes()[:-30])
    assert sets_of(augmented.load()) == first
    np.savez(cached, copies=np.zeros(50, int))
    assert len(set(copies.find_copies(augmented.load(), fresh=True))) == 30
    monkeypatch.delattr(copies, "_audit")
    assert sets_of(augmented.load()) == first


def test_a_copy_joins_two_subjects_but_shots_of_one_are_left_alone(folder, portraits):
    pictures = {"a/p1_1.png": portraits[0], "b/p1_2.png": shifted(portraits[0]), "a/p2_1.png": portraits[7]}
    filled(folder, pictures | {"b/p3_1.png": ImageOps.mirror(portraits[7])})
    assert sets_of(folder.load(subject=r"(p\d)")) == [["a/p2_1.png", "b/p3_1.png"]]


def notice():
    picture = Image.new("L", (128, 128), 200)
    ImageDraw.Draw(picture).text((10, 30), "image\nnot\nfound", fill=40, font_size=24)
    return picture


def half_grey(portrait):
    picture = Image.new("RGB", portrait.size, "grey")
    picture.paste(portrait.crop((0, 0, 128, 6)).point(lambda value: value // 4 + 30))
    return picture


@pytest.mark.parametrize(
    ("frame", "people"),
    [
        (lambda _: Image.new("RGB", (128, 128)), 3),
        (lambda each: each.point(lambda value: value // 64), 8),
        (half_grey, 3),
        (lambda _: notice(), 8),
    ],
    ids=["black", "unlit", "truncated", "notice"],
)
def test_blank_and_broken_frames_join_nobody(folder, portraits, frame, people):
    pictures = {f"a/p{at}.png": picture for at, picture in enumerate(portraits[::7])}
    filled(folder, pictures | {f"b/p{at}.png": frame(portraits[7 * at]) for at in range(people)})
    dataset = folder.load(subject=r"(p\d)")
    assert sets_of(dataset) == []
    assert len(set(group_ids(dataset, "subject"))) == 8


def test_a_face_filed_under_many_subjects_is_still_a_copy(folder, portraits):
    pictures = {f"a/p{at}.png": picture for at, picture in enumerate(portraits[::7])}
    filled(folder, pictures | {f"b/p{at}.png": portraits[1] for at in range(5)})
    assert sets_of(folder.load(subject=r"(p\d)")) == [[f"b/p{at}.png" for at in range(5)]]


@pytest.mark.parametrize("path", ["demo", "london"])
def test_no_two_people_are_joined_when_their_ids_are_withheld(path, request):
    dataset = load(
        DataSpec(path=path if path == "demo" else str(request.getfixturevalue("real_data") / path))
    )
    assert summarize(dataset)["duplicates"] == 0
    found = copies.find_copies(replace(dataset, subjects=None))
    assert len(set(zip(found, dataset.subjects, strict=True))) == len(set(found))


def table(folder, features):
    rows = np.arange(len(features))
    np.savez(folder.place("table.npz"), features=features, label=rows % 3, subject=rows % 30)
    return folder.load("table.npz")


@pytest.mark.parametrize(
    ("columns", "levels", "active"), [(1, 6, 1), (12, 2, 0.6), (40, 6, 0.08), (3, 20, 1)]
)
def test_equal_rows_of_a_coarse_table_join_nobody(folder, columns, levels, active):
    rng = np.random.default_rng(0)
    features = rng.integers(0, levels, (600, columns)) * (rng.random((600, columns)) < active)
    dataset = table(folder, features)
    assert len(np.unique(features, axis=0)) < 600 == len(np.unique(dataset.copies))
    assert protocol(dataset, folds="all").split_text == "30 folds by subject"


@pytest.mark.parametrize(("columns", "levels"), [(2, 10**6), (8, 100), (200, 2)])
def test_equal_rows_of_a_fine_table_are_copies_unless_a_measurement_failed(folder, columns, levels):
    features = np.random.default_rng(0).integers(0, levels, (90, columns)) / levels
    features[1], features[2:4], features[5:15] = features[0], 0, features[4]
    found = table(folder, features).copies
    assert (found[0], len(np.unique(found))) == (found[1], 89)
