"""Optuna in memory, around the expert's folds. A fold's runs go in step, and prune after each inner fold."""

import numpy as np
import optuna

from benchmarks.peers import job

PRUNERS = {
    "none": optuna.pruners.NopPruner,
    "median": optuna.pruners.MedianPruner,
    "halving": lambda: optuna.pruners.SuccessiveHalvingPruner(1, 2),
}


def perform(fold, runs):
    whole, *inner = job.folds_of(fold)
    space = {f"x{at}": optuna.distributions.FloatDistribution(0, 1) for at in range(whole.width)}
    if job.given()["choices"]:
        space["x0"] = optuna.distributions.CategoricalDistribution(job.given()["choices"])
    studies = [
        optuna.create_study(
            direction="maximize",
            sampler=optuna.samplers.TPESampler(seed=100 * seed + fold, multivariate=True),
            pruner=PRUNERS[job.given()["pruner"]](),
        )
        for _, seed, _ in runs
    ]
    for _ in range(job.given()["budget"]):
        going = [(study.ask(space), []) for study in studies]
        for step, part in enumerate(inner, 1):
            points = np.array([[trial.params[name] for name in space] for trial, _ in going])
            for (trial, scores), score in zip(going[:], part.accuracies(points), strict=True):
                scores.append(score)
                trial.report(np.mean(scores), step)
                if step == len(inner):
                    trial.study.tell(trial, np.mean(scores))
                elif trial.should_prune():
                    trial.study.tell(trial, state=optuna.trial.TrialState.PRUNED)
                    going.remove((trial, scores))
            if not going:
                break
    tests = whole.accuracies(np.array([[study.best_params[name] for name in space] for study in studies]))
    return [
        job.row(run, study.best_value, test, map(_whole_score, study.trials))
        for run, study, test in zip(runs, studies, tests, strict=True)
    ]


def _whole_score(trial):
    return trial.value if trial.state == optuna.trial.TrialState.COMPLETE else 0


def empty(_, runs):
    study = optuna.create_study(sampler=optuna.samplers.RandomSampler(0))
    study.optimize(lambda trial: 0 * trial.suggest_float("x", 0, 1), job.given()["budget"])
    return [job.row(runs[0], 0, 0)]


if __name__ == "__main__":
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    job.answer(job.on_two_cores(perform if "fold" in job.given() else empty, job.halves_of_folds()))
