"""Timing of whole commands, each in a folder of its own with a cold cache."""

import compileall
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from shutil import rmtree

ROOT = Path(__file__).parent.parent
EMOSTUDY = [sys.executable, "-m", "emostudy"]
# A command that is quicker than this is timed three times.
NOISY_SECONDS = 30


def timed(command: list, folder: Path, **environment: str) -> float:
    # An installed package has its bytecode. A checkout may not.
    compileall.compile_dir(ROOT / "emostudy", quiet=1)
    own = {"PYTHONPATH": str(ROOT), "MLFLOW_TRACKING_URI": "", "EMOSTUDY_CACHE": str(folder / "cache")}
    started = time.perf_counter()
    done = subprocess.run(
        command, cwd=folder, env={**os.environ, **own, **environment}, capture_output=True, text=True
    )
    if done.returncode:
        sys.exit(done.stderr[-3000:])
    return time.perf_counter() - started


def run_study(study: dict, folder: Path, *options: str) -> float:
    folder.mkdir(exist_ok=True)
    (folder / "study.yaml").write_text(json.dumps(study))
    return timed([*EMOSTUDY, "run", "study.yaml", "--out", "out", *options], folder)


def from_cold(measure: Callable[[], float], folder: Path) -> float:
    """The median time, with `folder` emptied before each measurement."""
    times: list[float] = []
    while not times or (times[0] < NOISY_SECONDS and len(times) < 3):
        rmtree(folder, ignore_errors=True)
        folder.mkdir()
        times.append(measure())
    return statistics.median(times)
