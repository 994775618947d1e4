"""What the audit finds among edited copies, whom it joins, and what it costs.

python benchmarks/near_copies.py edits DATA                # the share of each kind of copy that is found
python benchmarks/near_copies.py record DATA STRANGERS...  # the same for an exported model, and false alarms
python benchmarks/near_copies.py people DATA...            # people joined when their ids are withheld
python benchmarks/near_copies.py scale 400000 --side 224   # a cold load of made-up JPEG files
"""

import argparse
import io
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import psutil
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter, ImageOps

from emostudy.data.copies import find_copies
from emostudy.data.dataset import Dataset
from emostudy.data.loading import load
from emostudy.data.spec import DataSpec
from emostudy.data.training_record import TrainingRecord
from emostudy.vision.face import face

RNG = np.random.default_rng(0)
EDITED = 100
Edit = Callable[[Image.Image], Image.Image]


def resaved(image: Image.Image) -> Image.Image:
    image.save(content := io.BytesIO(), "JPEG", quality=int(RNG.integers(50, 91)))
    return Image.open(content)


def resized(image: Image.Image) -> Image.Image:
    scale = max(RNG.uniform(0.4, 1.5), 32 / image.width)
    return image.resize((round(scale * image.width), round(scale * image.height)))


def brightened(image: Image.Image) -> Image.Image:
    return ImageEnhance.Brightness(image).enhance(RNG.uniform(0.7, 1.3))


def shifted(image: Image.Image, share: float = 0.05) -> Image.Image:
    return image.rotate(0, translate=np.rint(RNG.uniform(-share, share, 2) * image.size).tolist())


def tilted(image: Image.Image) -> Image.Image:
    return image.rotate(RNG.uniform(-15, 15), Image.Resampling.BILINEAR)


def cropped(image: Image.Image) -> Image.Image:
    share = RNG.uniform(0, 0.2)
    corner = RNG.uniform(0, share, 2)
    return image.resize(image.size, box=(*corner * image.size, *(corner + 1 - share) * image.size))


def cut_to_face(image: Image.Image) -> Image.Image:
    return Image.fromarray(face(np.asarray(image), 48))


def cut_out(image: Image.Image) -> Image.Image:
    image = image.copy()
    for corner in RNG.uniform(0, 0.9, (3, 2)):
        ImageDraw.Draw(image).rectangle((*corner * image.size, *(corner + 0.1) * image.size), "black")
    return image


def speckled(image: Image.Image) -> Image.Image:
    pixels, chance = np.array(image), RNG.random(image.size[::-1])
    pixels[chance < 0.01], pixels[chance > 0.99] = 0, 255
    return Image.fromarray(pixels)


EDITS: dict[str, list[Edit]] = {
    "re-saved at quality 50 to 90": [],
    "resized to 40 to 150%": [resized],
    "brightness ±30%": [brightened],
    "mirrored": [ImageOps.mirror],
    "shifted by up to 5%": [shifted],
    "all of those": [ImageOps.mirror, shifted, brightened, resized],
    "shifted by up to 10%": [lambda image: shifted(image, 0.1)],
    "tilted by up to 15°": [tilted],
    "cropped by up to 20%": [cropped],
    "turned by 90° or 180°": [lambda image: image.rotate(90 * int(RNG.integers(1, 4)), expand=True)],
    "blurred by up to 1% of the width": [
        lambda image: image.filter(ImageFilter.GaussianBlur(RNG.uniform(0, 0.01) * image.width))
    ],
    "three cut-outs": [cut_out],
    "2% of pixels speckled": [speckled],
    "mirrored, cropped, tilted, brightened": [ImageOps.mirror, cropped, tilted, brightened],
}


def save_edited(original: Dataset, rows: np.ndarray, steps: list[Edit], folder: str) -> None:
    """Every copy is also re-saved."""
    assert original.images is not None
    for row in rows:
        image = Image.fromarray(original.images[row])
        for step in steps:
            image = step(image)
        (place := Path(folder, original.classes[original.labels[row]])).mkdir(exist_ok=True)
        resaved(image).save(place / f"{row}.png", compress_level=1)


def edits(path: str) -> None:
    """Each kind in turn, as a test set beside the whole of the data."""
    original = load(DataSpec(path=path))
    rows = RNG.permutation(len(original))[:EDITED]
    for name, steps in EDITS.items():
        with tempfile.TemporaryDirectory() as folder:
            save_edited(original, rows, steps, folder)
            both = load(DataSpec(path=path), DataSpec(path=folder))
        copy_of = dict(zip(both.samples.tolist(), both.copies.tolist(), strict=True))
        found = [
            copy_of[f"train:{original.samples[int(Path(sample).stem)]}"] == copy_of[sample]
            for sample in both.samples[both.parts == "test"].tolist()
        ]
        print(f"| {name} | {np.mean(found):.0%} |", flush=True)


def record(path: str, strangers: list[str]) -> None:
    """What the training record of a model of all the data knows again."""
    original, start = load(DataSpec(path=path)), time.perf_counter()
    known = TrainingRecord.of(original)
    size = sum(each.nbytes for each in vars(known).values())
    print(f"{len(original):,} images: {time.perf_counter() - start:.0f} s, {size / 1e6:.1f} MB")
    rows = RNG.permutation(len(original))[:EDITED]
    for name, steps in (EDITS | {"cut to the face, at 48 pixels": [cut_to_face]}).items():
        with tempfile.TemporaryDirectory() as folder:
            save_edited(original, rows, steps, folder)
            print(f"| {name} | {known.seen_images(load(DataSpec(path=folder))).mean():.0%} |", flush=True)
    for others in (load(DataSpec(path=each)) for each in strangers):
        start, seen = time.perf_counter(), known.seen_images(others)
        print(f"{others.name}: {seen.sum()} of {len(seen):,} in {time.perf_counter() - start:.1f} s")


def people(paths: list[str]) -> None:
    print("| Data | Images | Sets of copies with two people | Shots joined to another of that person |")
    for path in paths:
        dataset = load(DataSpec(path=path))
        assert dataset.subjects is not None
        copies = find_copies(replace(dataset, subjects=None))
        owners = np.bincount([copy for copy, _ in set(zip(copies, dataset.subjects, strict=True))])
        print(f"| {dataset.name} | {len(dataset)} | {(owners > 1).sum()} | {len(dataset) - owners.sum()} |")


def scale(count: int, side: int) -> None:
    """Smooth random pictures, of which every tenth is the one before it, mirrored and shifted."""
    with tempfile.TemporaryDirectory() as folder:
        for number in range(count):
            if number % 10 < 9:
                image = cv2.resize(RNG.integers(20, 235, (12, 12, 3), np.uint8), (side, side))
            else:
                image = np.roll(image[:, ::-1], side // 30, axis=0)
            (place := Path(folder, "data", f"class{number % 7}")).mkdir(parents=True, exist_ok=True)
            cv2.imwrite(str(place / f"{number}.jpg"), image, [cv2.IMWRITE_JPEG_QUALITY, 75])
        script = (
            "import sys; from emostudy.data.loading import load; from emostudy.data.spec import DataSpec\n"
            "dataset = load(DataSpec(path=sys.argv[1])); print(len(dataset) - len(set(dataset.copies)))"
        )
        start, held, mapped = time.perf_counter(), 0, 0
        environment = os.environ | {"EMOSTUDY_CACHE": f"{folder}/cache"}
        child = psutil.Popen(
            [sys.executable, "-c", script, f"{folder}/data"], env=environment, stdout=subprocess.PIPE
        )
        while child.status() != psutil.STATUS_ZOMBIE:
            memory = child.memory_info()
            held, mapped = max(held, memory.rss - getattr(memory, "shared", 0)), max(mapped, memory.rss)
            time.sleep(0.1)
        seconds, cpu_seconds = time.perf_counter() - start, sum(child.cpu_times()[:2])
        print(
            f"{count:,} images of {side}×{side}: {seconds:.0f} s, {cpu_seconds:.0f} CPU s, at most "
            f"{held / 1e9:.2f} GB held ({mapped / 1e9:.2f} GB with the mapped cache file), "
            f"{int(child.communicate()[0]):,} of {count // 10:,} copies found"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    commands = parser.add_subparsers(required=True)
    for run in (edits, record, people, scale):
        commands.add_parser(run.__name__).set_defaults(run=run)
    commands.choices["edits"].add_argument("path")
    commands.choices["record"].add_argument("path")
    commands.choices["record"].add_argument("strangers", nargs="*")
    commands.choices["people"].add_argument("paths", nargs="+")
    commands.choices["scale"].add_argument("count", type=int)
    commands.choices["scale"].add_argument("--side", type=int, default=224)
    arguments = vars(parser.parse_args())
    arguments.pop("run")(**arguments)


if __name__ == "__main__":
    main()
