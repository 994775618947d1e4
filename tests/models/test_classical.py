"""k-NN, the SVM and naive Bayes against scikit-learn, and where they differ on purpose."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import make_blobs
from sklearn.exceptions import ConvergenceWarning
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from emostudy.models import knn, matrices, svm
from emostudy.models.generation import Member, SharedFold
from emostudy.models.knn import Knn
from emostudy.models.naive_bayes import NaiveBayes
from emostudy.models.smo import loops, pairs, solver
from emostudy.models.svm import Svm


def overlapping(classes=5, shift=0):
    X, y = make_blobs(200, n_features=6, centers=classes, cluster_std=0.6, center_box=(-1, 1), random_state=1)
    X = (X + shift).astype(np.float32)
    return SharedFold(X[:140], y[:140], X[140:])


def both_ways(model, fold):
    yield model.score_population([Member(model, fold)])[0]
    yield model.fit(fold.train, fold.labels).predict_proba(fold.held_out)


@pytest.mark.parametrize("distance", ["euclidean", "cityblock", "cosine", "correlation"])
@pytest.mark.parametrize(("k", "shift", "block"), [(1, 0, 10**6), (5, 0, 1000), (3, 1000, 10**6)])
def test_knn_matches_scikit_learn(distance, k, shift, block, monkeypatch):
    monkeypatch.setattr(matrices, "BLOCK_VALUES", block)
    monkeypatch.setattr(knn, "MOST_SHARED_DISTANCES", block)
    fold = overlapping(shift=shift)
    reference = KNeighborsClassifier(k, metric=distance).fit(fold.train.astype(float), fold.labels)
    for shares in both_ways(Knn(k, distance), fold):
        np.testing.assert_allclose(shares, reference.predict_proba(fold.held_out.astype(float)), atol=1e-3)


@given(k=st.integers(1, 40), rows=st.integers(2, 50), seed=st.integers(0, 99))
def test_masks_in_a_search_vote_as_a_single_fit_does_even_among_ties(k, rows, seed):
    rng = np.random.default_rng(seed)
    X, masks = rng.integers(0, 3, (rows + 19, 9)).astype(np.float32), rng.random((3, 9)) < 0.5
    fold, masks[:, 0] = SharedFold(X[:rows], np.arange(rows) % 3, X[rows:]), True
    for mask, shares in zip(
        masks, Knn.score_population([Member(Knn(k), fold, mask=each) for each in masks]), strict=True
    ):
        alone = Knn(k).fit(fold.train[:, mask], fold.labels).predict_proba(fold.held_out[:, mask])
        np.testing.assert_allclose(shares, alone, atol=1e-12)


def test_a_tied_vote_goes_to_the_nearer_class():
    assert Knn(2).fit([[0], [10], [50]], [0, 1, 0]).predict([[4], [6]]).tolist() == [0, 1]


def test_samples_at_the_same_distance_all_vote():
    shares = Knn(1).fit([[1], [-1], [-1], [9]], [0, 1, 1, 0]).predict_proba([[0]])
    np.testing.assert_allclose(shares, [[1 / 3, 2 / 3]])


@given(order=st.permutations(range(30)), k=st.integers(1, 40))
def test_knn_ignores_the_order_of_rows_and_classes(order, k):
    rng = np.random.default_rng(0)
    X, y = rng.integers(0, 3, (30, 3)), np.arange(30) % 3
    shuffled = Knn(k).fit(X[order], 2 - y[order]).predict_proba(X)
    np.testing.assert_allclose(shuffled[:, ::-1], Knn(k).fit(X, y).predict_proba(X))


def test_a_zero_vector_is_at_cosine_distance_one():
    model = Knn(1, "cosine").fit([[0, 0], [1, 0]], [0, 1])
    assert model.predict([[1, 5], [-1, 5]]).tolist() == [1, 0]


@pytest.fixture
def large(monkeypatch):
    """Small problems go the way of large ones, through many strips and working sets."""
    monkeypatch.setattr(svm, "SHARED_ROWS", 10)
    monkeypatch.setattr(svm, "STRIP_ROWS", 7)
    monkeypatch.setattr(pairs, "STRIP_ROWS", 7)
    monkeypatch.setattr(solver, "PAIR_WIDTH", 1)
    monkeypatch.setattr(solver, "WORKING_ROWS", 20)


@pytest.mark.parametrize("options", [{}, {"c": 1000, "gamma": 1e-5}, {"c": 0.001}, {"kernel": "linear"}])
def test_a_large_svm_does_not_depend_on_the_machine_s_memory(options, large, monkeypatch):
    found = []
    for fits in (True, False):
        monkeypatch.setattr(solver, "fits_in_memory", lambda values, fits=fits: fits)
        fold = overlapping(5, shift=2)
        found.append(list(both_ways(Svm(**options), fold)))
        assert (("svm", options.get("kernel", "rbf"), "train") in fold.shared) == fits
    np.testing.assert_array_equal(*found)
    monkeypatch.setattr(svm, "SHARED_ROWS", 3000)
    np.testing.assert_allclose(found[0], list(both_ways(Svm(**options), fold)), atol=0.02)


@given(st.floats(-1e6, 0, width=32), st.floats(2.0**-30, 10, width=32))
def test_the_compiled_kernel_keeps_its_digits(geometry, gamma):
    loops.to_kernel(values := np.float32([geometry]), gamma)
    assert values[0] == pytest.approx(np.expm1(geometry * gamma), rel=1e-6, abs=1e-30)


def test_a_large_svm_ends_on_equal_rows_a_single_class_and_a_hopeless_cost(large, monkeypatch):
    assert np.allclose(Svm().fit(np.ones((30, 3)), np.arange(30) % 2).predict_proba(np.ones((1, 3))), 0.5)
    assert Svm().fit(np.eye(30), np.zeros(30)).predict_proba(np.eye(30)[:1]) == [[1]]
    monkeypatch.setattr(svm, "MAX_STEPS", 0)
    with pytest.warns(ConvergenceWarning):
        Svm(c=1e12, kernel="linear").fit(overlapping().train, np.arange(140) % 2)


@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize("options", [{}, {"gamma": 0.7}, {"kernel": "linear"}])
@pytest.mark.parametrize("limits", [(3000, 9000), (10, 9000), (10, 10)], ids=["libsvm", "stored", "computed"])
def test_svm_has_the_margins_and_winners_of_scikit_learn(classes, options, limits, large, monkeypatch):
    monkeypatch.setattr(svm, "SHARED_ROWS", limits[0])
    monkeypatch.setattr(solver, "PAIR_ROWS", limits[1])
    monkeypatch.setattr(solver, "TOLERANCE", 1e-3)
    fold = overlapping(classes, shift=2)
    reference = SVC(C=2, decision_function_shape="ovo", **options).fit(fold.train, fold.labels)
    margins = reference.decision_function(fold.held_out).reshape(60, -1) * (-1 if classes == 2 else 1)
    duels = np.full((60, classes, classes), np.inf)
    first, second = np.triu_indices(classes, 1)
    duels[:, first, second], duels[:, second, first] = margins, -margins
    worst = duels.min(axis=2)
    clear = worst.max(axis=1) > 0.01
    assert clear.sum() > 50
    for probabilities in both_ways(Svm(c=2, **options), fold):
        np.testing.assert_allclose(probabilities, matrices.softmax(2 * worst), atol=5e-3)
        assert (probabilities.argmax(axis=1) == reference.predict(fold.held_out))[clear].all()


def test_an_svm_search_keeps_one_matrix_per_fold():
    fold = overlapping()
    members = [Member(Svm(c, gamma), fold) for c in (1, 10) for gamma in (0.1, 1)]
    Svm.score_population([*members, Member(Svm(), fold, mask=np.arange(6) < 3)])
    assert [matrix.shape for matrix in fold.shared.values()] == [(200, 140)]


@given(st.lists(st.floats(-1e300, 1e300) | st.just(-np.inf), min_size=1, max_size=70))
def test_the_solver_finds_the_largest_value_to_twelve_digits(values):
    found = values[loops._place_of_largest(np.array(values))]
    assert found == pytest.approx(max(values), rel=1e-12, abs=1e-300)


def test_no_problem_has_more_rows_than_the_solver_can_number():
    assert max(svm.SHARED_ROWS, solver.WORKING_ROWS) <= loops.LAST_PLACE


def test_a_search_s_svm_copes_with_equal_rows_and_a_single_class():
    same = np.ones((30, 3), np.float32)
    for classes in (1, 2):
        (found,) = Svm.score_population([Member(Svm(), SharedFold(same, np.arange(30) % classes, same[:1]))])
        np.testing.assert_allclose(found, np.full((1, classes), 1 / classes))


def test_an_svm_that_cannot_converge_still_ends():
    fold = overlapping(classes=2)
    member = Member(Svm(c=1e12, kernel="linear"), SharedFold(fold.train, np.arange(140) % 2, fold.held_out))
    assert np.isfinite(Svm.score_population([member])[0]).all() and not member.converged
    model = Svm(c=1e12, kernel="linear").fit(fold.train, np.arange(140) % 2)
    assert np.isfinite(model.predict_proba(fold.held_out)).all()


def test_naive_bayes_matches_scikit_learn():
    fold = overlapping()
    reference = GaussianNB(var_smoothing=0.1).fit(fold.train.astype(float), fold.labels)
    ours = NaiveBayes(0.1).fit(fold.train, fold.labels).predict_proba(fold.held_out)
    np.testing.assert_allclose(ours, reference.predict_proba(fold.held_out.astype(float)), atol=1e-9)
