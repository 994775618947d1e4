"""Code as researchers write it works, repeats, and leaves nothing behind."""

import json
import os
import sys

import numpy as np
import psutil
import pytest

from tests.harness import assert_same_tables, is_alive

SEARCH = {"space": {"x": {"float": [0, 1]}}, "optimizer": "random", "budget": 6}
RANDOM = """
    import itertools, os, random
    import numpy as np

    rng, at_import, calls = np.random.default_rng(0), np.random.rand(), itertools.count()

    class Settings:
        source = random.Random(1)

    def kept(params, seed): return params["x"] + rng.normal() + Settings.source.random() + at_import
    def unseeded(params, seed): return np.random.default_rng().normal()
    def sets(params, seed): return params["x"] + list(set("abcdefghij")).index("a")
    def lazy_torch(params, seed):
        import torch
        return torch.randn(1).item()
    def seeded_elsewhere(params, seed):
        import drawn
        return drawn.VALUE + params["x"]
    def entropy(params, seed): return os.urandom(4)[0] + int.from_bytes(os.urandom(4)) / 2**32
    def counting(params, seed): return -next(calls)
"""


def functions(*names):
    return {"compare": {name: f"mine.{name}" for name in names}}


@pytest.mark.slow
def test_code_repeats_on_any_number_of_workers_or_the_report_says_that_it_does_not(project):
    project.write("mine.py", RANDOM)
    project.write("seeds.py", "import numpy; numpy.random.seed(42)")
    project.write("drawn.py", "import numpy, seeds; VALUE = numpy.random.rand()")
    arms = functions("kept", "unseeded", "sets", "lazy_torch", "seeded_elsewhere")
    study = {**SEARCH, "objective": arms, "seeds": 3}
    project.write("s.yaml", study)
    for workers in "12":
        project.env["PYTHONHASHSEED"] = workers
        output = project.cli("run", "s.yaml", "--out", workers, "--workers", workers)
        assert "repeat" not in output.stdout
    assert_same_tables(project.folder / "1", project.folder / "2")
    assert project.table("1", "trials").groupby("arm").score.nunique().tolist() == [18] * 5
    trial = project.table("1", "trials").query("arm == 'seeded_elsewhere'").iloc[0]
    assert trial.score == np.random.RandomState(42).rand() + json.loads(trial.params)["x"]

    project.write("s.yaml", {**study, "objective": functions("kept", "entropy", "counting")})
    project.cli("run", "s.yaml", "--out", "1")
    warnings = json.loads((project.folder / "1/summary.json").read_text())["warnings"]
    (warning,) = (each for each in warnings if "does not repeat" in each)
    assert "entropy" in warning and "counting" in warning and "kept" not in warning


@pytest.mark.parametrize(
    "resources", [None, pytest.param({"cpu": 1}, marks=pytest.mark.slow)], ids=["tasks", "tune"]
)
def test_a_timeout_ends_all_that_a_trial_started_and_keeps_its_time_and_last_lines(project, resources):
    project.write(
        "mine.py",
        """
        import os, subprocess

        def loss(params, seed):
            if params["n"] == 1:
                print("x" * 5_000_000, "\\nepoch 7", flush=True)
                started = [subprocess.Popen(["sleep", "300"], start_new_session=own) for own in (False, True)]
                os.system("sleep 300 & echo $! >>ids.txt")
                print(*(each.pid for each in started), file=open("ids.txt", "a"), flush=True)
                started[0].wait()
            if params["n"] == 2:
                os.system("echo from a child >&2")
                raise ValueError("diverged")
            print("quiet")
            return float(open("value.txt").read())
        """,
    )
    project.write("value.txt", "1")
    study = {"objective": "mine.loss", "space": {"n": {"int": [1, 3]}}, "optimizer": "grid"}
    project.cli("run", project.write("s.yaml", {**study, "trial_timeout": 2, "resources": resources}))
    ids = list(map(int, (project.folder / "ids.txt").read_text().split()))
    assert len(ids) == 3 and not any(
        is_alive(psutil.Process(each)) for each in ids if psutil.pid_exists(each)
    )
    timed_out, failed, _ = project.table("reports/s", "trials").sort_values("params").itertuples()
    assert timed_out.seconds >= 2 and timed_out.error.endswith("epoch 7") and len(timed_out.error) < 3000
    assert failed.error == "ValueError: diverged (mine.py, line 13)\nIt last printed:\nfrom a child"
    project.write("value.txt", "2")
    assert "value.txt changed" in project.cli("run", "s.yaml").stderr


@pytest.mark.slow
def test_child_processes_import_the_users_modules_and_what_they_import_is_watched(project):
    project.write(
        "study/mine.py",
        """
        from joblib import Parallel, delayed

        def part():
            import helper
            return helper.V

        def loss(params, seed):
            print("progress " * 600_000)
            return sum(Parallel(n_jobs=2)(delayed(part)() for _ in range(2)))
        """,
    )
    project.write("study/s.yaml", {"objective": "mine.loss", **SEARCH})
    for value in (1, 22):
        project.write("study/helper.py", f"V = {value}")
        project.cli("run", "study/s.yaml", "--workers", 1)
        assert project.table("reports/s", "trials").score.tolist() == [2 * value] * 6


@pytest.mark.slow
def test_a_script_gets_what_it_set_on_its_module_and_keeps_its_imports(project):
    project.write("conf.py", "V = 1.0")
    script = """
        import sys, conf, emostudy

        def loss(params, seed): return conf.V

        for conf.V in (2.0, 3.0):
            print(emostudy.run({"objective": loss}, workers=1, quiet=True).runs.test_score[0])
        assert sys.modules["conf"] is conf and not any("emostudy" in str(each) for each in sys.meta_path)
        """
    assert project.cli(project.write("s.py", script), command=[sys.executable]).stdout.split() == [
        "2.0",
        "3.0",
    ]


@pytest.mark.slow
def test_two_files_of_one_name_do_not_share_a_folder_and_a_bad_folder_gets_a_message(project):
    study = {"objective": "emostudy.search.functions.sphere", "space": {"x": 0, "shifted": False}}
    first, _ = (project.write(f"{folder}/study.yaml", study) for folder in "ab")
    project.cli("run", "a/study.yaml")
    assert "holds the results of a/study.yaml" in project.cli("run", "b/study.yaml", status=2).stderr
    os.rename(first, project.folder / "a/other.yaml")
    assert "all stored" in project.cli("run", "b/study.yaml").stderr
    for out in ("x" * 300, "b/study.yaml/out", "/proc/none/out"):
        assert "Error: cannot " in project.cli("run", "b/study.yaml", "--out", out, status=2).stderr
