import csv
import json
import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pyarrow.parquet as pq
import pytest

from emostudy.errors import InputError
from emostudy.report.build import build_report
from emostudy.report.design import design_warnings
from emostudy.store.findings import Summary
from tests.report.studies import Study, centre_bias, five_arms, four_axes, function_arm, pipeline_arm, rows_of


def contents(folder):
    return {name: (folder / name).read_bytes() for name in Summary.read(folder).files}


@pytest.fixture(scope="module")
def five(tmp_path_factory):
    folder = five_arms().write(tmp_path_factory.mktemp("five"))
    return folder, build_report(folder)


def test_the_summary_ranks_the_arms_and_is_stored(five):
    folder, summary = five
    assert summary == Summary.read(folder)
    assert [(arm.rank, arm.name) for arm in summary.arms] == list(
        enumerate(["woa", "ga", "tpe", "random", "none"], 1)
    )
    runs = pq.read_table(folder / "runs.parquet").to_pylist()
    leader = summary.arms[0]
    assert leader.score == pytest.approx(np.mean([run["test_score"] for run in runs if run["arm"] == "woa"]))
    assert leader.low < leader.score == leader.metrics["accuracy"] < leader.high
    assert [summary.arms[at].verdict for at in (0, 1, 4)] == [
        "leader",
        "not distinguishable from woa",
        "worse than woa",
    ]
    assert summary.warnings == []


def test_comparisons_hold_every_pair(five):
    rows = rows_of(five[0], "comparisons")
    assert list(rows[0])[:7] == ["arm", "other", "difference", "low", "high", "p_holm", "verdict"]
    assert len({frozenset((row["arm"], row["other"])) for row in rows}) == len(rows) == 10


def test_every_part_is_written_and_linked(five):
    folder, summary = five
    tables = "ranking comparisons search optimism parameters metrics paper_metrics per_class per_subject"
    tables += " confusion cost arms"
    expected = {f"tables/{name}.{kind}" for name in tables.split() for kind in ("csv", "tex")}
    figures = {f"figures/{name}.png" for name in ("ranking", "differences", "curves", "confusion")}
    expected |= figures | {name.replace(".png", ".pdf") for name in figures} | {"report.md", "report.html"}
    assert set(summary.files) == expected
    markdown = (folder / "report.md").read_text(encoding="utf-8")
    assert set(re.findall(r"!\[.*\]\((.*)\)", markdown)) == figures
    for fact in ["5 folds by subject", "budget of 20 trials", "numpy 2.4.6", "digest 0123456789abcdef"]:
        assert fact in markdown


def test_importance_finds_the_parameter_that_matters(five):
    shares = {row["parameter"]: float(row["importance"]) for row in rows_of(five[0], "parameters")[:3]}
    assert shares["dbn.rate"] > 0.7 and max(shares["dbn.hidden"], shares["features"]) < 0.05


def test_the_order_of_rows_and_the_folder_change_no_byte(five, tmp_path):
    five_arms().write(tmp_path)
    for name in ("runs", "trials", "predictions"):
        table = pq.read_table(tmp_path / f"{name}.parquet")
        shuffled = table.take(np.random.default_rng(0).permutation(len(table)))
        pq.write_table(shuffled, tmp_path / f"{name}.parquet", row_group_size=500)
    build_report(tmp_path)
    assert contents(tmp_path) == contents(five[0])
    assert not any(b"image1" in content for name, content in contents(tmp_path).items() if ".png" not in name)


def test_a_baseline_is_the_only_opponent(tmp_path):
    summary = build_report(five_arms(["random"]).write(tmp_path))
    assert {row["arm"]: (row["other"], row["verdict"]) for row in rows_of(tmp_path, "comparisons")} == {
        **dict.fromkeys(["woa", "ga", "tpe"], ("random", "better")),
        "none": ("random", "worse"),
    }
    assert [arm.verdict for arm in summary.arms[2:4]] == ["better than random", "baseline"]


def test_unfinished_and_failed_runs_are_named_and_left_out(tmp_path):
    study = five_arms(["random"])
    study.drop(lambda run: run["arm"] == "woa" and (run["seed"], run["fold"]) == (2, 4))
    study.drop(lambda run: run["arm"] == "ga" and run["fold"] == 1, "OSError: no '/home/ann/faces/a.png'")
    study.drop(lambda run: run["arm"] == "random")
    study.trials[0] |= {"status": "failed", "score": np.nan, "error": "ValueError: diverged"}
    study.runs[0]["failed_trials"] = 1
    summary = build_report(study.write(tmp_path))
    arms = {arm.name: arm for arm in summary.arms}
    assert (arms["woa"].runs_done, arms["woa"].verdict) == (14, "not tested: the baseline is incomplete")
    complete = [run["test_score"] for run in study.runs if run["arm"] == "woa" and run["seed"] < 2]
    assert arms["woa"].score == pytest.approx(np.mean(complete))
    assert (arms["ga"].rank, arms["ga"].low, arms["ga"].verdict) == (None, None, "incomplete: not ranked")
    assert (arms["random"].score, arms["random"].verdict) == (None, "no run done yet")
    unfinished, runs, trials = summary.warnings
    assert "16 of 75 runs missing, from woa (1) and random (15)" in unfinished
    assert runs.startswith("3 of 75 runs failed, in ga") and runs.endswith("OSError: no 'a.png'")
    assert trials.startswith("1 of ") and trials.endswith("diverged")


@pytest.mark.parametrize("error", [None, "RuntimeError: broken"])
def test_a_study_without_a_result_still_gets_a_report(tmp_path, error):
    summary = build_report(five_arms().drop(lambda run: True, error).write(tmp_path))
    assert summary.answer == ["There is no result: 75 runs failed." if error else "No run has finished yet."]
    assert rows_of(tmp_path, "comparisons") == []
    for path in tmp_path.glob("*.parquet"):
        path.unlink()
    assert build_report(tmp_path).answer == ["No run has finished yet."]


def test_a_thin_test_set_is_warned_of(tmp_path):
    study = Study().add(pipeline_arm("a", folds=1, data={"subjects": 2}), 0.7)
    summary = build_report(study.drop(lambda run: run["seed"] > 0).write(tmp_path))
    assert summary.arms[0].low is None
    assert summary.warnings[1].startswith("One seed") and "fewer than 3 subjects" in summary.warnings[2]


def test_bad_folders_are_bad_input(tmp_path):
    with pytest.raises(InputError, match="not a study's folder"):
        build_report(tmp_path)
    (five_arms().write(tmp_path) / "runs.parquet").write_bytes(b"half")
    with pytest.raises(InputError, match=r"runs\.parquet is damaged"):
        build_report(tmp_path)


def test_a_rebuild_removes_its_own_stale_files_and_no_others(tmp_path):
    build_report(Study().add(pipeline_arm("woa"), 0.8).write(tmp_path))
    (tmp_path / "figures" / "mine.png").write_bytes(b"")
    summary = build_report(Study().add_values(function_arm("woa"), [3.0] * 10).write(tmp_path))
    on_disk = {path.relative_to(tmp_path).as_posix() for path in tmp_path.glob("*/*")}
    assert on_disk == {"figures/mine.png", *summary.files} - {"report.md", "report.html"}
    assert "figures/confusion.png" not in on_disk
    assert summary.answer == ["“woa” has median best value 3 (95% interval 3 to 3)."]


def test_only_arms_with_one_task_folds_metric_and_no_leak_are_tested(tmp_path):
    study = Study()
    variants = {
        "a": {},
        "b": {},
        "loss": {"metric": "log_loss"},
        "holdout": {"comparable": "holdout", "folds": 1, "data": {"split": "a fifth", "subjects": 0}},
        "other": {"task": "other", "data": {"name": "other", "classes": ["no", "yes"], "synthetic": True}},
        "leaky": {"data": {"leaks": ["search_on_test"]}, "notes": {"no face found": 3}},
    }
    for name, changes in variants.items():
        study.add(pipeline_arm(name, axes={"variant": name}, **changes), 0.99 if name == "leaky" else 0.6)
    summary = build_report(study.add_values(function_arm("f"), range(10)).write(tmp_path))
    assert [{row["arm"], row["other"]} for row in rows_of(tmp_path, "comparisons")] == [{"a", "b"}]
    leaky = summary.arms[-1]
    assert (leaky.name, leaky.rank, leaky.leaky, leaky.verdict) == ("leaky", None, True, "leaky: not ranked")
    assert len({arm.group for arm in summary.arms}) == 6
    assert [text.split(":")[0] for text in summary.warnings] == [
        "Synthetic data (other)",
        "Leaky protocol in leaky",
        "No face found",
    ]


def test_centre_bias_gives_ratios_and_mean_ranks(tmp_path):
    summary = build_report(centre_bias(functions=4).write(tmp_path))
    ratios = rows_of(tmp_path, "centre_bias")
    assert len(ratios) == 12
    assert {(row["optimizer"], row["ratio"]) for row in ratios} == {
        ("woa", "1000"),
        ("pso", "1"),
        ("random", "1"),
    }
    assert "worse for “woa”." in summary.answer[0]
    assert "| `woa` | 1000 |\n" in (tmp_path / "report.md").read_text()
    assert {row["arm"]: row["mean_rank"] for row in rows_of(tmp_path, "overall")} == {
        "woa": "1.5",
        "pso": "1.5",
        "random": "3",
    }
    verdicts = [row["verdict"] for row in rows_of(tmp_path, "overall_comparisons")]
    assert verdicts == ["not distinguishable", "better", "better"]


def test_few_tasks_are_only_described(tmp_path):
    summary = build_report(centre_bias(functions=1).write(tmp_path))
    assert "not tested: too few tasks" in summary.answer[1]
    assert {row["p_holm"] for row in rows_of(tmp_path, "overall_comparisons")} == {""}


def test_288_arms_stay_readable(tmp_path):
    summary = build_report(four_axes().write(tmp_path))
    scores = {arm.name: arm.score for arm in summary.arms}
    for name, split in [("pivot", "held_out"), ("pivot_2", "by_subject"), ("pivot_3", "paper")]:
        rows = rows_of(tmp_path, name)
        assert len(rows) == 24 and bool(rows[0]["leaky"]) == (split == "paper")
        assert float(rows[4]["cosine"]) == pytest.approx(scores[f"{split} / 2 / uwt / cosine"])
    level = next(row for row in rows_of(tmp_path, "axes") if row["label"] == "8")
    assert float(level["mean"]) == pytest.approx(
        np.mean([scores[name] for name in scores if "out / 8" in name])
    )
    markdown = (tmp_path / "report.md").read_text(encoding="utf-8")
    assert markdown.count(" † |") == 96 and len(markdown) < 40_000
    assert len(rows_of(tmp_path, "comparisons")) == 2 * 96 * 95 // 2


def test_a_pivot_keeps_an_arm_that_lacks_an_axis(tmp_path):
    study = Study().add(pipeline_arm("knn", axes={"model": "knn"}, optimizer=None), 0.5)
    for name in ("woa", "leaky"):
        study.add(pipeline_arm(f"dbn / {name}", axes={"model": "dbn", "optimizer": name}), 0.5)
    build_report(study.write(tmp_path))
    with open(tmp_path / "tables" / "pivot.csv", encoding="utf-8") as file:
        filled = [[bool(text) for text in row[1:4]] for row in csv.reader(file)]
    assert filled[1:] == [[True, False, False], [False, True, True]]


def test_selection_gives_counts_and_stability(tmp_path):
    study = Study().add(pipeline_arm("woa"), 0.7).add(pipeline_arm("random"), 0.6)
    for run in study.runs:
        mask = [1] * 50 + [0] * 150 if run["arm"] == "woa" else study.rng.integers(2, size=200).tolist()
        run |= {
            "best_params": json.dumps({"select": mask}),
            "features_kept": sum(mask),
            "features_total": 200,
        }
    build_report(study.write(tmp_path))
    steady, random = rows_of(tmp_path, "selection")
    assert (steady["kept"], steady["total"], steady["stability"]) == ("50", "200", "1")
    assert abs(float(random["stability"])) < 0.03


def test_optimism_leaves_out_the_penalty_or_stays_empty(tmp_path):
    study = Study().add(pipeline_arm("new"), 0.7).add(pipeline_arm("old"), 0.6)
    for run in study.runs:
        run |= {
            "features_kept": 1,
            "features_total": 2,
            "validation_metric": 0.9 if run["arm"] == "new" else None,
        }
    build_report(study.write(tmp_path))
    new, old = rows_of(tmp_path, "optimism")
    assert float(new["optimism"]) == pytest.approx(0.9 - float(new["test"])) and old["optimism"] == ""


@pytest.mark.parametrize("choices", [["layers", "flag"], []])
def test_options_keep_their_identity_in_the_chosen_parameters(tmp_path, choices):
    study = Study().add(pipeline_arm("woa", choices=choices), 0.7)

    def params(at):
        return json.dumps(
            {"layers": [[8], [8, 8]][at % 2], "flag": [1, 1.0, True, "1"][at % 4], "vector": [at, 1]}
        )

    for at, run in enumerate(study.runs):
        run["best_params"] = params(at)
    for at, trial in enumerate(study.trials):
        trial |= {"params": params(at), "score": at % 2}
    build_report(study.write(tmp_path))
    rows = {row["parameter"]: row for row in rows_of(tmp_path, "parameters")}
    assert {name: row["chosen"] for name, row in rows.items()} == {
        "layers": "[8] (8), [8, 8] (7)",
        "flag": '1 (4), 1.0 (4), true (4), "1" (3)',
    }
    assert float(rows["layers"]["importance"]) > 0.9


def test_the_engines_cautions_are_warned_of_once_each(tmp_path):
    study = Study()
    for name, cautions in {"a": ["It does not repeat."], "b": [], "c": ["It does not repeat."]}.items():
        study.add_values(function_arm(name, cautions=cautions), range(10))
    assert build_report(study.write(tmp_path)).warnings == ["It does not repeat. This concerns a and c."]


def warnings_for(arms, baselines=()):
    study = Study(baselines)
    study.arms = arms
    return " ".join(design_warnings(study.manifest()))


def test_designs_that_can_never_reach_significance_are_warned_of():
    def optimizers(count, seeds):
        return [function_arm(str(name), seeds=seeds) for name in range(count)]

    assert "at least 6." in warnings_for(optimizers(2, 5)) and not warnings_for(optimizers(2, 6))
    assert "at least 9, or 8 with a baseline" in warnings_for(optimizers(5, 8))
    assert not warnings_for(optimizers(5, 8), ["0"]) and not warnings_for(optimizers(1, 1))
    assert "Too few folds" in warnings_for([pipeline_arm("a", folds=2)])
    assert "Too few subjects" in warnings_for([pipeline_arm("a", folds=1, data={"subjects": 3})])
    assert "One seed" in warnings_for([pipeline_arm("a", folds=1, seeds=1)])
    assert not warnings_for([pipeline_arm("a", folds=1, seeds=1, seeded=False)])
    assert "Too few tasks" in warnings_for(centre_bias(functions=2).arms)
    assert not warnings_for([replace(arm, seeds=7) for arm in centre_bias(functions=4).arms])


def test_the_summary_and_the_design_import_nothing_heavy():
    code = "import sys, emostudy.report.summary, emostudy.report.design; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"numpy", "pandas", "scipy", "matplotlib", "pyarrow"} & set(modules.split())
