import io
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from emostudy.errors import InputError
from emostudy.export import storage
from emostudy.pretrained.embedding import embedding, require
from emostudy.vision.face import face
from tests.export.making import DEMO, make, portraits, predict, probabilities, save_images
from tests.in_process import perform, planned

NETWORK = [{"face": {"size": 24}}, {"resnet": {"size": 24, "widths": [4, 6], "epochs": 1}}]
STRANGERS = DEMO | {"seed": 1}


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    return make(tmp_path_factory.mktemp("trained") / "model", NETWORK)


def study(model, data, **split):
    pipeline = ["face", {"embedding": {"model": str(model)}}, "ridge"]
    return {"data": data, "split": {"folds": 2, **split}, "seeds": 1, "pipeline": pipeline}


def as_data(folder, samples, edit=lambda image: image):
    for each in samples:
        save_images(folder / each.label, [edit(each.image)], [each.subject])
    return {"path": str(folder), "subject": r"(person\d+)"}


def resaved(image):
    Image.fromarray(image).resize((80, 80)).save(file := io.BytesIO(), "JPEG", quality=75)
    return np.array(Image.open(file))


def test_a_network_gives_what_its_output_layer_reads_or_a_map_on_a_grid(trained, crops):
    settings = {"model": str(trained.folder), "precision": "float32"}
    network = storage.load(trained.folder).members[0].estimators[-1].set_params(test_views="center")
    hidden = embedding(crops[0], **settings)
    scores = np.exp(network.weights_["output.1.weight"] @ hidden + network.weights_["output.1.bias"])
    np.testing.assert_allclose(
        scores / scores.sum(), network.predict_proba(face(crops[0], 24)[None])[0], atol=1e-5
    )
    np.testing.assert_allclose(
        embedding(crops[0], grid=2, **settings).reshape(4, 6).mean(0), hidden, atol=1e-5
    )
    assert embedding(crops[0], layer=0, grid=3, **settings).shape == (9 * 4,)


def test_another_classifier_gives_its_probabilities(tmp_path):
    made = make(tmp_path / "model", ["face", "mirror", "hog", "ridge"])
    found = embedding(made.dataset.images[made.held_out[0]], str(made.folder))
    np.testing.assert_allclose(found, made.expected[0], atol=1e-5)
    with pytest.raises(InputError, match="`grid` needs a network"):
        require(str(made.folder), grid=2)


def test_a_study_on_strangers_runs_and_its_model_remembers_both_sets(trained, tmp_path):
    made = make(tmp_path / "second", study(trained.folder, None)["pipeline"], STRANGERS)
    images = save_images(tmp_path / "images", [made.dataset.images[row] for row in made.held_out])
    np.testing.assert_allclose(probabilities(predict(made.folder, *images)[0]), made.expected, atol=0.02)
    with pytest.raises(InputError, match=f"{trained.folder} was trained on 14 of"):
        planned(study(made.folder, DEMO))


@pytest.mark.parametrize("edit", [np.copy, resaved, np.fliplr], ids=["same", "resaved", "mirrored"])
def test_training_images_and_their_copies_are_refused(trained, edit, tmp_path):
    with pytest.raises(InputError, match=r"trained on 1[2-4] of this study's images.*leak: pretraining"):
        planned(study(trained.folder, as_data(tmp_path / "faces", portraits(), edit)))


def test_an_overlap_is_found_in_a_test_set_and_in_a_choice_and_may_be_asked_for(trained):
    with pytest.raises(InputError, match="That is a leak"):
        planned(study(trained.folder, STRANGERS) | {"split": {"test": DEMO}})
    chosen = study(trained.folder, DEMO)
    chosen["pipeline"][1] = {"choice": ["hog", chosen["pipeline"][1]]}
    with pytest.raises(InputError, match="That is a leak"):
        planned(chosen)
    plan, _ = planned(study(trained.folder, DEMO, leak="pretraining"))
    assert plan.manifest.arms[0].data.leaks == ["pretraining"]


def test_other_images_of_a_training_subject_are_refused(tmp_path):
    noise = np.random.default_rng(0).integers
    first, second, renamed = (
        as_data(tmp_path / place, portraits(), lambda image: noise(0, 256, (32, 32), np.uint8))
        for place in ("a/faces", "b/faces", "others")
    )
    model = make(tmp_path / "model", ["pixels", "ridge"], first).folder
    tested = [study(model, data) | {"split": {"test": second}} for data in (renamed, STRANGERS)]
    for given in (study(model, second), *tested):
        with pytest.raises(InputError, match=r"trained on the subject '.*person"):
            planned(given)
    assert planned(study(model, renamed))[0].runs


def test_a_model_without_a_sound_record_is_refused(trained, tmp_path):
    model = shutil.copytree(trained.folder, tmp_path / "model")
    (model / "training.npz").write_bytes(b"PK")
    with pytest.raises(InputError, match=r"training\.npz is damaged"):
        planned(study(model, STRANGERS))
    with np.load(trained.folder / "training.npz") as stored:
        np.savez(model / "training.npz", **{name: stored[name] for name in ("digests", "marks", "subjects")})
    with pytest.raises(InputError, match="no full record of its training images"):
        planned(study(model, STRANGERS))
    (model / "training.npz").unlink()
    with pytest.raises(InputError, match="no full record of its training images"):
        planned(study(model, STRANGERS))


def test_faces_that_were_cut_from_training_portraits_are_refused(real_data, tmp_path):
    photographs = [np.array(Image.open(each)) for each in sorted((real_data / "london").rglob("*.jpg"))[:14]]

    def saved(name, edit):
        for number, image in enumerate(photographs):
            save_images(
                tmp_path / name / ("happy", "neutral")[number % 2], [edit(image)], [f"person{number}"]
            )
        return {"path": str(tmp_path / name), "subject": r"(person\d+)"}

    model = make(tmp_path / "model", ["lbp", "ridge"], saved("whole", np.copy)).folder
    with pytest.raises(InputError, match=r"trained on [67] of this study's images"):  # One fold's.
        planned(study(model, saved("cut", face)))


def test_models_that_cannot_serve_say_why(tmp_path):
    (tmp_path / "mine.py").write_text("def corner(image): return image[0, :2, 0] / 255")
    own = make(tmp_path / "own", ["mine.corner", "ridge"], code_folder=tmp_path).folder
    with pytest.raises(InputError, match="brings code of its own"):
        require(str(own))
    centred = make(tmp_path / "centred", ["glcm", "subject_center", "ridge"]).folder
    with pytest.raises(InputError, match="one image at a time"):
        require(str(centred))


def test_a_network_joins_the_pretrained_baseline_as_its_file_says(trained):
    concat = "pipeline.compare.pretrained.2.concat"
    added = {"concat": ["dense_sift", {"embedding": {"model": str(trained.folder)}}]}
    settings = {"data": STRANGERS, "split.folds": 2, f"{concat}.0": "lbp", f"{concat}.1": added}
    plan, inputs = planned(Path(__file__).parents[2] / "studies/pretrained_baseline.yaml", settings=settings)
    run = next(each for each in plan.runs if each.arm == "pretrained")
    assert {trial.status for trial in perform(plan, inputs, run).trials} == {"done"}
