"""The estimate's arithmetic, on a clock of its own."""

from types import SimpleNamespace

import pytest

from emostudy.engine import estimate
from emostudy.problems import activity
from emostudy.problems.plan import Plan
from emostudy.problems.problem import Settings
from emostudy.search.random_search import RandomSearch
from emostudy.search.space import Dimension, Space
from emostudy.study.load import load_study
from tests.in_process import first_run


@pytest.mark.parametrize("growth", [0, 1e-5])
def test_an_optimizers_cost_is_scaled_as_it_grows(monkeypatch, growth):
    clock = SimpleNamespace(now=0.0, trials=0)

    def ask(self):
        points = plain_ask(self)
        for _ in points:
            clock.now, clock.trials = clock.now + 0.002 + growth * clock.trials, clock.trials + 1
        return points

    plain_ask = RandomSearch.ask
    monkeypatch.setattr(RandomSearch, "ask", ask)
    monkeypatch.setattr(estimate, "time", SimpleNamespace(process_time=lambda: clock.now))
    settings = Settings({"random": {"batch": 4}}, 100_000, False)
    seconds, distinct, batch = estimate._time_search(settings, Space([Dimension("n", "int", 1, 3)]))
    assert seconds == pytest.approx(0.002 * 1e5 + growth * 1e10 / 2, rel=0.02) and (distinct, batch) == (3, 4)


def plain(params, seed):
    return params["x"]


@pytest.mark.parametrize(
    ("objective", "batch", "keys", "cores_used"),
    [
        (plain, 8, {}, 4),
        (plain, 2, {}, 2),
        (plain, 1, {"resources": {"cpu": 1}}, 1),
        ({"command": ["sh", "-c", "echo {x}"]}, 8, {}, 1),
    ],
)
def test_one_run_counts_on_the_cores_that_its_batches_can_use(
    objective, batch, keys, cores_used, monkeypatch
):
    def time_trials(*arguments):
        timed(*arguments)
        return 100.0, 0.0, None

    timed = estimate._time_trials
    monkeypatch.setattr(estimate, "_time_trials", time_trials)
    monkeypatch.setattr(estimate, "SECONDS_PER_ARM", 0.01)
    search = {"optimizer": {"random": {"batch": batch}}, "budget": 80, "seeds": 1}
    plan = Plan(load_study({"objective": objective, "space": {"x": {"float": [0, 1]}}} | search | keys))
    assert estimate.estimate(plan, 4).seconds == pytest.approx(8000 / cores_used, rel=0.02)


def test_a_network_tells_of_each_epoch(monkeypatch):
    monkeypatch.setattr(activity, "_listener", (told := []).append)
    network = {"epochs": 2, "widths": [2, 2, 2], "dense": 4}
    data = {"path": "demo", "people": 2, "shots": 1}
    first_run({"data": data, "split": {"folds": 2}, "pipeline": ["resize", {"cnn": network}]})
    assert told == ["epoch 1", "epoch 2"]
