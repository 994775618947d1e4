"""Models made in this process, with no Ray, and files to give them."""

import csv
import io
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image
from typer.testing import CliRunner

from emostudy.cli.main import app
from emostudy.data.demo import demo_faces
from emostudy.export import storage
from emostudy.export.card import Card
from emostudy.export.final_fit import fit_model
from emostudy.problems.features import in_this_process
from emostudy.problems.keys import versions
from emostudy.problems.plan import Plan
from emostudy.problems.problem import Trial
from emostudy.study.load import load_study

STORED_MODELS = Path(__file__).parents[1] / "stored" / "models"
DEMO = {"path": "demo", "people": 4, "shots": 1}
CARD = Card("s", "no", "m", "{}", "d", 1, 1, [], "accuracy", 0.5, 0.4, 0.6, "p", [], [], versions())


@dataclass
class Made:
    """A run's final fit, and the same fit saved as a model."""

    folder: Any
    dataset: Any
    held_out: np.ndarray
    expected: np.ndarray
    exposure: Any


def make(folder, pipeline, data=DEMO, code_folder=None, members=(), **more):
    """`members` makes an ensemble: for each further member, its coordinate in every dimension."""
    study = {
        "data": data,
        "split": {"folds": 2},
        "validation": {"folds": 2},
        "seeds": 1,
        "pipeline": pipeline,
    }
    plan = Plan(load_study(study | more, code_folder=code_folder))
    run, arm = plan.runs[0], plan.study.arms[0]
    problem = run.recipe.open(dict(plan.data.inputs([run], in_this_process)), run.seed)
    params = problem.space.defaults()
    for name, value in params.items():
        if isinstance(value, np.ndarray):
            params[name] = (np.arange(len(value)) % 3 / 2).astype(value.dtype)
    others = problem.space.decode(np.outer(members, np.ones(problem.space.width))) if members else []
    trial = Trial(params, 7, others=tuple(Trial(each, 8) for each in others))
    dataset = plan.data.dataset_of(arm)
    columns = problem.finish(trial).predictions
    model, exposure = fit_model(plan, arm, problem, trial, lambda measured: False)
    folder.mkdir(parents=True)
    storage.save(model, CARD, folder)
    expected = np.column_stack([columns[f"p_{name}"] for name in dataset.classes])
    return Made(folder, dataset, run.recipe.fold.whole.held_out, expected, exposure)


def predict(*arguments, status=0):
    """The rows of `emostudy predict`, and its messages."""
    result = CliRunner().invoke(app, ["predict", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return list(csv.DictReader(io.StringIO(result.stdout))), result.stderr


def probabilities(rows):
    return np.array([[value for name, value in row.items() if name[:2] == "p_"] for row in rows], np.float32)


def save_images(folder, images, names=None):
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"{name}.png" for name in names or [f"{at:03}" for at in range(len(images))]]
    for path, image in zip(paths, images, strict=True):
        Image.fromarray(image).save(path)
    return paths


@cache
def portraits():
    return list(demo_faces(people=4, shots=1))


def group_frames(count, faces=None):
    """Three people who drift to the right."""
    row = np.hstack([(faces or portraits())[at].image for at in (3, 10, 17)])
    return [np.pad(row, ((0, 0), (at, count - at + count % 2), (0, 0)), "edge") for at in range(count)]


def write_video(path, frames, rate=25):
    if path.suffix == ".gif":
        first, *others = map(Image.fromarray, frames)
        first.save(path, save_all=True, append_images=others, duration=1000 / rate)
        return path
    codec = cv2.VideoWriter.fourcc(*{".avi": "MJPG", ".mp4": "mp4v"}[path.suffix])
    video = cv2.VideoWriter(str(path), codec, rate, frames[0].shape[1::-1])
    for frame in frames:
        video.write(frame[..., ::-1].copy())
    video.release()
    return path
