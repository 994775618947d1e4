import json
from dataclasses import replace

import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from emostudy import components
from emostudy.problems import features
from emostudy.problems.plan import Plan
from emostudy.problems.problem import Trial
from emostudy.study.load import load_study
from emostudy.vision.face import face
from emostudy.vision.hog import hog
from tests.in_process import first_run, perform, planned

SMALL = {
    "data": {"path": "demo", "people": 6, "shots": 1},
    "split": {"folds": 3},
    "optimizer": "random",
    "budget": 6,
}
COARSE = ["face", {"hog": {"cell": 24}}]


def test_nested_scores_equal_a_plain_scikit_learn_script():
    knn = {"knn": {"k": 1, "distance": {"choice": ["euclidean", "cityblock"]}}}
    plan, inputs = planned({**SMALL, "pipeline": [*COARSE, "standardize", {"pca": {"components": 6}}, knn]})
    result, fold = perform(plan, inputs, plan.runs[0]), plan.runs[0].recipe.fold
    data = plan.data.dataset_of(plan.study.arms[0])
    x, y = np.array([hog(face(image), cell=24) for image in data.images]), data.labels

    def score(params, part):
        classifier = KNeighborsClassifier(1, metric=json.loads(params)["knn.distance"])
        model = make_pipeline(StandardScaler(), PCA(6, svd_solver="full"), classifier)
        return model.fit(x[part.train], y[part.train]).score(x[part.held_out], y[part.held_out])

    for trial in result.trials:
        assert trial.score == pytest.approx(np.mean([score(trial.params, part) for part in fold.inner]))
    best = max(result.trials, key=lambda trial: trial.score)
    assert result.run["best_params"] == best.params
    assert result.run["test_score"] == pytest.approx(score(best.params, fold.whole))
    assert (result.run["trials"], result.run["distinct_trials"]) == (6, 2)


@pytest.mark.parametrize("steps", [["select"], ["weight"], ["weight", {"select": {"block": 2}}]])
def test_vectors_applied_by_a_population_equal_those_applied_as_steps(steps):
    # `pca` with every component only turns the space, but keeps the vectors out of the population.
    found = [
        first_run(
            {**SMALL, "pipeline": [*COARSE, {"pca": {"components": 10}}, *steps, *after, {"knn": {"k": 1}}]}
        )
        for after in ([], [{"pca": {"components": 10}}])
    ]
    assert [trial.score for trial in found[0].trials] == pytest.approx(
        [trial.score for trial in found[1].trials], nan_ok=True
    )


def test_select_pays_its_penalty_reports_its_size_and_fails_when_empty():
    plan, inputs = planned({**SMALL, "pipeline": [*COARSE, {"select": {"penalty": 1, "block": 81}}, "knn"]})
    problem = plan.runs[0].recipe.open(inputs, 0)
    one, none = (Trial({"select": np.array(bits, bool)}, 0) for bits in ([1, 0, 0, 0], [0, 0, 0, 0]))
    kept, empty = problem.score([one, none], None)
    assert (kept.scores[0], empty.status, empty.error) == (0.75, "failed", "ValueError: no feature was kept")
    details = problem.finish(one).details
    assert (details["features_kept"], details["features_total"]) == (81, 324)


def test_a_vector_inside_a_choice_is_conditional():
    result = first_run({**SMALL, "budget": 12, "pipeline": [*COARSE, {"choice": ["none", "weight"]}, "knn"]})
    assert {tuple(json.loads(trial.params)) for trial in result.trials} == {
        ("fitted_step",),
        ("fitted_step", "weight"),
    }
    assert next(json.loads(t.params)["weight"] for t in result.trials if "size" in t.params)["size"] == 324


def test_a_searched_image_parameter_scores_as_that_value_fixed():
    def study(cutoff):
        knn = {"knn": {"k": {"choice": [1]}}}
        return {
            **SMALL,
            "budget": 2,
            "pipeline": ["face", {"homomorphic": {"cutoff": cutoff}}, COARSE[1], knn],
        }

    for trial in first_run(study({"float": [1, 30]})).trials:
        assert first_run(study(json.loads(trial.params)["homomorphic.cutoff"])).trials[0].score == trial.score


def test_a_trials_score_does_not_depend_on_its_batch():
    classifiers = {
        "choice": [{"dbn": {"hidden": {"int": [4, 40]}, "epochs": 2}}, {"svm": {"c": {"log": [1, 9]}}}]
    }
    study = {**SMALL, "budget": 8, "metric": "log_loss", "pipeline": [*COARSE, "minmax", classifiers]}
    alone, together = (first_run({**study, "optimizer": {"random": {"batch": n}}}).trials for n in (1, 8))
    assert [trial[:5] for trial in alone] == [trial[:5] for trial in together]


def test_a_feature_that_cannot_be_computed_fails_only_its_trials():
    result = first_run({**SMALL, "pipeline": ["face", {"hog": {"cell": {"choice": [24, 500]}}}, "knn"]})
    assert {(json.loads(t.params)["hog.cell"], t.status) for t in result.trials} == {
        (24, "done"),
        (500, "failed"),
    }
    assert result.run["status"] == "done"


def test_mirror_trains_on_both_views_and_predicts_each_sample_once():
    plan, inputs = planned({**SMALL, "pipeline": ["face", "mirror", COARSE[1], "svm"]})
    problem, whole = plan.runs[0].recipe.open(inputs, 0), plan.runs[0].recipe.fold.whole
    rows = problem.preparer.rows(problem.pipeline(Trial({}, 0)), whole.train[:1])
    crop = face(plan.data.dataset_of(plan.study.arms[0]).images[whole.train[0]])
    np.testing.assert_array_equal(rows.values, [hog(crop, cell=24), hog(crop[:, ::-1].copy(), cell=24)])
    assert len(problem.finish(Trial({}, 0)).predictions["sample"]) == len(whole.held_out)


def test_a_clip_is_scored_by_its_faces_mean_probabilities():
    study = {
        "data": {"path": "demo_video", "clips": 8},
        "split": {"folds": 2},
        "pipeline": [COARSE[1], "svm"],
    }
    faces, clips = (first_run({**study, "score_by": unit}).final["predictions"] for unit in ("face", "clip"))
    assert len(clips["sample"]) == 4
    for cluster, mean in zip(clips["cluster"], clips["p_happy"], strict=True):
        assert mean == pytest.approx(
            np.mean(faces["p_happy"], where=np.array(faces["cluster"]) == cluster), abs=1e-6
        )


def test_a_scikit_learn_classifier_without_probabilities_works_by_name():
    result = first_run(
        {**SMALL, "pipeline": ["face", "hog", {"sklearn.svm.LinearSVC": {"C": {"log": [0.1, 1]}}}]}
    )
    assert result.run["test_score"] > 0.4
    assert set(result.final["predictions"]["p_happy"]) == {0, 1}


def test_each_step_runs_once_per_image_and_a_torn_cache_is_rebuilt(tmp_path, monkeypatch):
    monkeypatch.setenv("EMOSTUDY_CACHE", str(tmp_path))
    calls, load = [], components.load

    def counting(name):
        return lambda *arguments, **params: calls.append(name) or load(name)(*arguments, **params)

    def prepare(*choices):
        calls.clear()
        plan = Plan(load_study({**SMALL, "pipeline": ["face", {"choice": list(choices)}, "svm"]}))
        with monkeypatch.context() as patch:
            patch.setattr(components, "load", counting)
            found = dict(plan.data.inputs(plan.runs, features.in_this_process))
        return {name: calls.count(name) for name in calls}, [
            np.array(f.values) for f in found.values() if hasattr(f, "values")
        ]

    counts, first = prepare("lbp", "hog", {"concat": ["lbp", "hog"]})
    assert counts == {"face": 42, "lbp": 42, "hog": 42}
    assert prepare("hog", "glcm")[0] == {"glcm": 42}
    for number, path in enumerate(sorted(tmp_path.glob("features/*"))):
        content = path.read_bytes()
        half = len(content) // 2
        path.write_bytes(
            content[:half] if number % 2 else content[:half] + b"\xff" * 64 + content[half + 64 :]
        )
    counts, again = prepare("lbp", "hog")
    assert counts == {"face": 42, "lbp": 42, "hog": 42}
    assert all(map(np.array_equal, first, again, strict=True))


class Careless:
    """Writes to its input, and draws from NumPy's global generator."""

    def __init__(self, unused=0):
        pass

    def fit(self, X, y):
        X += 1
        self.noise_, self.model_ = np.random.normal(size=X.shape[1]), KNeighborsClassifier(1).fit(X, y)

    def predict(self, X):
        X += 1 + 0.1 * self.noise_
        return self.model_.predict(X)


def test_a_careless_classifier_is_repeatable_and_spoils_no_other_trial():
    study = {**SMALL, "pipeline": [*COARSE, {Careless: {"unused": {"float": [0, 1]}}}]}
    first, second = ([trial.score for trial in first_run(study).trials] for _ in range(2))
    assert first == second and len(set(first)) > 1


def test_a_searched_step_gets_no_fit_that_a_fixed_one_left_behind():
    def fitted(components):
        plan, inputs = planned(
            {**SMALL, "pipeline": ["face", "hog", {"pca": {"components": components}}, "knn"]}
        )
        problem = plan.runs[0].recipe.open(inputs, 0)
        problem.preparer = replace(problem.preparer, context="one worker")
        pipeline = problem.pipeline(Trial({"pca.components": 2}, 0))
        return problem.preparer.prepared(pipeline, problem.recipe.fold.whole, pipeline.fitted)

    assert fitted(2) is fitted(2) is not fitted({"int": [2, 3]})


def test_a_penalty_is_kept_apart_from_the_metric():
    run = first_run({**SMALL, "pipeline": [*COARSE, {"select": {"penalty": 0.5}}, "knn"]}).run
    dropped = 1 - run["features_kept"] / run["features_total"]
    assert run["validation_score"] == pytest.approx((run["validation_metric"] + dropped) / 2)


@pytest.mark.parametrize("classifier", ["svm", "sklearn.linear_model.LogisticRegression"])
def test_fits_that_do_not_converge_are_counted(classifier, monkeypatch):
    params = {"c": {"log": [1, 9]}} if classifier == "svm" else {"C": {"log": [1, 9]}, "max_iter": 1}
    monkeypatch.setattr("emostudy.models.svm.MAX_STEPS", 1 - 100 * 14)
    study = {**SMALL, "validation": {"folds": 2}, "pipeline": [*COARSE, {classifier: params}]}
    assert first_run(study).run["notes"]["trials of a run that did not converge"] == 6
