import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy.special import ndtr, softmax
from sklearn.metrics import roc_auc_score

from emostudy import metrics
from emostudy.errors import InputError
from emostudy.report import evidence
from emostudy.report.spreads import over_people
from emostudy.store.table_reader import Predictions
from tests.in_process import planned


@given(st.integers(0, 10**6), st.integers(2, 5), st.integers(2, 40))
def test_it_is_scikit_learns_over_the_classes_that_occur_ties_included(seed, classes, count):
    rng = np.random.default_rng(seed)
    labels, scores = rng.integers(classes, size=count), rng.integers(4, size=(count, classes)) / 4
    assume(len(set(labels)) > 1)
    expected = np.mean([roc_auc_score(labels == each, scores[:, each]) for each in set(labels)])
    assert metrics.score("roc_auc", labels, scores) == pytest.approx(expected)


@pytest.mark.parametrize("folds", [1, 5])
def test_intervals_cover_the_truth_where_people_differ_and_a_class_is_rare(folds):
    rng, covered = np.random.default_rng(0), []
    person = np.repeat(np.arange(20), 12)
    label, fold = np.tile([1, 1] + [0] * 10, 20), person % folds
    # A person's skill has a variance of 1/4, and each score of 1.
    truth = ndtr(1 / np.sqrt(2 + 1 / 4))
    for _ in range(300):
        logit = label * rng.normal(1, 0.5, 20)[person] + rng.normal(size=len(label))
        shares, auc = softmax(np.c_[-logit, logit], axis=1), np.zeros(len(label))
        for at in range(folds):
            auc[fold == at] = metrics.auc_shares(label[fold == at], shares[fold == at])
        seen = Predictions(fold, np.arange(240), person, person, label, label, auc, ["a", "b"], [], auc)
        runs, clusters, samples = (
            each[None] for each in evidence.from_predictions("roc_auc", {0: seen}).over((0,))
        )
        covered.append(abs(runs.mean() - truth) <= over_people(runs, clusters, samples, True).half_width())
    assert np.mean(covered) >= 0.94


def test_a_held_out_part_of_one_class_is_refused():
    data = {"path": "demo", "people": 2, "shots": 1}
    with pytest.raises(InputError, match="two classes in every"):
        planned(
            {
                "data": data,
                "split": {"by": "sample", "folds": "all"},
                "pipeline": ["hog", "knn"],
                "metric": "roc_auc",
            }
        )
