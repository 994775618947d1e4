"""Times every built-in component on one thread, on a small job and on ten times that job."""

import time

import cv2
import numpy as np

from emostudy import components
from emostudy.data.demo import demo_faces
from emostudy.engine.worker import fix_threads
from emostudy.search.session import minimize
from emostudy.vision.face import face

# Its cost is cubic in the trials, so it is timed on fewer.
TRIALS = {"gp": 15}


def milliseconds(work, *arguments) -> float:
    started = time.process_time()
    work(*arguments)
    return 1000 * (time.process_time() - started)


def row(name: str, job: str, work, small: tuple, *larger: tuple) -> None:
    work(*small)
    base = milliseconds(work, *small)
    growth = " | ".join(f"{milliseconds(work, *each) / base:.1f}×" for each in larger)
    print(f"| {name} | {job} | {base:.3g} | {growth} |", flush=True)


def main() -> None:
    fix_threads(1)
    rng = np.random.default_rng(0)
    crops = [face(each.image) for each in demo_faces(people=2, shots=1)][:10]
    enlarged = [cv2.resize(crop, (304, 304)) for crop in crops]

    def table(samples: int, features: int) -> tuple:
        labels = np.arange(samples) % 7
        return rng.normal(labels[:, None] * 0.1, 1, (samples, features)).astype(np.float32), labels

    for name, kind in components.BUILT_IN.items():
        made = components.load(name)
        if name in ("concat", "none", "embedding", "landmarks") or getattr(made, "trains_by_epochs", False):
            continue
        if kind == "optimizer":
            trials = TRIALS.get(name, 100)

            def search(width, budget, name=name):
                minimize(name, lambda points: (points**2).sum(1), width, budget, 0)

            row(
                name,
                f"{trials} trials; 10× trials, dimensions",
                search,
                (4, trials),
                (4, 10 * trials),
                (40, trials),
            )
        elif kind in ("image step", "feature"):
            row(
                name,
                "10 images; 10× pixels",
                lambda images, step=made: [step(each) for each in images],
                (crops,),
                (enlarged,),
            )
        else:

            def fit(x, y, made=made):
                model = made().fit(x, y)
                ids = {"subjects": np.arange(len(y)) // 20} if made.__name__ == "SubjectCenter" else {}
                (model.predict_proba if hasattr(model, "predict_proba") else model.transform)(x, **ids)

            row(
                name,
                "500 × 100; 10× samples, features",
                fit,
                table(500, 100),
                table(5000, 100),
                table(500, 1000),
            )


if __name__ == "__main__":
    main()
