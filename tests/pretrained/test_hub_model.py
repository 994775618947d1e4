import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest
import torch
from PIL import Image

from emostudy import hub
from emostudy.errors import InputError
from emostudy.models.deep import hardware
from emostudy.pretrained import embedding as step
from emostudy.pretrained.embedding import embedding, require
from emostudy.problems import features
from emostudy.study.template import Step
from tests.export.making import make, predict, probabilities, save_images
from tests.in_process import resume

transformers = pytest.importorskip("transformers")


def saved(network, folder):
    network.save_pretrained(folder)
    (folder / "preprocessor_config.json").write_text(
        '{"image_processor_type": "ViTImageProcessor", "size": 32}'
    )
    return str(folder)


def small_resnet(folder):
    config = transformers.ResNetConfig(embedding_size=4, hidden_sizes=[8], depths=[1])
    return saved(transformers.ResNetModel(config), folder)


@pytest.fixture(scope="module")
def vit(tmp_path_factory):
    sizes = {"hidden_size": 8, "intermediate_size": 8, "image_size": 32, "patch_size": 8}
    config = transformers.ViTConfig(num_hidden_layers=3, num_attention_heads=1, **sizes)
    torch.manual_seed(0)
    return saved(transformers.ViTModel(config), tmp_path_factory.mktemp("vit"))


def by_the_library(folder, image):
    inputs = transformers.AutoImageProcessor.from_pretrained(folder)(
        Image.fromarray(image), return_tensors="pt"
    )
    with torch.inference_mode():
        return transformers.AutoModel.from_pretrained(folder)(**inputs, output_hidden_states=True)


def test_dinov2_gives_the_library_s_own_tokens(crops):
    assert len(require()) == 32
    ours = embedding(crops[0], precision="float32")
    tokens = by_the_library(hub.model_folder(step.DEFAULT_MODEL), crops[0]).last_hidden_state[0].numpy()
    assert ours.dtype == np.float32
    np.testing.assert_allclose(ours, np.hstack([tokens[0], tokens[1:].mean(axis=0)]), atol=1e-3)


def test_layers_on_a_grid_are_the_means_of_their_cells(vit, crops):
    states = by_the_library(vit, crops[0]).hidden_states
    expected = [states[at][0, 1:].reshape(2, 2, 2, 2, 8).mean((1, 3)).ravel() for at in (1, -2)]
    ours = embedding(crops[0], vit, "mean", layer=[1, -2], grid=2, precision="float32")
    np.testing.assert_allclose(ours, np.hstack(expected), atol=1e-5)
    assert embedding(crops[0], vit, grid=6, size=48).shape == (37 * 8,)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"layer": 4}, "Its layers are 0 to 3"),
        ({"layer": "last"}, "no layer 'last'"),
        ({"grid": 5}, "only 4×4 places"),
        ({"scaling": "raw"}, "`scaling` does not apply"),
    ],
)
def test_settings_that_cannot_work_are_refused_before_the_study(vit, settings, message):
    with pytest.raises(InputError, match=message):
        require(vit, **settings)


def test_a_batch_is_one_pass_and_its_images_do_not_touch_each_other(vit, crops, monkeypatch):
    sizes, forward = [], transformers.ViTModel.forward

    def counted(network, pixel_values):
        sizes.append(len(pixel_values))
        return forward(network, pixel_values)

    chain = (Step("embedding", None, {"model": vit, "precision": "float32"}, ()).link,)
    alone = [embedding(crop, vit, precision="float32") for crop in crops]
    monkeypatch.setattr(transformers.ViTModel, "forward", counted)
    together, among_others = (
        features.compute(images, [chain])[0].checked() for images in (crops, [crops[0], *crops[:0:-1]])
    )
    assert sizes == [len(crops)] * 2
    np.testing.assert_allclose(together, alone, atol=1e-5)
    np.testing.assert_array_equal(together[0], among_others[0])


def test_bfloat16_follows_the_hardware_and_results_of_another_precision_are_not_served(
    vit, crops, monkeypatch, tmp_path
):
    exact, rough = (embedding(crops[0], vit, precision=each) for each in ("float32", "bfloat16"))
    assert 0 < np.linalg.norm(rough - exact) < 0.03 * np.linalg.norm(exact)
    study = {
        "data": {"path": "demo", "people": 2, "shots": 1},
        "split": {"folds": 2},
        "pipeline": [{"embedding": {"model": vit}}, "ridge"],
    }
    for has_it, expected in ((False, exact), (True, rough)):
        monkeypatch.setattr(hardware, "has_bfloat16", lambda on_cpu, has_it=has_it: has_it)
        np.testing.assert_array_equal(embedding(crops[0], vit), expected)
        assert resume(study, tmp_path).computed
        assert not resume(study, tmp_path).computed


def test_a_model_from_before_bfloat16_predicts_in_float32(vit, crops, monkeypatch, tmp_path):
    folder = make(tmp_path / "model", [{"embedding": {"model": vit, "precision": "float32"}}, "ridge"]).folder
    paths = save_images(tmp_path / "images", crops)
    expected = probabilities(predict(folder, *paths)[0])
    stored = json.loads((folder / "model.json").read_text())
    stored["views"][0]["main"][0][0][1] = {"model": vit, "pooling": "both"}
    (folder / "model.json").write_text(json.dumps(stored))
    monkeypatch.setattr(hardware, "has_bfloat16", lambda on_cpu: True)
    np.testing.assert_array_equal(probabilities(predict(folder, *paths)[0]), expected)


def test_a_folder_of_one_s_own_works_and_its_weights_set_the_digest(tmp_path, crops):
    with pytest.raises(InputError, match="cannot load"):
        require(str(tmp_path))
    assert require(small_resnet(tmp_path)) != require(small_resnet(tmp_path))
    assert embedding(crops[0], str(tmp_path)).shape == (8,)
    assert embedding(crops[0], str(tmp_path), layer=0, grid=3).shape == (9 * 4,)


def test_the_hub_hears_only_of_a_model_that_is_not_here_and_gets_no_telemetry():
    require()
    heard = []

    class Hub(BaseHTTPRequestHandler):
        def do_GET(self):
            heard.append((self.path, self.headers["User-Agent"]))
            self.send_error(404)

        do_HEAD = do_POST = do_CONNECT = do_GET

    script = (
        "from emostudy.pretrained.embedding import require; print(require()); require(model='nobody/nothing')"
    )
    with HTTPServer(("127.0.0.1", 0), Hub) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{hub.server_port}"
        env = {name: value for name, value in os.environ.items() if "TELEMETRY" not in name}
        env |= {
            "HF_ENDPOINT": address,
            "https_proxy": address,
            "http_proxy": address,
            "no_proxy": "127.0.0.1",
        }
        done = subprocess.run([sys.executable, "-c", script], env=env, capture_output=True, text=True)
        hub.shutdown()
    assert done.stdout.strip() == require()
    assert "the model 'nobody/nothing' is not a folder" in done.stderr
    assert heard
    assert all("nobody/nothing" in path and "torch" not in agent for path, agent in heard)
