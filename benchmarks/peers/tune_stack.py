"""The stock stack at its best settings: Ray Tune with reused actors, Optuna and the MLflow callback."""

import pickle
import sys
import time
from pathlib import Path

import numpy as np
import optuna
import ray
from ray import tune
from ray.air.integrations.mlflow import MLflowLoggerCallback
from ray.tune.search.optuna import OptunaSearch

from benchmarks.peers import tasks


def objective(config, workload, inner):
    return {
        "score": tasks.validation_score(workload, np.array([config[name] for name in sorted(config)]), inner)
    }


class Clock(tune.Callback):
    def __init__(self):
        self.finished = []

    def on_trial_complete(self, **details):
        self.finished.append(time.perf_counter())


def main(job):
    workload, rows, work = job["workload"], [], 0.0
    ray.init(num_cpus=2, include_dashboard=False, log_to_driver=False)
    for arm, seed, fold in job["runs"]:
        parts = [tasks.prepare(workload, job["features"], job["labels"], part) for part in job["folds"][fold]]
        search = OptunaSearch(sampler=optuna.samplers.RandomSampler(seed))
        logger = MLflowLoggerCallback("sqlite:///peer.db", experiment_name=workload)
        best = (
            tune.Tuner(
                tune.with_parameters(objective, workload=workload, inner=parts[1:]),
                param_space={f"x{n}": tune.uniform(0, 1) for n in range(tasks.WIDTHS[workload])},
                tune_config=tune.TuneConfig(
                    metric="score",
                    mode="max",
                    search_alg=search,
                    num_samples=job["budget"],
                    reuse_actors=True,
                    max_concurrent_trials=2,
                ),
                run_config=tune.RunConfig(
                    storage_path=str(Path.cwd()), verbose=0, callbacks=[logger, clock := Clock()]
                ),
            )
            .fit()
            .get_best_result()
        )
        # Only the steady stream of trials is scaled: starting the actors is left out, to the peer's gain.
        work += (clock.finished[-1] - clock.finished[1]) * job["budget"] / (job["budget"] - 2)
        point = np.array([best.config[name] for name in sorted(best.config)])
        test = tasks.accuracy(workload, point, parts[0]) if parts else 0.0
        rows.append(
            {
                "arm": arm,
                "seed": seed,
                "fold": fold,
                "validation_score": best.metrics["score"],
                "test_score": test,
            }
        )
    return {"runs": rows, "work": work}


if __name__ == "__main__":
    Path(sys.argv[2]).write_bytes(pickle.dumps(main(pickle.loads(Path(sys.argv[1]).read_bytes()))))
