"""Times whole commands. Usage: workers | one_run | five_fits | demo | pruning FACES | commands DATA..."""

import sys
import tempfile
from collections import Counter
from pathlib import Path

import pandas as pd

from benchmarks.commands import EMOSTUDY, run_study, timed
from benchmarks.workloads import CNN, WORKLOADS, shipped
from emostudy.store.folder import StudyFolder
from tests.harness import assert_same_tables


def one_against_two(study: dict, scratch: Path) -> None:
    one, two = (run_study(study, scratch / workers, "--workers", workers) for workers in "12")
    assert_same_tables(scratch / "1/out", scratch / "2/out")
    trial = pd.read_parquet(scratch / "1/out/trials.parquet").seconds.mean()
    print(
        f"trials of {trial:.3g} s: 1 worker {one:.1f} s, 2 workers {two:.1f} s, {one / two:.2f}×, same tables"
    )


def workers(scratch: Path) -> None:
    one_against_two(WORKLOADS["dbn"].study, scratch)


def one_run(scratch: Path) -> None:
    study = {
        "objective": "benchmarks.objectives.busy",
        "space": {"x": {"float": [0, 1]}, "steps": 4000},
        "seeds": 1,
    }
    one_against_two({**study, "optimizer": {"random": {"batch": 6}}, "budget": 12}, scratch)


def five_fits(scratch: Path) -> None:
    study = {"data": "demo", "pipeline": ["face", "hog", "standardize", "svm"]}
    for name in "abc":
        cold, again = (run_study(study, scratch / name) for _ in range(2))
        print(f"cold {cold:.1f} s, again {again:.1f} s")


def demo(scratch: Path) -> None:
    print(f"{run_study(shipped('woa_vs_ga'), scratch):.0f} s")


def pruning(scratch: Path, data: str) -> None:
    study = {
        "data": data,
        "validation": {"size": 0.25},
        "pipeline": [
            {"face": {"size": 32}},
            {"cnn": {**CNN, "epochs": 20, "patience": 20}},
        ],
        "optimizer": {"random": {"batch": 4}},
        "budget": 24,
        "prune": {"compare": ["none", "median", {"halving": {"rungs": 2}}, {"halving": {"rungs": 3}}]},
    }
    run_study(study, scratch)
    folder, epochs = StudyFolder(scratch / "out"), Counter[str]()
    with folder.journal() as journal:
        for each in folder.read_plan().runs:
            epochs[each.arm] += sum(
                len((t.curves or {}).get("fold 0/loss", ())) for t in journal.trials(each.key)
            )
    print(
        epochs,
        pd.read_parquet(scratch / "out/runs.parquet")
        .groupby("arm")[["validation_score", "test_score", "seconds"]]
        .mean(),
    )
    print((scratch / "out/tables/comparisons.csv").read_text())


def commands(scratch: Path, *data_sets: str) -> None:
    pipeline = [{"face": {"size": 48}}, "hog", "pca", {"mlp": {"hidden": {"int": [16, 64]}, "epochs": 5}}]
    for number, data in enumerate(data_sets):
        (folder := scratch / str(number)).mkdir()
        study = {"data": data, "pipeline": pipeline, "optimizer": "woa", "budget": 20}
        photo = next(path for path in Path(data).rglob("*") if path.suffix in (".jpg", ".tiff"))
        seconds = {"run": run_study(study, folder), "run again": run_study(study, folder)}
        through_python = [sys.executable, "-c", "import emostudy; emostudy.run('study.yaml', out='api')"]
        seconds["emostudy.run"] = timed(through_python, folder, EMOSTUDY_CACHE=str(folder / "cold"))
        for words in (
            ["data", data], ["plan", "study.yaml"], ["status", "out"], ["report", "out"],
            ["export", "out", "--to", "model"], ["predict", "model", photo], ["--help"],
        ):  # fmt: skip
            seconds[words[0]] = timed([*EMOSTUDY, *words], folder)
        print(Path(data).name, {name: round(value, 1) for name, value in seconds.items()})


if __name__ == "__main__":
    chosen = {each.__name__: each for each in (workers, one_run, five_fits, demo, pruning, commands)}[
        sys.argv[1]
    ]
    with tempfile.TemporaryDirectory() as scratch:
        chosen(Path(scratch), *(str(Path(path).absolute()) for path in sys.argv[2:]))
