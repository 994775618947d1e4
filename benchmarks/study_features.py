"""Times a study of each feature, small and large, through the command line and through Python.

Features are cached and loops compiled beforehand. `In trials` is the runs' own seconds, shared by two cores:
the rest of a time is start-up, the engine, MLflow and the report.
"""

import argparse
import csv
import shutil
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.commands import EMOSTUDY, run_study, timed

OWN = "benchmarks.objectives"
FACES = ["face", "lbp", "standardize"]
SVM = {"svm": {"c": {"log": [0.1, 100]}, "gamma": {"log": [1e-5, 1e-2]}}}
PLANE = {"x": {"float": [-1, 1]}, "y": {"float": [-1, 1]}}
CNN = {"size": 24, "widths": [8, 8, 8], "dense": 16, "epochs": 9, "learning_rate": {"log": [1e-3, 1e-1]}}


def on_faces(large: bool, *steps: object, **keys: object) -> dict:
    data = {"path": "demo", "people": 50 if large else 14}
    return {
        "data": data,
        "pipeline": [*FACES, *(steps or [SVM])],
        "budget": 30,
        "seeds": 3 if large else 1,
    } | keys


def of_function(objective: object, budget: int, **keys: object) -> dict:
    return {"objective": objective, "space": PLANE, "budget": budget, "seeds": 2} | keys


def table(folder: Path, rows: int) -> dict:
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(rows, 100)).round(4)).add_prefix("AU")
    frame.assign(label=np.where(frame.AU0 > frame.AU1, "happy", "sad"), subject=frame.index // 10).to_csv(
        folder / "table.csv", index=False
    )
    return {
        "data": str(folder / "table.csv"),
        "pipeline": ["standardize", {"ridge": {"alpha": {"log": [0.01, 10]}}}],
    }


def outside(folder: Path, large: bool) -> dict:
    study = table(folder, 50_000 if large else 500) | {"pipeline": ["ridge"], "seeds": 1}
    run_study(study, folder / "first")
    rows = pd.read_parquet(folder / "first/out/predictions.parquet")[["sample", "predicted"]]
    rows.to_csv(folder / "theirs.csv", index=False, quoting=csv.QUOTE_ALL)
    arms = {"ours": "ridge", "theirs": {"predictions": str(folder / "theirs.csv")}}
    return study | {"pipeline": {"compare": arms}}


STUDIES: dict[str, Callable[[Path, bool], dict]] = {
    "bo": lambda _, large: of_function(f"{OWN}.bowl", 2000 if large else 60),
    "race": lambda _, large: on_faces(large, prune="race"),
    "ensemble": lambda _, large: on_faces(large, ensemble=10),
    "fronts": lambda _, large: on_faces(large, metric=["accuracy", "size"], optimizer="nsga2", seeds=1),
    "function fronts": lambda _, large: of_function(
        {"function": f"{OWN}.two_bowls", "direction": ["minimize"] * 2}, 3000 if large else 100,
        optimizer="nsga2",
    ),
    "seeds: auto": lambda _, large: on_faces(
        False, optimizer={"compare": ["random", "ga", "woa"]}, seeds={"most": 60 if large else 10}
    ),
    "train_size": lambda _, large: on_faces(large, "svm", split={"train_size": {"compare": [0.3, 0.6, 0.9]}}),
    "constraints": lambda _, large: of_function(
        f"{OWN}.bowl", 50_000 if large else 100, optimizer="de", start=[{"x": 0, "y": 0.5}],
        constraints=[f"{OWN}.above_the_diagonal"],
    ),
    "seconds": lambda _, large: of_function(f"{OWN}.bowl", {"seconds": 5 if large else 0.5}, optimizer="de"),
    "batch": lambda _, large: of_function(
        {"function": f"{OWN}.bowl", "batch": True}, 1_000_000 if large else 1000, optimizer="de"
    ),
    "command": lambda _, large: of_function(
        {"command": ["sh", "-c", "echo {x} >&2; echo {y}"]}, 1000 if large else 20, optimizer="random"
    ),
    "optuna": lambda _, large: {
        "objective": {"optuna": f"{OWN}.of_optuna"}, "budget": 1000 if large else 60, "seeds": 2
    },
    "table": lambda folder, large: table(folder, 50_000 if large else 500) | {"budget": 20, "seeds": 1},
    "predictions": outside,
    "halving": lambda _, large: on_faces(large, budget=9, seeds=1, prune="halving", split={"test_size": 0.2})
    | {"pipeline": ["face", {"cnn": CNN}], "optimizer": "random"},
    "embedding": lambda _, large: on_faces(large, seeds=1)
    | {"pipeline": ["face", {"embedding": {"model": "facebook/dinov2-small", "size": 56}}, "ridge"]},
}  # fmt: skip


def measure(name: str, large: bool, folder: Path) -> str:
    study = STUDIES[name](folder, large)
    briefly = {"budget": 1} if isinstance(study.get("budget"), int) and name != "halving" else {}
    if "data" in study and name != "embedding":
        run_study(study | briefly | {"seeds": 1}, folder, "--out", "warm")
    by_command = run_study(study, folder)
    in_trials = pd.read_parquet(folder / "out/runs.parquet").seconds.sum() / 2
    if name == "embedding":
        shutil.rmtree(folder / "cache/features")
    by_python = timed(
        [sys.executable, "-c", "import emostudy; emostudy.run('study.yaml', out='api')"], folder
    )
    together = timed([*EMOSTUDY, "report", "out", "api", "--out", "both"], folder)
    for each in ("warm", "out", "api", "both", "first"):
        shutil.rmtree(folder / each, ignore_errors=True)
    return f"{by_command:.1f} | {by_python:.1f} | {in_trials:.1f} | {together:.1f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("features", nargs="*", help=f"default: all of {', '.join(STUDIES)}")
    names = parser.parse_args().features or STUDIES
    columns = ": command | Python | In trials | `report A B` |"
    print(f"| Feature | Small{columns} Large{columns}")
    with tempfile.TemporaryDirectory() as scratch:
        for name in names:
            print(
                f"| {name} |",
                *(f"{measure(name, large, Path(scratch))} |" for large in (False, True)),
                flush=True,
            )


if __name__ == "__main__":
    main()
