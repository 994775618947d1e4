"""Train `resnet` on FER2013's Training images and print its accuracy, without Ray.

FOLDER holds the images as `<class>/<part>_<number>.jpg` at any depth, where the part is Training,
PublicTest or PrivateTest. Choose settings on PublicTest, and only then add `--score PrivateTest`.
"""

import argparse
import json
import time
from pathlib import Path

import numpy as np
import torch
from PIL import Image

from emostudy.models.deep.resnet import ResNet

TESTS = ("PublicTest", "PrivateTest")
RECIPES = {
    "default": {},
    "gpu": {
        "widths": [64, 128, 256, 512],
        "blocks": 2,
        "size": 96,
        "epochs": 80,
        "batch_size": 512,
        "weight_decay": 0.2,
        "rotation": 15,
        "zoom": 0.15,
        "shift": 0.08,
        "erase": 0.5,
        "mixup": 0.2,
    },
}


def read(folder: Path, part: str) -> tuple[np.ndarray, np.ndarray]:
    paths = sorted(folder.rglob(f"{part}_*.jpg"))
    if not paths:
        raise SystemExit(f"{folder} holds no {part}_*.jpg")
    images = [np.asarray(Image.open(path).convert("L")) for path in paths]
    return np.stack(images), np.array([path.parent.name for path in paths])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--recipe", choices=RECIPES, default="gpu")
    parser.add_argument("--set", type=json.loads, default={}, help="further parameters, as a JSON object")
    parser.add_argument("--score", choices=TESTS, nargs="+", default=["PublicTest"])
    parser.add_argument("--without-copies", action="store_true", help="drop Training's copies of test images")
    options = parser.parse_args()

    images, labels = read(options.folder, "Training")
    tests = {part: read(options.folder, part) for part in TESTS}
    if options.without_copies:
        tested = {image.tobytes() for test_images, _ in tests.values() for image in test_images}
        kept = [image.tobytes() not in tested for image in images]
        images, labels = images[kept], labels[kept]

    model = ResNet(**RECIPES[options.recipe] | options.set)
    hardware = (
        torch.cuda.get_device_name() if torch.cuda.is_available() else f"{torch.get_num_threads()} threads"
    )
    print(f"{model}\n{len(images):,} training images, {hardware}, torch {torch.__version__}", flush=True)
    start = time.perf_counter()
    model.fit(images, labels)
    print(f"trained in {time.perf_counter() - start:.0f} s")
    for part in options.score:
        test_images, test_labels = tests[part]
        right = np.sum(model.predict(test_images) == test_labels)
        print(f"{part}: {right / len(test_labels):.2%} ({right} of {len(test_labels)})")


if __name__ == "__main__":
    main()
