import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

from emostudy.errors import InputError
from emostudy.vision import embedding, landmarks
from emostudy.vision.eyes import find_eyes
from emostudy.vision.face import face

needs_dlib = pytest.mark.skipif(not find_spec("dlib"), reason="the landmarks extra is not installed")
needs_model = pytest.mark.skipif(
    not Path(landmarks.DEBIAN_MODEL).exists(), reason="libdlib-data is not installed"
)
needs_transformers = pytest.mark.skipif(
    not find_spec("transformers"), reason="the embedding extra is not installed"
)


@pytest.mark.parametrize(
    ("step", "extra", "module"), [(landmarks, "landmarks", "dlib"), (embedding, "embedding", "transformers")]
)
def test_a_missing_extra_names_its_install_command(step, extra, module, monkeypatch):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(InputError, match=rf'pip install "\.\[{extra}\]"'):
        step.require(model="unseen")


@needs_dlib
def test_a_missing_or_wrong_landmark_model_is_named(tmp_path):
    model = tmp_path / "points.dat"
    with pytest.raises(InputError, match=r"points\.dat does not exist.*libdlib-data"):
        landmarks.require(model=str(model))
    model.write_text("something else")
    with pytest.raises(InputError, match="not a dlib landmark model"):
        landmarks.require(model=str(model))


@needs_dlib
@needs_model
def test_landmarks_find_the_eyes_and_are_normalised(grey_crop, portraits):
    assert len(landmarks.require(normalize=False)) == 32
    raw = landmarks.landmarks(grey_crop, normalize=False).reshape(68, 2)
    np.testing.assert_allclose(raw[36:48].reshape(2, 6, 2).mean(axis=1), find_eyes(grey_crop) * 96, atol=3)
    points = landmarks.landmarks(portraits[3]).reshape(68, 2)
    assert points.dtype == np.float32
    assert np.linalg.norm(points[36:42].mean(axis=0) - points[42:48].mean(axis=0)) == pytest.approx(1)
    np.testing.assert_allclose(points.mean(axis=0), 0, atol=1e-6)
    assert np.abs(points.ravel() - landmarks.landmarks(grey_crop)).mean() < 0.05


@needs_transformers
def test_dinov2_puts_a_face_nearer_to_a_face_than_to_noise(grey_crop, portraits):
    assert len(embedding.require()) == 32
    noise = np.random.default_rng(0).integers(0, 256, (96, 96), np.uint8)
    one, other, far = map(embedding.embedding, (grey_crop, face(portraits[10]), noise))
    assert (one.shape, one.dtype) == ((768,), np.float32)
    assert np.linalg.norm(one - other) < np.linalg.norm(one - far)
    np.testing.assert_array_equal(embedding.embedding(grey_crop, pooling="class"), one[:384])


@needs_transformers
def test_the_quicker_dense_layers_give_the_library_s_own_embedding(grey_crop, monkeypatch):
    ours = embedding.embedding(grey_crop)
    monkeypatch.setattr(embedding, "_multiply_with_onednn", lambda network: None)
    monkeypatch.setattr(embedding, "_network", embedding._network.__wrapped__)
    np.testing.assert_allclose(ours, embedding.embedding(grey_crop), atol=1e-3)


@needs_transformers
def test_a_folder_of_one_s_own_works_and_its_weights_set_the_digest(tmp_path, crop):
    import transformers

    with pytest.raises(InputError, match="cannot load"):
        embedding.require(model=str(tmp_path))
    folders = [str(tmp_path / name) for name in "ab"]
    for folder in folders:
        config = transformers.ResNetConfig(embedding_size=4, hidden_sizes=[8], depths=[1])
        transformers.ResNetModel(config).save_pretrained(folder)
        Path(folder, "preprocessor_config.json").write_text('{"image_processor_type": "ViTImageProcessor"}')
    assert embedding.require(model=folders[0]) != embedding.require(model=folders[1])
    assert embedding.embedding(crop, model=folders[0]).shape == (8,)


@needs_transformers
def test_the_hub_hears_only_of_a_model_that_is_not_here_and_gets_no_telemetry():
    embedding.require()
    heard = []

    class Hub(BaseHTTPRequestHandler):
        def do_GET(self):
            heard.append((self.path, self.headers["User-Agent"]))
            self.send_error(404)

        do_HEAD = do_POST = do_CONNECT = do_GET

    script = (
        "from emostudy.vision.embedding import require; print(require()); require(model='nobody/nothing')"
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
    assert done.stdout.strip() == embedding.require()
    assert "the model 'nobody/nothing' is not a folder" in done.stderr
    assert heard
    assert all("nobody/nothing" in path and "torch" not in agent for path, agent in heard)
