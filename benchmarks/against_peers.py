"""Times emostudy beside its peers, as whole commands on two cores. Usage: [WORKLOAD...]

Ours starts from a cold cache and includes drawing the faces, their features, MLflow and the report.
The peers are handed the features and the folds for nothing. Stock Ray and MLflow call out, so the
peers run in a network namespace of their own: this needs Linux and `unshare`.
"""

import json
import os
import pickle
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

from benchmarks.workloads import WORKLOADS, Peer
from emostudy.engine.tracking.settings import PRIVATE
from emostudy.problems.features import in_this_process
from emostudy.problems.plan import Plan
from emostudy.study.load import load_study

ROOT = Path(__file__).parent.parent
SEALED = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sealed"]
PEER_SETTINGS = {
    **PRIVATE,
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "OMP_NUM_THREADS": "1",
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_MAX_PENDING_TRIALS_PG": "2",
}


def timed(command: list, folder: Path, **environment: str) -> float:
    environment = {**os.environ, "PYTHONPATH": str(ROOT), "MLFLOW_TRACKING_URI": "", **environment}
    started = time.perf_counter()
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr[-3000:])
    return time.perf_counter() - started


def job_for(name: str, study: dict, peer: Peer) -> tuple[dict, float]:
    """What the peer is given, and the share of the study's trials that it does."""
    if name == "wavelets":
        study = {**study, "pipeline": [study["pipeline"][0], "resnet"], "baseline": None}
    plan = Plan(load_study(study))
    runs = [run for run in plan.runs if run.seed < peer.seeds and run.arm in (peer.arms or run.arm)]
    budget = runs[0].settings.budget
    job = {
        "workload": name,
        "budget": peer.budget or budget,
        "runs": [(run.arm, run.seed, run.fold) for run in runs],
    }
    job |= {"features": [], "labels": None, "folds": {0: []}, "protocols": {}}
    if "data" in study:
        inputs, recipe = dict(plan.inputs(runs[:1], in_this_process)), runs[0].recipe
        job["features"] = [np.array(inputs[key].values) for key in recipe.chains.values()]
        job["labels"] = inputs[recipe.samples].labels
        for run in runs:
            parts = [(part.train, part.held_out) for part in (run.recipe.fold.whole, *run.recipe.fold.inner)]
            job["folds"][run.fold] = parts
            job["protocols"].setdefault(run.arm, []).append(parts[0])
    return job, len(runs) / len(plan.runs) * (job["budget"] / budget if budget else 1)


def difference(ours: pd.DataFrame, theirs: pd.DataFrame) -> str:
    """Ours minus the peer's test accuracy on the runs that both did, with an interval over folds."""
    both = ours.merge(theirs, on=["arm", "seed", "fold"], suffixes=("", "_peer"))
    by_fold = (both.test_score - both.test_score_peer).groupby(both.fold).mean()
    text = f"{both.test_score.mean():.3f} against {both.test_score_peer.mean():.3f}"
    if (folds := len(by_fold)) < 3:
        validation = both[["validation_score", "validation_score_peer"]].mean()
        return "{}; validation {:.3f} against {:.3f}".format(text, *validation)
    half = stats.t.ppf(0.975, folds - 1) * by_fold.std() * np.sqrt(1 / folds + 1 / (folds - 1))
    return f"{text} ({by_fold.mean():+.3f} ± {half:.3f})"


def repeats_would_cost(trials: pd.DataFrame) -> float:
    """Seconds on two cores, had each repeat taken as long as the trial that it repeats."""
    return (
        trials.groupby(["arm", "seed", "fold", "params"]).seconds.transform("max") - trials.seconds
    ).sum() / 2


def compare(name: str, folder: Path) -> None:
    study, peers = WORKLOADS[name]
    os.environ["EMOSTUDY_CACHE"] = str(folder / "cache")
    (folder / "study.yaml").write_text(json.dumps(study))
    ours = timed(
        [sys.executable, "-m", "emostudy", "run", "study.yaml", "--out", "out", "--workers", "2"], folder
    )
    runs, trials = (pd.read_parquet(folder / "out" / f"{table}.parquet") for table in ("runs", "trials"))
    for peer in peers:
        job, share = job_for(name, study, peer)
        (folder / "job").write_bytes(pickle.dumps(job))
        (folder / "ray_bootstrap_config.yaml").write_text("provider: {type: local}")
        command = [*SEALED, sys.executable, "-m", f"benchmarks.peers.{peer.script}", "job", "answer"]
        measured = timed(command, folder, HOME=str(folder), **PEER_SETTINGS)
        answer = pickle.loads((folder / "answer").read_bytes())
        theirs = measured + answer["work"] * (1 / share - 1)
        cells = [
            name,
            f"{len(trials) or len(runs):,}",
            peer.title,
            f"{ours:.1f}",
            f"{ours + repeats_would_cost(trials):.1f}",
            f"{theirs:.0f}" + (f" ({measured:.0f} for {share:.1%})" if share < 1 else ""),
            f"{theirs / ours:.1f}×",
            f"{peer.target:g}×",
            difference(runs, pd.DataFrame(answer["runs"])) if "data" in study else "",
        ]
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    print(
        "| Workload | Trials | Peer | Ours, s | Without reuse, s | Peer, s | Ratio | Target | Test accuracy |"
    )
    print("|---" * 9 + "|")
    for workload in sys.argv[1:] or WORKLOADS:
        with tempfile.TemporaryDirectory() as scratch:
            compare(workload, Path(scratch))
