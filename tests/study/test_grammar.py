import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from emostudy.search.space import Space
from emostudy.study.load import load_study
from emostudy.study.template import fill, flatten


def arms(**keys):
    return load_study({"data": "demo", "pipeline": ["hog", {"svm": {"c": {"log": [1, 10]}}}], **keys}).arms


def names(**keys):
    return [arm.name for arm in arms(**keys)]


def test_one_axis_names_arms_by_label_or_component():
    assert names(optimizer={"compare": ["woa", {"ga": {"population": 20}}]}) == ["woa", "ga"]
    assert names(optimizer={"compare": {"small": {"ga": {"population": 4}}, "big": "ga"}}) == ["small", "big"]
    assert names(budget={"compare": [5, 10]}) == ["5", "10"]


def test_one_component_twice_is_told_apart_by_its_parameters():
    both = [{"ga": {"population": 4}}, {"ga": {"population": 8}}]
    assert names(optimizer={"compare": both}) == ["ga(population=4)", "ga(population=8)"]


def test_compares_multiply_and_a_nested_one_multiplies_its_own_branch():
    found = arms(
        pipeline=[{"compare": ["lbp", "hog"]}, {"compare": ["svm", {"knn": {"k": {"compare": [1, 3]}}}]}]
    )
    assert [arm.name for arm in found] == [
        "lbp/svm",
        "lbp/knn/k=1",
        "lbp/knn/k=3",
        "hog/svm",
        "hog/knn/k=1",
        "hog/knn/k=3",
    ]
    assert found[1].axes == {"feature": "lbp", "classifier": "knn", "k": "1"}


def test_identical_labels_are_one_axis_in_any_order():
    found = arms(optimizer={"compare": {"a": "woa", "b": "ga"}}, budget={"compare": {"b": 9, "a": 5}})
    assert [(arm.name, arm.optimizer_name, arm.spec.budget) for arm in found] == [
        ("a", "woa", 5),
        ("b", "ga", 9),
    ]


def test_an_arm_with_nothing_to_search_collapses_across_optimizers_and_budgets():
    found = arms(
        pipeline=["hog", {"compare": {"fixed": "svm", "tuned": {"svm": {"c": {"log": [1, 9]}}}}}],
        optimizer={"compare": ["woa", {"ga": {"population": {"compare": [4, 6]}}}]},
    )
    assert [arm.name for arm in found] == [
        "fixed",
        "tuned/woa",
        "tuned/ga/population=4",
        "tuned/ga/population=6",
    ]
    assert found[0].optimizer is None


def test_lists_are_spliced_as_steps_and_literal_as_values():
    (arm,) = arms(pipeline=[["face", ["none", "hog"]], {"mlp": {"hidden": [8, 4]}}])
    steps = flatten(fill(arm.template, {}))
    assert [(step.name, step.params) for step in steps] == [
        ("face", {}),
        ("hog", {}),
        ("mlp", {"hidden": [8, 4]}),
    ]


def test_no_search_takes_each_components_default_even_outside_the_range():
    (arm,) = arms(pipeline=[{"choice": ["lbp", "hog"]}, {"knn": {"k": {"int": [7, 9]}}}])
    assert Space(arm.dimensions).defaults() == {"feature": "lbp", "knn.k": 5}


@given(st.lists(st.floats(0, 1), min_size=6, max_size=6))
def test_a_conditional_space_fills_only_the_chosen_branch(point):
    svm = {"svm": {"c": {"log": [0.1, 10]}, "gamma": {"choice": ["scale", {"float": [1, 2]}]}}}
    (arm,) = arms(
        pipeline=["hog", {"choice": [svm, {"knn": {"k": {"int": [1, 3]}}}, {"knn": {"k": {"int": [5, 7]}}}]}]
    )
    (params,) = Space(arm.dimensions).decode(np.array([point]))
    last = flatten(fill(arm.template, params))[-1]
    if point[0] < 1 / 3:
        assert last.name == "svm" and 0.1 <= last.params["c"] <= 10
        assert last.params["gamma"] == "scale" or 1 <= last.params["gamma"] <= 2
        assert not any(name.startswith("knn") for name in params)
    else:
        assert last.params["k"] in ((1, 2, 3) if point[0] < 2 / 3 else (5, 6, 7))
        assert len(params) == 2


@given(st.lists(st.integers(1, 4), min_size=1, max_size=4))
def test_the_number_of_arms_is_the_product_of_the_axes(sizes):
    space = {f"v{at}": {"compare": list(range(size))} for at, size in enumerate(sizes)}
    found = load_study({"objective": "emostudy.search.functions.sphere", "space": space}).arms
    assert len({arm.name for arm in found}) == np.prod(sizes)


def test_set_reaches_a_step_inside_choices_and_comparisons():
    pipeline = [
        {"compare": {"a": ["hog", "dbn"], "dbn": ["lbp", {"choice": [{"dbn": {"hidden": 9}}, "svm"]}]}}
    ]
    study = load_study(
        {"data": "demo", "pipeline": pipeline}, settings={"pipeline.dbn": {"epochs": 3}, "split.folds": 2}
    )
    assert study.document["pipeline"][0]["compare"] == {
        "a": ["hog", {"dbn": {"epochs": 3}}],
        "dbn": ["lbp", {"choice": [{"dbn": {"hidden": 9, "epochs": 3}}, "svm"]}],
    }
    assert study.arms[0].spec.split.folds == 2


def test_relative_paths_start_at_the_study_file_and_data_at_the_working_folder(project, monkeypatch):
    path = project.write(
        "in/study.yaml", "data: {path: faces}\nsplit: {test: ../other}\npipeline: [hog, svm]"
    )
    monkeypatch.chdir(project.folder)
    spec = load_study(path).arms[0].spec
    assert (spec.data.path, spec.split.test.path) == (
        f"{project.folder}/in/faces",
        f"{project.folder}/in/../other",
    )
    assert load_study(path, data="mine").arms[0].spec.data.path == f"{project.folder}/mine"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_yaml_1_2_as_editors_save_it(tmp_path, encoding):
    text = "name: 2024-05-01\nobjective: emostudy.search.functions.sphere\n"
    text += "space: {a: 1e-3, b: no, c: 010, d: é}\n"
    (tmp_path / "s.yaml").write_bytes(text.replace("\n", " \r\n").encode(encoding))
    study = load_study(tmp_path / "s.yaml")
    assert (study.name, study.arms[0].template) == ("2024-05-01", {"a": 0.001, "b": "no", "c": 10, "d": "é"})


def test_the_resolved_file_reads_back_as_the_same_study(project):
    study = load_study(
        project.write("s.yaml", "data: x\npipeline: [hog, {svm: {c: {compare: {'1': 1e-3, no: 2}}}}]")
    )
    assert load_study(project.write("elsewhere/study.yaml", study.to_yaml())).document == study.document
