"""A member's result is its own, bit for bit, and is what a single fit gives."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone

from emostudy.models.dbn import Dbn
from emostudy.models.generation import Member, SharedFold
from emostudy.models.knn import Knn
from emostudy.models.mlp import Mlp
from emostudy.models.ridge import Ridge
from emostudy.models.svm import Svm


def make_fold(rows, width, classes, seed=0):
    rng = np.random.default_rng(seed)
    labels = np.arange(rows + 11) % classes * 2
    X = (rng.random((rows + 11, width)) + 0.1 * labels[:, None]).astype(np.float32)
    X.flags.writeable = False
    return SharedFold(X[:rows], labels[:rows], X[rows:])


def models(draw, kind):
    """Networks of one population mostly share a shape, since only those can disturb each other."""
    if kind is Knn:
        distances = st.sampled_from(["euclidean", "cityblock", "cosine", "correlation"])
        return st.builds(Knn, k=st.integers(1, 60), distance=distances)
    if kind is Svm:
        gammas = st.just("scale") | st.floats(0.01, 10)
        return st.builds(Svm, c=st.floats(0.1, 100), gamma=gammas, kernel=st.sampled_from(["rbf", "linear"]))
    if kind is Ridge:
        return st.builds(Ridge, alpha=st.floats(1e-3, 100))
    least, depth = draw(st.sampled_from([1, 16, 40, 96])), draw(st.integers(1, 3))
    size = st.integers(least, least + 15)
    training = {
        "learning_rate": st.floats(1e-3, 0.3),
        "epochs": st.integers(1, 4),
        "batch": st.just(draw(st.sampled_from([1, 5, 16, 19, 32, 64]))),
        "random_state": st.integers(0, 2**32),
    }
    if kind is Mlp:
        return st.builds(Mlp, hidden=st.lists(size, min_size=depth - 1, max_size=depth - 1), **training)
    pretraining = {"pretrain_epochs": st.integers(0, 3), "pretrain_rate": st.floats(0.01, 0.5)}
    return st.builds(Dbn, hidden=size, layers=st.just(depth), **pretraining, **training)


@st.composite
def populations(draw, kind):
    width, classes = draw(st.sampled_from([1, 9, 41, 130])), draw(st.integers(2, 7))
    folds = [
        make_fold(draw(st.integers(20, 50)), width + draw(st.integers(0, 3)), classes - (seed == 2), seed)
        for seed in range(3)
    ]
    members = []
    for seed, model in enumerate(draw(st.lists(models(draw, kind), min_size=6, max_size=12))):
        fold, rng = draw(st.sampled_from(folds)), np.random.default_rng(seed)
        weights, mask = rng.random(fold.train.shape[1]), rng.random(fold.train.shape[1]) < 0.95
        mask[0] = True
        members.append(
            Member(model, fold, draw(st.sampled_from([None, weights])), draw(st.sampled_from([None, mask])))
        )
    return members


def alone(member):
    fresh = replace(member, fold=replace(member.fold, shared={}))
    return member.model.score_population([fresh])[0]


@pytest.mark.parametrize("kind", [Knn, Svm, Ridge, Mlp, Dbn])
@settings(max_examples=30)
@given(data=st.data())
def test_company_and_order_change_no_bit(kind, data):
    members = data.draw(populations(kind))
    together = kind.score_population(members)
    order = data.draw(st.permutations(range(len(members))))[:5]
    for index, result in zip(order, kind.score_population([members[index] for index in order]), strict=True):
        assert result.tobytes() == together[index].tobytes()
    for member, result in zip(members, together, strict=True):
        assert result.tobytes() == alone(member).tobytes()
        np.testing.assert_allclose(result.sum(axis=1), 1)


@pytest.mark.parametrize("kind", [Knn, Svm, Ridge, Mlp, Dbn])
@settings(max_examples=8)
@given(data=st.data())
def test_a_single_fit_gives_the_same(kind, data):
    members = data.draw(populations(kind))
    for member, result in zip(members, kind.score_population(members), strict=True):
        assert not hasattr(member.model, "classes_")
        model = clone(member.model).fit(member.features(member.fold.train), member.fold.labels)
        # Two solvers stop at different places near an SVM's solution. The others multiply in another order.
        tolerance = {Svm: 5e-3, Ridge: 1e-6, Knn: 1e-6}.get(kind, 0)
        expected = model.predict_proba(member.features(member.fold.held_out))
        np.testing.assert_allclose(result, expected, rtol=0, atol=tolerance)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("kind", [Knn, Svm, Ridge, Mlp, Dbn])
def test_features_that_overflow_spoil_one_member(kind):
    fold = make_fold(40, 6, 3)
    sound = Member(kind(), fold)
    before, spoilt, after = kind.score_population([sound, Member(kind(), fold, np.full(6, np.inf)), sound])
    assert spoilt.shape == (11, 3) and np.isnan(spoilt).all()
    assert before.tobytes() == after.tobytes() == alone(sound).tobytes()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("wild", [Mlp(learning_rate=1e38), Dbn(learning_rate=1e38), Dbn(pretrain_rate=1e300)])
def test_a_network_that_diverges_is_nan_alone(wild):
    fold = make_fold(40, 6, 3)
    sound = Member(type(wild)(), fold)
    before, diverged, after = wild.score_population([sound, Member(wild, fold), sound])
    assert np.isnan(diverged).all()
    assert before.tobytes() == after.tobytes() == alone(sound).tobytes()
