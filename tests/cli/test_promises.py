"""The five promises, through the real command line, Ray and MLflow."""

import json
import os
import signal
import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import psutil
import pytest
from PIL import Image

from emostudy.data.demo import demo_faces
from tests.harness import Project, assert_same_tables, is_alive, wait_until

MINE = """
    import os, time
    from pathlib import Path
    from helper import OFFSET

    def loss(params, seed):
        with open("calls.txt", "a") as calls:
            calls.write(".")
        while Path("hold").exists() and os.path.getsize("calls.txt") > 30:
            time.sleep(0.05)
        time.sleep(params["pause"])
        return float((params["x"] ** 2).sum()) + OFFSET + seed % 7 * 1e-6
"""
FUNCTION = {
    "objective": {"function": "mine.loss"},
    "space": {"x": {"float": [-5, 5], "size": 4}, "pause": 0},
    "optimizer": {"compare": ["pso", "random"]},
    "budget": 20,
    "seeds": 2,
}
FACES = {
    "data": {"path": "demo", "people": 6, "shots": 1},
    "split": {"folds": 3},
    "validation": {"folds": 2},
    "pipeline": [
        "face",
        {"choice": ["lbp", "hog"]},
        {"pca": {"components": 10}},
        "minmax",
        {"dbn": {"hidden": {"int": [8, 40]}, "epochs": 5, "learning_rate": {"log": [1e-3, 0.1]}}},
    ],
    "optimizer": {"compare": ["woa", "ga", "tpe", "hyperopt", "random"]},
    "budget": 7,
    "seeds": 2,
}


@pytest.fixture
def function(project):
    project.write("helper.py", "OFFSET = 0")
    project.write("mine.py", MINE)
    project.write("s.yaml", FUNCTION)
    return project


def calls(project):
    """Evaluations since the last look."""
    path = project.folder / "calls.txt"
    count = path.stat().st_size if path.exists() else 0
    path.unlink(missing_ok=True)
    return count


def start_and_hold(project, *options):
    """A study that is stuck part of the way through, and its processes."""
    project.write("hold", "")
    process, path = project.start("run", "s.yaml", *options), project.folder / "calls.txt"
    wait_until(lambda: path.exists() and path.stat().st_size > 30)
    wait_until(lambda: b" trials " in (project.folder / "reports/s/store/journal.log").read_bytes())
    return process, psutil.Process(process.pid).children(recursive=True)


@pytest.fixture(scope="module")
def faces(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("faces"))
    project.write("s.yaml", FACES)
    project.output = project.cli("run", "s.yaml", "--workers", 2)
    return project


def test_no_leak_changing_only_test_labels_or_images_changes_no_choice(project):
    rows = []
    for face in demo_faces(people=6, shots=1):
        Image.fromarray(face.image).save(project.folder / f"{len(rows)}.png")
        rows.append({"path": f"{len(rows)}.png", "label": face.label, "subject": face.subject})
    honest = pd.DataFrame(rows)
    tested = honest.subject.isin(honest.subject.unique()[:2])
    honest["split"] = np.where(tested, "test", "train")
    altered = honest.copy()
    altered.loc[tested, "label"] = np.roll(honest.label[tested], 1)
    repainted = honest.copy()
    for row, face in zip(np.flatnonzero(tested), demo_faces(people=2, shots=1, seed=9), strict=True):
        Image.fromarray(face.image // 2).save(project.folder / f"other{row}.png")
        repainted.loc[row, "path"] = f"other{row}.png"
    repainted.to_csv(project.folder / "repainted.csv", index=False)
    honest.to_csv(project.folder / "honest.csv", index=False)
    altered.to_csv(project.folder / "altered.csv", index=False)
    data = {"compare": {name: f"{name}.csv" for name in ("honest", "altered", "repainted")}}
    project.write(
        "s.yaml", {**FACES, "data": data, "split": {"by": "given"}, "optimizer": "ga", "budget": 12}
    )
    project.cli("run", "s.yaml")

    def both(table, columns, other="altered"):
        frame = project.table("reports/s", table)
        return [frame[frame.arm == arm][columns].to_numpy().tolist() for arm in ("honest", other)]

    for table, columns in [
        ("runs", ["best_params"]),
        ("trials", ["params", "score"]),
        ("predictions", ["predicted"]),
    ]:
        first, second = both(table, columns)
        assert first == second
        first, second = both(table, columns, "repainted")
        assert (first == second) == (table != "predictions")
    first, second = both("predictions", ["label"])
    assert first != second


def test_fair_arms_share_folds_and_spend_exactly_the_budget(faces):
    trials, predictions = faces.table("reports/s", "trials"), faces.table("reports/s", "predictions")
    assert trials.groupby(["arm", "seed", "fold"]).trial.agg(list).tolist() == [list(range(7))] * 30
    assert (predictions.groupby("subject").fold.nunique() == 1).all()
    assert (predictions.groupby("sample").size() == 10).all() and predictions["sample"].nunique() == 42


def test_repeatable_on_one_worker_with_a_cold_cache_and_other_thread_settings(faces, project, tmp_path):
    project.write("s.yaml", FACES)
    project.env |= {"EMOSTUDY_CACHE": str(tmp_path / "cold"), "OMP_NUM_THREADS": "4"}
    project.cli("run", "s.yaml", "--workers", 1)
    assert_same_tables(faces.folder / "reports/s", project.folder / "reports/s")


def test_nothing_is_lost_to_kill_9_and_a_second_run_is_refused_meanwhile(function):
    function.write("s.yaml", {**FUNCTION, "space": {**FUNCTION["space"], "pause": 0.03}})
    function.cli("run", "s.yaml", "--out", "undisturbed", "--tracking-uri", "sqlite:///other.db")
    total = calls(function)
    process, children = start_and_hold(function)
    assert "another emostudy is running" in function.cli("run", "s.yaml", status=2).stderr
    process.kill()
    process.communicate()
    wait_until(lambda: not any(map(is_alive, children)), 30)
    assert "to go" in function.cli("status", "reports/s").stdout
    assert "nfinished" in function.cli("report", "reports/s").stdout
    (function.folder / "hold").unlink()
    calls(function)
    function.cli("run", "s.yaml")
    assert 0 < calls(function) < total
    assert_same_tables(function.folder / "undisturbed", function.folder / "reports/s")
    assert function.mlflow_runs().status.tolist() == ["FINISHED"] * (2 + 4)


@pytest.mark.parametrize(
    "resources", [None, pytest.param({"cpu": 1}, marks=pytest.mark.slow)], ids=["tasks", "tune"]
)
def test_ctrl_c_exits_130_leaves_no_process_and_says_how_to_resume(function, resources):
    function.write(
        "s.yaml", {**FUNCTION, "resources": resources, "space": {**FUNCTION["space"], "pause": 0.03}}
    )
    process, children = start_and_hold(function)
    os.killpg(process.pid, signal.SIGINT)
    _, errors = process.communicate(timeout=60)
    assert process.returncode == 130 and "To resume" in errors and "Traceback" not in errors
    assert not psutil.wait_procs([child for child in children if is_alive(child)], 1)[1]


@pytest.mark.slow
def test_only_what_is_new_or_edited_is_computed_and_nothing_is_deleted(function):
    def run(*options):
        output = function.cli("run", "s.yaml", *options)
        return calls(function), function.table("reports/s", "runs"), output.stderr

    # One more call checks that the function repeats.
    count, first, _ = run()
    assert count == first.distinct_trials.sum() + 1
    count, _, messages = run()
    assert count == 0 and "Starting Ray" not in messages
    count, wider, _ = run("--set", "seeds=3", "--set", "optimizer={compare: [ga, pso, random]}")
    # The new optimizer may take the trials that it shares with the others.
    assert 0 < count <= wider.distinct_trials.sum() - first.distinct_trials.sum()
    assert wider.query("arm != 'ga' and seed < 2").reset_index(drop=True).equals(first)
    assert len(function.mlflow_runs()) == 3 + 9

    function.write("helper.py", "OFFSET = 9")
    count, edited, messages = run()
    assert "Computing pso and random again: helper.py changed." in messages
    assert count == edited.distinct_trials.sum() + 1 and (edited.test_score >= 9).all()
    function.write("helper.py", "OFFSET = 0")
    count, restored, _ = run()
    assert count == 0 and restored.equals(first)
    logged = len(function.mlflow_runs())
    assert run("--fresh")[0] == first.distinct_trials.sum() + 1
    assert len(function.mlflow_runs()) == logged


def test_mlflow_holds_arms_runs_curves_and_the_report_but_no_sample(faces):
    runs = faces.mlflow_runs()
    parents = runs[runs.parent.isna()]
    assert sorted(parents.name) == sorted(FACES["optimizer"]["compare"]) and set(runs.status) == {"FINISHED"}
    assert runs.parent.value_counts().to_dict() == dict.fromkeys(parents.index, 6)
    child = runs.index[runs.name == "ga · seed 1 · fold 2"][0]
    stored = faces.table("reports/s", "runs").query("arm == 'ga' and seed == 1 and fold == 2").iloc[0]
    with closing(sqlite3.connect(faces.folder / "mlflow.db")) as db:
        latest = dict(db.execute("select key, value from latest_metrics where run_uuid = ?", [child]))
        params = dict(db.execute("select key, value from params where run_uuid = ?", [child]))
        assert db.execute("select name from datasets").fetchall() == [("demo",)]
        everything = "\n".join(db.iterdump())
    assert (latest["test_accuracy"], latest["best_so_far"]) == (stored.test_score, stored.validation_score)
    assert params["optimizer"] == "ga" and params["best.feature"] == json.loads(stored.best_params)["feature"]
    artifacts = [path for path in (faces.folder / "mlruns").rglob("*") if path.is_file()]
    of_the_report = [path for path in artifacts if path.parent.name in ("tables", "figures")]
    assert {path.name for path in artifacts if path not in of_the_report} == {"trials.json", "report.html"}
    assert {path.suffix for path in of_the_report} == {".csv", ".tex", ".pdf"}
    everything += "".join(path.read_text(errors="replace") for path in artifacts)
    assert not any(
        sample in everything for sample in faces.table("reports/s", "predictions")["sample"].unique()
    )


def test_the_terminal_shows_the_ranking_and_no_chatter(faces):
    assert "Synthetic" in faces.output.stdout and "hyperopt" in faces.output.stdout
    assert not any(
        word in faces.output.stdout + faces.output.stderr for word in ("INFO", "WARN", "raylet", "\x1b")
    )


@pytest.mark.slow
def test_a_new_tracking_store_is_refilled_without_computing(faces, project):
    project.write("s.yaml", FACES)
    assert "all stored" in project.cli("run", "s.yaml", "--out", faces.folder / "reports/s").stderr
    assert sorted(project.mlflow_runs().name) == sorted(faces.mlflow_runs().name)


def test_seeds_that_change_nothing_are_computed_once_and_shown_each(project):
    data = {"path": "demo", "people": 5, "shots": 1}
    output = project.cli(
        "run", project.write("s.yaml", {"data": data, "pipeline": ["hog", "knn"], "seeds": 3})
    )
    assert "15 runs, 5 to compute" in output.stderr
    scores = project.table("reports/s", "runs").pivot(index="fold", columns="seed", values="test_score")
    assert scores.shape == (5, 3) and (scores.nunique(axis=1) == 1).all()
    assert project.mlflow_runs().parent.count() == 15
