"""A good hand-written study: precomputed features, one model at a time, joblib on two processes."""

import pickle
import sys
import time
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed

from benchmarks.peers import tasks


def whale(score, width, budget, rng):
    """Written out in NumPy, so that the optimizer costs the peer nothing."""
    size = int(np.clip(round((2 * budget) ** 0.5), 5, 30))
    x, best, best_score = rng.uniform(-1, 1, (size, width)), None, -np.inf
    for spent in range(0, budget, size):
        for agent in x[: budget - spent]:
            if (value := score((agent + 1) / 2)) > best_score:
                best, best_score = agent.copy(), value
        a, c, q, turn = rng.random((4, size, 1))
        a, turn = 2 * (1 - (spent + size) / budget) * (2 * a - 1), 2 * turn - 1
        lead = np.where(abs(a) < 1, best, x[rng.integers(size, size=size)])
        spiral = abs(best - x) * np.exp(turn) * np.cos(2 * np.pi * turn) + best
        x = np.where(q < 0.5, lead - a * abs(2 * c * lead - x), spiral).clip(-1, 1)
    return (best + 1) / 2, best_score


def random(score, width, budget, rng):
    return max(((point, score(point)) for point in rng.random((budget, width))), key=lambda pair: pair[1])


def tpe(score, width, budget, rng):
    import optuna

    optuna.logging.disable_default_handler()
    study = optuna.create_study(
        direction="maximize", sampler=optuna.samplers.TPESampler(seed=rng.integers(99))
    )
    study.optimize(
        lambda trial: score(np.array([trial.suggest_float(str(n), 0, 1) for n in range(width)])), budget
    )
    return np.array(list(study.best_params.values())), study.best_value


def run(job, arm, seed, fold):
    if "dbn" in job["workload"] or job["workload"] == "woa_vs_ga":
        # Imports belong to start-up, which is not scaled.
        import torch

        torch.manual_seed(seed)
        torch.optim.Adam([torch.zeros(1)])
    started, workload = time.perf_counter(), job["workload"]
    whole, *inner = (
        tasks.prepare(workload, job["features"], job["labels"], part) for part in job["folds"][fold]
    )
    search = {"random": random, "tpe": tpe, "hyperopt": tpe}.get(arm, whale)
    rng = np.random.default_rng([seed, fold])
    best, validation = search(
        lambda point: tasks.validation_score(workload, point, inner),
        tasks.WIDTHS[workload],
        job["budget"],
        rng,
    )
    test = tasks.accuracy(workload, best, whole)
    return {
        "arm": arm,
        "seed": seed,
        "fold": fold,
        "validation_score": validation,
        "test_score": test,
    }, time.perf_counter() - started


if __name__ == "__main__":
    job = pickle.loads(Path(sys.argv[1]).read_bytes())
    results = Parallel(2)(delayed(run)(job, *each) for each in job["runs"])
    answer = {"runs": [row for row, _ in results], "work": sum(seconds for _, seconds in results) / 2}
    Path(sys.argv[2]).write_bytes(pickle.dumps(answer))
