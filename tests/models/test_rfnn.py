import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax
from sklearn.metrics import log_loss

from emostudy.errors import InputError
from emostudy.models import fuzzy_rules as fuzzy
from emostudy.models import rfnn
from emostudy.models.rfnn import Rfnn

rng = np.random.default_rng(0)
TRACKS = rng.integers(0, 9, 60) * 3
y = TRACKS // 3 % 3
X = (rng.normal(size=(60, 21)) + 0.3 * y[:, None]).astype(np.float32)


def random_rules(agents):
    rng = np.random.default_rng(1)
    return fuzzy.Rules(*rng.normal(0, 0.5, (3, agents, 4, 21)), rng.normal(0, 3, (agents, 4, 3)))


def literal_probabilities(rules, agent, tracks):
    centres, log_widths, feedback, outputs = (part[agent] for part in rules)
    memory, result = {}, []
    for row, track in zip(X, tracks, strict=True):
        logs = -(((row + feedback * memory.get(track, 0) - centres) / np.exp(log_widths)) ** 2)
        memory[track] = np.exp(logs)
        result.append(softmax(softmax(logs.mean(axis=1)) @ outputs))
    return np.array(result)


@pytest.fixture(scope="module")
def model():
    return Rfnn(optimizer="gradient", budget=20).fit(X, y, TRACKS)


@pytest.mark.parametrize("values_per_row", [1, 10_000, 10**6, None])
def test_a_swarm_is_scored_by_the_equations(values_per_row):
    rules, tracks = random_rules(5), TRACKS if values_per_row else np.arange(60)
    if values_per_row:
        strengths = fuzzy.track_strengths(rules, X.astype(float), fuzzy.schedules(tracks, values_per_row))
    else:
        strengths = fuzzy.still_strengths(rules, X.astype(float))
    expected = [log_loss(y, literal_probabilities(rules, agent, tracks)) for agent in range(5)]
    np.testing.assert_allclose(fuzzy.cross_entropy(rules, strengths, y), expected)


@pytest.mark.parametrize("part", fuzzy.Rules._fields)
def test_the_gradient_matches_finite_differences(part):
    rules, groups = random_rules(1), fuzzy.schedules(TRACKS, 8000)
    direction = np.random.default_rng(2).normal(size=getattr(rules, part).shape)

    def at(step):
        moved = rules._replace(**{part: getattr(rules, part) + step * direction})
        return fuzzy.loss_and_gradient(moved, X.astype(float), y, groups)

    slope = (at(1e-6)[0] - at(-1e-6)[0]) / 2e-6
    assert (getattr(at(0)[1], part) * direction).sum() == pytest.approx(slope, rel=1e-5)


@pytest.mark.parametrize("optimizer", ["ssd", {"pso": {"population": 8}}, "gradient"])
@pytest.mark.parametrize("tracks", [None, TRACKS], ids=["stills", "video"])
def test_training_lowers_the_loss_of_the_untrained_start(optimizer, tracks):
    untrained, trained = (Rfnn(optimizer=name, budget=80).fit(X, y, tracks) for name in ("none", optimizer))
    assert not untrained.feedback_.any() and not untrained.log_widths_.any()
    assert log_loss(y, trained.predict_proba(X, tracks)) < log_loss(y, untrained.predict_proba(X, tracks))


@pytest.mark.parametrize("budget", [1, 47])
def test_the_budget_is_spent_exactly(budget, monkeypatch):
    scored, losses = [], rfnn._Box.losses
    monkeypatch.setattr(
        rfnn._Box, "losses", lambda box, points: scored.append(len(points)) or losses(box, points)
    )
    Rfnn(budget=budget).fit(X, y)
    assert sum(scored) == budget


@given(cuts=st.sets(st.integers(1, 59)) | st.just(range(1, 60)))
def test_a_video_in_pieces_equals_the_video_at_once(model, cuts):
    state = {}
    pieces = [
        model.predict_proba(X[rows], TRACKS[rows], state) for rows in np.split(np.arange(60), sorted(cuts))
    ]
    np.testing.assert_array_equal(np.concatenate(pieces), model.predict_proba(X, TRACKS))
    assert set(state) == set(TRACKS)


def test_state_follows_a_track_and_never_crosses_to_another(model):
    together, stills = model.predict_proba(X, TRACKS), model.predict_proba(X)
    for track in set(TRACKS):
        own = np.flatnonzero(track == TRACKS)
        np.testing.assert_array_equal(together[own], model.predict_proba(X[own], TRACKS[own]))
        assert (together[own] != stills[own]).any(axis=1).tolist() == [False] + [True] * (len(own) - 1)


def test_stills_leave_the_state_alone(model):
    state = {0: np.ones_like(model.centres_)}
    np.testing.assert_array_equal(model.predict_proba(X, state=state), model.predict_proba(X))
    assert list(state) == [0] and (state[0] == 1).all()


def test_thousands_of_inputs_do_not_underflow():
    wide = np.tile(X, 100)
    assert Rfnn(optimizer="none").fit(wide, y).score(wide, y) > 0.7


def test_bad_input_names_its_cause():
    with pytest.raises(InputError, match="a track for each of 60 rows"):
        Rfnn().fit(X, y, TRACKS[:5])
    with pytest.raises(InputError, match="no parameter 'rate'"):
        Rfnn(optimizer={"gradient": {"rate": 1}}).fit(X, y)
    with pytest.raises(InputError, match="Did you mean 'ssd'"):
        Rfnn(optimizer="sssd").fit(X, y)
