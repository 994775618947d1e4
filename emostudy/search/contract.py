"""What every optimizer must do, as checks that need no test runner: `check_optimizer(MyOptimizer)`."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from emostudy.search.optimizer import Optimizer
from emostudy.search.session import PointSearch
from emostudy.search.space import Dimension, Space

Factory = Callable[[], Optimizer]
Loss = Callable[[np.ndarray], np.ndarray]

SPACES = {
    "real": Space([Dimension("x", "float", -5, 5), Dimension("y", "float", 0, 1)]),
    "integer": Space([Dimension("depth", "int", -3, 8), Dimension("fixed", "int", 2, 2)]),
    "logarithmic": Space([Dimension("rate", "log", 1e-5, 1e-1)]),
    "categorical": Space([Dimension("kernel", "choice", options=("linear", "rbf", None))]),
    "conditional": Space(
        [
            Dimension("model", "choice", options=("knn", "svm", "naive_bayes")),
            Dimension("k", "int", 1, 9, parent=("model", 0)),
            Dimension("kernel", "choice", options=("linear", "rbf"), parent=("model", 1)),
            Dimension("gamma", "log", 1e-4, 1, parent=("kernel", 1)),
        ]
    ),
    "vector": Space([Dimension("weights", "float", 0, 2, size=4), Dimension("mask", "bits", size=3)]),
}


class ContractError(AssertionError):
    """An optimizer broke the contract."""


def bowl(points: np.ndarray) -> np.ndarray:
    return ((points - 0.3) ** 2).sum(axis=1)


class InsideTheBox(Optimizer):
    """Objects to points that a study would clip, since the optimizer would then learn wrong losses."""

    def __init__(self, optimizer: Optimizer) -> None:
        self.optimizer = optimizer

    def start(self, space: Space, budget: int, rng: np.random.Generator) -> None:
        self.optimizer.start(space, budget, rng)

    def ask(self) -> np.ndarray:
        points = np.asarray(self.optimizer.ask(), dtype=float)
        if ((points < 0) | (points > 1)).any():
            raise ContractError(f"points must lie in [0, 1], not {points.min():g} to {points.max():g}")
        return points

    def tell(self, losses: np.ndarray) -> None:
        self.optimizer.tell(losses)


def proposals(factory: Factory, space: Space, budget: int, loss: Loss = bowl, seed: int = 0) -> np.ndarray:
    """Every point of one search, which must have spent its budget or have run out for good."""
    search = PointSearch(InsideTheBox(factory()), space, budget, seed)
    batches = []
    while len(points := search.ask()):
        batches.append(points)
        search.tell(points, loss(points))
    if not batches:
        raise ContractError("the first batch is empty")
    if len(search.ask()):
        raise ContractError("an empty batch ends the search, but more points followed one")
    return np.concatenate(batches)


@dataclass(frozen=True)
class Check:
    """One search that must finish, and give the same points when it is replayed."""

    name: str
    space: Space
    loss: Loss = bowl
    largest_budget: int | None = None

    def __call__(self, factory: Factory, budget: int = 60) -> None:
        budget = min(budget, self.largest_budget or budget)
        first, replayed = (proposals(factory, self.space, budget, self.loss) for _ in range(2))
        if not np.array_equal(first, replayed):
            raise ContractError("the same seed and losses gave other points: draw only from `rng`")


CHECKS = [
    *(Check(f"{name} space", space) for name, space in SPACES.items()),
    Check("budget of one", SPACES["real"], largest_budget=1),
    Check("negative losses", SPACES["real"], lambda points: bowl(points) - 1),
    Check("equal losses", SPACES["real"], lambda points: np.zeros(len(points))),
    Check(
        "some trials fail", SPACES["real"], lambda points: np.where(points[:, 0] > 0.5, np.inf, bowl(points))
    ),
    Check("all trials fail", SPACES["real"], lambda points: np.full(len(points), np.inf)),
]


def follows_losses(factory: Factory, budget: int = 60) -> bool:
    """Whether negating the objective changes the proposals, as it must unless the search is blind."""
    space = SPACES["real"]
    negated = proposals(factory, space, budget, lambda points: -bowl(points))
    return not np.array_equal(proposals(factory, space, budget), negated)


def check_optimizer(factory: Factory, budget: int = 60, blind: bool = False) -> None:
    """Raises ContractError, naming every check that fails.

    `factory` makes a new optimizer: the class itself, or a lambda that gives it parameters. `budget` must
    exceed the first batch. `blind` is for an optimizer that ignores losses on purpose, as random search does.
    """
    failures: list[str] = []
    cause: Exception | None = None
    for check in CHECKS:
        try:
            check(factory, budget)
        except Exception as error:
            failures.append(f"{check.name}: {type(error).__name__}: {error}")
            cause = cause or error
    if failures:
        raise ContractError("\n".join(["the optimizer breaks the contract", *failures])) from cause
    if not blind and not follows_losses(factory, budget):
        raise ContractError(f"negating the losses changed none of {budget} points: is `tell` used?")
