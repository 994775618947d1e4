"""Times every built-in component at its defaults, in milliseconds of one thread. Usage: [DATA...]

Each gets a small made-up job, ten times that job in two ways, and its job on each data set.
"""

import math
import sys
import time
from collections.abc import Iterator
from functools import partial

import cv2
import numpy as np

from emostudy import components
from emostudy.data.demo import demo_faces
from emostudy.engine.worker import fix_threads
from emostudy.errors import InputError
from emostudy.models.pca import Pca
from emostudy.problems.plan import Plan
from emostudy.search.session import minimize
from emostudy.study.load import load_study
from emostudy.vision.face import face
from emostudy.vision.hog import hog

IMAGES, FACES_FOR_NETWORKS, FEATURES = 30, 64, 100
# Its cost is cubic in the trials, so it is timed on fewer.
TRIALS = {"gp": 15}


class Faces:
    """What each kind of component is given of a data set."""

    def __init__(self, path: str) -> None:
        plan = Plan(load_study({"data": path, "pipeline": ["face", "hog", "knn"]}))
        dataset = plan.data.dataset_of(plan.study.arms[0])
        order = np.random.default_rng(0).permutation(len(dataset)).tolist()
        self.name, self.labels = dataset.name, dataset.labels[order]
        self.images = [dataset.images[row] for row in order[:IMAGES]]
        crops = [face(dataset.images[row], 48) for row in order]
        self.crops = np.array(crops[:FACES_FOR_NETWORKS])
        self.hog = np.array([hog(crop) for crop in crops])
        self.table = Pca(FEATURES).fit_transform(self.hog)


def milliseconds(work, *arguments) -> float:
    started = time.process_time()
    work(*arguments)
    return 1000 * (time.process_time() - started)


def search(name: str, width: int, budget: int) -> None:
    minimize(name, lambda points: (points**2).sum(1), width, budget, 0)


def apply(step, images: list) -> None:
    for image in images:
        step(image)


def fit_and_use(kind: type, rows: np.ndarray, labels: np.ndarray, **settings: int) -> None:
    model = kind(**settings).fit(rows, labels)
    ids = {"subjects": np.arange(len(labels)) // 20} if kind.__name__ == "SubjectCenter" else {}
    (model.predict_proba if hasattr(model, "predict_proba") else model.transform)(rows, **ids)


def jobs(data: list[Faces]) -> Iterator[tuple]:
    """A component's name, its work, and the arguments of that work for each column."""
    rng = np.random.default_rng(0)
    crops = [face(each.image) for each in demo_faces(people=5, shots=1)][:IMAGES]
    enlarged = [cv2.resize(crop, None, fx=math.sqrt(10), fy=math.sqrt(10)) for crop in crops]

    def table(samples: int, features: int) -> tuple:
        labels = np.arange(samples) % 7
        return rng.normal(labels[:, None] * 0.1, 1, (samples, features)).astype(np.float32), labels

    def pictures(count: int, side: int) -> tuple:
        return rng.integers(256, size=(count, side, side), dtype=np.uint8), np.arange(count) % 7

    for name, kind in components.BUILT_IN.items():
        made = components.load(name)
        if name in ("concat", "none"):
            continue
        if kind == "optimizer":
            trials = TRIALS.get(name, 100)
            yield name, partial(search, name), [(4, trials), (4, 10 * trials), (40, trials)]
        elif kind in ("image step", "feature"):
            real = [
                each.images if name in ("face", "align") else list(map(face, each.images)) for each in data
            ]
            yield name, partial(apply, made), [(images,) for images in (crops, crops * 10, enlarged, *real)]
        elif getattr(made, "trains_by_epochs", False):
            real = [(each.crops, each.labels[: len(each.crops)]) for each in data]
            count = FACES_FOR_NETWORKS
            made_up = [pictures(count, 48), pictures(10 * count, 48), pictures(count, 152)]
            yield name, partial(fit_and_use, made, epochs=1, size=48), [*made_up, *real]
        else:
            real = [(each.table if kind == "classifier" else each.hog, each.labels) for each in data]
            made_up = [table(500, FEATURES), table(5000, FEATURES), table(500, 10 * FEATURES)]
            yield name, partial(fit_and_use, made), [*made_up, *real]


def main(paths: list[str]) -> None:
    fix_threads(1)
    data = [Faces(path) for path in paths]
    titles = ["Component", "Small job", "10× trials or samples", "10× dimensions, pixels or features"]
    print("|", " | ".join([*titles, *(each.name for each in data)]), "|")
    print("|---" * (len(titles) + len(data)) + "|")
    for name, work, (small, *others) in jobs(data):
        try:
            work(*small)
        except InputError as error:
            print(f"| `{name}` | {error} |")
            continue
        base, *times = (milliseconds(work, *each) for each in (small, *others))
        cells = [f"{base:,.1f}", *(f"{t / base:.1f}×" for t in times[:2]), *(f"{t:,.0f}" for t in times[2:])]
        print(f"| `{name}` | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
