"""Simulated studies whose truth is known, put through the report's own tests.

Each design is a function of a generator and of `gap`, by which the second half of the arms is truly worse.
With a gap of 0 any winner is false. With a gap of the margin, so is any equivalence between the halves.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import stats

from emostudy.report.comparisons import compare_arms, compare_ranks, compare_searches
from emostudy.report.contests import Searcher
from emostudy.report.evidence import Evidence
from emostudy.report.results import result_of
from emostudy.report.verdicts import BETTER, UNDECIDED, UNTESTED, WORSE
from emostudy.store.table_reader import Predictions
from emostudy.study.schema import AutoSeeds
from tests.report.studies import CLASSES, function_arm, pipeline_arm

LOOKS = AutoSeeds().looks


def is_behind(arms):
    return np.arange(arms) >= arms / 2


def until_decided(compare, seeds):
    """`compare` takes a number of seeds and of looks. `seeds` may be "auto"."""
    counts = LOOKS if seeds == "auto" else [seeds]
    for count in counts:
        pairs = compare(count, len(counts))
        if not any(pair.outcome in (UNDECIDED, UNTESTED) for pair in pairs):
            break
    return pairs


def search_pairs(scores, seeds, margin):
    """`scores` holds each arm's best validation scores, by seed and fold."""
    arms = [pipeline_arm(str(name), margin=margin, folds=scores.shape[2]) for name in range(len(scores))]

    def compare(count, looks):
        searchers = [
            Searcher(arm, arm.name, Evidence(tuple(range(count)), own[:count]), own[:count].mean())
            for arm, own in zip(arms, scores, strict=True)
        ]
        return compare_searches([(searchers, None)], looks)[0]

    return until_decided(compare, seeds)


def normal(rng, shape, gap):
    return rng.normal(0, 0.01, shape) - gap


def skewed(rng, shape, gap):
    return -rng.lognormal(-5, 1, shape) - gap


def tied(rng, shape, gap):
    """Most runs find the optimum, and the rest miss it by 0.03."""
    return -0.03 * (rng.random(shape) < 0.1 + gap / 0.03)


def one_fold_varies(rng, shape, gap):
    return rng.normal(0, 0.01, shape) * (np.arange(shape[2]) == 0) - gap


def lopsided(rng, shape, gap):
    """Every other arm gets stuck in one run of ten, and makes up for it in the rest."""
    stuck = 0.04 * (0.1 - (rng.random(shape) < 0.1)) * (np.arange(shape[0]) % 2)[:, None, None]
    return rng.normal(0, 0.005, shape) + stuck - gap


def rare_failures(rng, shape, gap):
    """Any gap comes from runs that lose 0.1."""
    return rng.normal(0, 0.002, shape) - 0.1 * (rng.random(shape) < 0.01 + gap / 0.1)


def searches(noise, arms, seeds, rng, gap, folds=5):
    shape = arms, LOOKS[-1] if seeds == "auto" else seeds, folds
    scores = rng.uniform(0.5, 0.8, folds) + noise(rng, shape, gap * is_behind(arms)[:, None, None])
    return search_pairs(scores, seeds, 0.01)


def done(seeds, folds, scores=None):
    base = {"status": "done", "validation_score": np.nan, "validation_metric": np.nan}
    return [
        base | {"seed": seed, "fold": fold, "test_score": 0.5 if scores is None else scores[seed]}
        for seed in range(seeds)
        for fold in range(folds)
    ]


def function_result(name, values, margin=None):
    return result_of(function_arm(name, margin=margin), name, done(len(values), 1, values), {})


def functions(arms, seeds, rng, gap, rounded=False):
    values = rng.lognormal(0, 1, (arms, LOOKS[-1] if seeds == "auto" else seeds))
    values = (values.round() if rounded else values) + gap * is_behind(arms)[:, None]

    def compare(count, looks):
        results = [function_result(str(name), own[:count], 1.0) for name, own in enumerate(values)]
        return compare_arms(results, None, looks)

    return until_decided(compare, seeds)


def tasks(arms, count, rng, gap):
    ranks = stats.rankdata(rng.normal(0, 1, (arms, count)) + gap * is_behind(arms)[:, None], axis=0)
    return compare_ranks({str(name): own for name, own in enumerate(ranks)}, None)


def pipeline_result(name, right, person, folds, **changes):
    """`right` has a row per seed. People take turns among the folds."""
    sample = np.arange(len(person))
    label, wrong = sample % 7, (sample + 1 + person % 6) % 7
    by_seed = {
        seed: Predictions(
            person % folds, sample, person, person, label, np.where(row, label, wrong), 2.0 - row, CLASSES, []
        )
        for seed, row in enumerate(right)
    }
    arm = pipeline_arm(name, folds=folds, seeds=len(right), **changes)
    return result_of(arm, name, done(len(right), folds), by_seed)


@dataclass(frozen=True)
class People:
    """Each arm suits some people better, which no number of seeds averages away."""

    folds: int
    seeds: int
    people: int = 10
    images: int = 14  # of each
    arms: int = 2
    metric: str = "accuracy"
    seeded: bool = True
    # How far the chance of a right answer moves: for an arm and a person, and for one trained model.
    suits: float = 0.1
    luck: float = 0.05
    # The share of samples on which arms err independently. On the rest they err together.
    independent: float = 0.5
    # The share of people on whom every other arm fails altogether. It makes up for them on the rest.
    fails: float = 0.0

    def right(self, rng, gap):
        """By arm, seed and sample."""
        seeds, person, fold = self.seeds, self.person, np.arange(self.people) % self.folds
        shape = self.arms, seeds if self.seeded else 1
        chance = 0.6 + rng.uniform(-0.1, 0.1, self.people) - gap * is_behind(self.arms)[:, None, None]
        chance = chance + rng.uniform(-self.suits, self.suits, (self.arms, 1, self.people))
        chance = chance + rng.uniform(-self.luck, self.luck, (*shape, self.folds))[..., fold]
        chance[1::2] *= (rng.random(chance[1::2, :1].shape) >= self.fails) / (1 - self.fails)
        own = rng.random((self.arms, 1, len(person))) < self.independent
        draws = np.where(own, rng.random(own.shape), rng.random(len(person)))
        return np.broadcast_to(draws < chance[..., person], (self.arms, seeds, len(person)))

    @property
    def person(self):
        return np.arange(self.people * self.images) // self.images

    def __call__(self, rng, gap):
        changes = {"metric": self.metric, "seeded": self.seeded, "margin": 0.15}
        results = [
            pipeline_result(str(name), right, self.person, self.folds, **changes)
            for name, right in enumerate(self.right(rng, gap))
        ]
        return compare_arms(results, None)


FIXED = {"seeded": False, "luck": 0}
# Each design, and its margin.
DESIGNS = {
    **{
        f"search, {noise.__name__.replace('_', ' ')}, {arms} arms, seeds: {seeds}": (
            partial(searches, noise, arms, seeds),
            0.01,
        )
        for noise in (normal, skewed, tied, one_fold_varies, lopsided, rare_failures)
        for arms, seeds in ((2, 3), (2, 20), (5, 5), (2, "auto"), (5, "auto"))
    },
    "search, one test set, skewed, seeds: 10": (partial(searches, skewed, 2, 10, folds=1), 0.01),
    "function, skewed, 3 arms, seeds: 20": (partial(functions, 3, 20), 1),
    "function, tied, 2 arms, seeds: 40": (partial(functions, 2, 40, rounded=True), 1),
    "function, skewed, 3 arms, seeds: auto": (partial(functions, 3, "auto"), 1),
    "tasks, 17 of them, 3 arms": (partial(tasks, 3, 17), 1),
    "folds, 10 people, 3 seeds": (People(5, 3), 0.15),
    "folds, 10 people, 5 arms, no randomness": (People(5, 1, arms=5, **FIXED), 0.15),
    "folds, 10 of them, UAR": (People(10, 1, 20, metric="uar"), 0.15),
    "folds, 40 people, log loss": (People(5, 2, 40, metric="log_loss"), 0.15),
    "folds, 40 people, arms that seldom disagree": (
        People(5, 1, 40, 2, suits=0, independent=0.1, **FIXED),
        0.15,
    ),
    "folds, 40 people, skewed": (People(5, 1, 40, fails=0.1, **FIXED), 0.15),
    "folds, 500 people, one seed that matters": (People(5, 1, 500, 7, luck=0.1), 0.15),
    "folds, 500 people, 3 seeds that matter": (People(5, 3, 500, 7, luck=0.1), 0.15),
    "folds, 500 people, unstable without randomness": (People(5, 1, 500, 7, seeded=False), 0.15),
    "folds, 200 people, 5 arms, unstable": (People(5, 1, 200, 7, 5, seeded=False, luck=0.1), 0.15),
    "folds, 100 people, 5 arms, very unstable": (People(5, 1, 100, 7, 5, seeded=False, luck=0.15), 0.15),
    "folds, 24 people, 5 arms, very unstable": (People(5, 1, 24, 100, 5, seeded=False, luck=0.15), 0.15),
    "folds, 3 of them, 500 people, unstable": (People(3, 1, 500, 7, seeded=False), 0.15),
    "one test set, 10 people, 3 seeds": (People(1, 3), 0.15),
    "one test set, 500 people, 3 seeds": (People(1, 3, 500, 7), 0.15),
    "one test set, 10 people, no randomness, UAR": (People(1, 1, metric="uar", **FIXED), 0.15),
    "one test set, 100 people, no randomness": (People(1, 1, 100, 7, **FIXED), 0.15),
    "one test set, 20 people, skewed": (People(1, 1, 20, fails=0.1, **FIXED), 0.15),
    "one test set, 40 people, arms that seldom disagree": (
        People(1, 1, 40, 2, suits=0, independent=0.1, **FIXED),
        0.15,
    ),
    "one test set, one seed that matters": (People(1, 1, 100, 7), 0.15),
}


def has_winner(pairs):
    return any(pair.verdict in (BETTER, WORSE) for pair in pairs)


def has_equivalent_halves(pairs):
    behind = is_behind(len({name for pair in pairs for name in (pair.arm, pair.other)}))
    return any(pair.equivalent and behind[int(pair.arm)] != behind[int(pair.other)] for pair in pairs)


def error_rates(design, margin, studies):
    """The shares of studies with a false winner, and with a false equivalence."""
    rng = np.random.default_rng(7)
    return (
        np.mean([has_winner(design(rng, 0)) for _ in range(studies)]),
        np.mean([has_equivalent_halves(design(rng, margin)) for _ in range(studies)]),
    )
