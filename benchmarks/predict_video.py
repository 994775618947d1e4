"""Speed and memory of `emostudy predict` with the Group-RFNN pipeline, on 480p video with three faces.

Usage: python benchmarks/predict_video.py CLIP [MINUTES ...], where CLIP shows three people, such as
video/three-people.gif. It is scaled to 854 × 480 and played back and forth at 25 frames a second.
Exits with 1 if a video is labelled slower than it plays, or if the longest needs 10% more memory than the
shortest.
"""

import csv
import os
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

import cv2

from emostudy.vision.video import read_frames

RATE, SIZE = 25, (854, 480)
EMOSTUDY = [sys.executable, "-P", "-m", "emostudy"]
# The `paper` arm of studies/group_video.yaml. A smaller study gives a model of the same size.
STUDY = """
data: {path: demo_video, faces: all, clips: 12}
split: {by: clip, test_size: 4}
validation: {folds: 2}
seeds: 1
score_by: frame
pipeline: [fapg, {concat: [mltp, glcm, lesh]}, standardize, {select: {block: 4}}, rfnn]
optimizer: mslno
budget: 4
"""


def write_video(clip, path, frames):
    scaled = [
        cv2.resize(frame[..., ::-1], SIZE, interpolation=cv2.INTER_CUBIC) for _, frame in read_frames(clip)
    ]
    video = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), RATE, SIZE)
    for frame in islice(cycle(scaled + scaled[-2:0:-1]), frames):
        video.write(frame)
    video.release()


def measure(folder, *options):
    """Seconds, CPU seconds and peak megabytes of the whole command, and the track of each face."""
    started = time.perf_counter()
    with (folder / "faces.csv").open("w+") as out:
        command = [*EMOSTUDY, "predict", "model", "video.mp4", *options]
        process = subprocess.Popen(command, cwd=folder, stdout=out, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        if status:
            sys.exit(f"{' '.join(command)} failed")
        out.seek(0)
        tracks = [row["track"] for row in csv.DictReader(out)]
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return seconds, usage.ru_utime + usage.ru_stime, megabytes, tracks


def main(clip, *minutes):
    rates, peaks = [], []
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "paper.yaml").write_text(STUDY)
        for command in (["run", "paper.yaml"], ["export", "reports/paper", "--to", "model"]):
            subprocess.run([*EMOSTUDY, *command], cwd=folder, check=True, capture_output=True)
        print("| Video | Options | Frames a second | CPU ms a frame | Peak MB | Faces a frame | Tracks |")
        print("|---|---|--:|--:|--:|--:|--:|")
        for at, length in enumerate(sorted(map(float, minutes or (1, 10)))):
            frames = round(length * 60 * RATE)
            write_video(clip, folder / "video.mp4", frames)
            for options in [[], ["--annotate", "copies"]][: 1 if at else 2]:
                seconds, cpu, peak, tracks = measure(folder, *options)
                print(
                    f"| {length:g} min | {' '.join(options[:1])} | {frames / seconds:.1f} "
                    f"| {1000 * cpu / frames:.1f} | {peak:.0f} | {len(tracks) / frames:.2f} "
                    f"| {len(set(tracks))} |",
                    flush=True,
                )
                if not options:
                    rates.append(frames / seconds)
                    peaks.append(peak)
    return min(rates) < RATE or peaks[-1] > 1.1 * peaks[0]


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if sys.argv[1:] else __doc__)
