"""Times emostudy beside its peers, as whole commands on two cores.

The peers are handed the features and the folds, and write no report. Ours starts Ray, logs to MLflow and
writes its report: from a cold cache, and with the features cached, as the peers have them. Stock Ray and
MLflow call out, so the peers run in a network namespace of their own: this needs Linux and `unshare`.
"""

import argparse
import os
import pickle
import statistics
import sys
import tempfile
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from shutil import rmtree

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_info

from benchmarks.commands import run_study, timed
from benchmarks.workloads import WORKLOADS, Workload
from emostudy.cluster.embedded import FEWER_PAGE_FAULTS
from emostudy.problems.features import in_this_process
from emostudy.problems.plan import Plan
from emostudy.study.load import load_study
from emostudy.tracking.settings import PRIVATE

SEALED = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sealed"]
PEER_SETTINGS = {
    **PRIVATE,
    **FEWER_PAGE_FAULTS,
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "OMP_NUM_THREADS": "1",
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_MAX_PENDING_TRIALS_PG": "2",
}
COLUMNS = (
    "Workload", "Trials", "Peer", "Peer, s", "Ours, s", "Cold, s", "Ratio", "Target", "Validation", "Test",
    "Peer with our loops, s",
)  # fmt: skip
# A mean validation score that is this near another has reached it.
NEAR = 0.001


def job_for(workload: Workload) -> dict:
    study = workload.study
    if workload.module == "wavelets":
        study = {**study, "pipeline": [study["pipeline"][0], "resnet"], "baseline": None, "seeds": 1}
    plan = Plan(load_study(study))
    runs = plan.runs
    job = {
        "features": [],
        "folds": {0: []},
        "protocols": {},
        "penalty": 0,
        "choices": None,
        **workload.settings,
    }
    job["budget"], job["runs"] = runs[0].settings.budget, [(run.arm, run.seed, run.fold) for run in runs]
    job["optimizers"] = {arm.name: arm.optimizer for arm in plan.manifest.arms}
    if "data" in study:
        inputs, recipe = dict(plan.data.inputs(runs[:1], in_this_process)), runs[0].recipe
        job["features"] = [np.array(inputs[key].values) for key in recipe.chains.values()]
        job["labels"] = inputs[recipe.samples].labels
        for run in runs:
            parts = [(part.train, part.held_out) for part in (run.recipe.fold.whole, *run.recipe.fold.inner)]
            job["folds"][run.fold] = parts
            job["protocols"].setdefault(run.arm, []).append(parts[0])
    return job


def time_peer(workload: Workload, folder: Path) -> tuple[float, pd.DataFrame]:
    folder.mkdir(exist_ok=True)
    (folder / "job").write_bytes(pickle.dumps(job_for(workload)))
    (folder / "ray_bootstrap_config.yaml").write_text("provider: {type: local}")
    command = [*SEALED, sys.executable, "-m", f"benchmarks.peers.{workload.module}", "job", "answer"]
    # Our loops are compiled already, as they are for us.
    seconds = timed(
        command, folder, HOME=str(folder), EMOSTUDY_CACHE=str(folder.parent / "ours/cache"), **PEER_SETTINGS
    )
    return seconds, pd.DataFrame(pickle.loads((folder / "answer").read_bytes()))


def time_ours(study: dict, folder: Path, forgetting: str) -> tuple[float, pd.DataFrame]:
    for name in ("out", forgetting):
        rmtree(folder / name, ignore_errors=True)
    return run_study(study, folder, "--workers", "2"), pd.read_parquet(folder / "out/runs.parquet")


def least_budget(score: float, trials: np.ndarray) -> int:
    """At which the runs' mean best score reaches `score`. `trials` has a row per run."""
    curve = np.maximum.accumulate(trials, axis=1).mean(0)
    if curve[-1] < score:
        sys.exit(f"{curve[-1]:.4f} after {len(curve)} trials does not reach {score:.4f}")
    return int((curve < score).sum()) + 1


def cut_to_a_score(workload: Workload, scratch: Path) -> tuple[Workload, dict]:
    """The peer's work and our study, both shortened in hindsight. Searches begin alike under any budget."""
    study, theirs = workload.study, time_peer(workload, scratch / "peer")[1]
    score = theirs.validation_score.mean() - NEAR
    run_study(study | {"budget": 2 * study["budget"]}, scratch / "ours")
    trials = pd.read_parquet(scratch / "ours/out/trials.parquet")
    trials["score"] = trials.score.where(trials.status == "done", 0)
    ours = trials.pivot(index=["seed", "fold"], columns="trial", values="score").to_numpy()
    peer, own = (study | {"budget": least_budget(score, each)} for each in (np.stack(theirs.trials), ours))
    return replace(workload, study=peer, peer=f"{workload.peer}, budget {peer['budget']}"), own


def compare(name: str, workload: Workload, scratch: Path, repeats: int) -> None:
    folder, study, cold = scratch / "ours", workload.study, ""
    os.environ["EMOSTUDY_CACHE"] = str(scratch / "cache")
    if workload.to_a_score:
        workload, study = cut_to_a_score(workload, scratch)
    else:
        cold = f"{time_ours(study, folder, 'cache')[0]:.1f}"

    def median_of(timing: Callable[[], tuple[float, pd.DataFrame]]) -> tuple[float, pd.DataFrame]:
        timings = [timing() for _ in range(repeats)]
        return statistics.median(each for each, _ in timings), timings[0][1]

    # The wavelets are the peer's work too.
    anew = "cache/features" if workload.module == "wavelets" else "out"
    peer_seconds, theirs = median_of(partial(time_peer, workload, scratch / "peer"))
    seconds, ours = median_of(partial(time_ours, study, folder, anew))
    armed = workload.with_our_loops()
    both = ours.merge(theirs, on=["arm", "seed", "fold"], suffixes=("", "_peer"))
    ratio, target = peer_seconds / seconds, workload.target
    cells = [
        name,
        f"{ours.trials.sum() or len(ours):,}",
        workload.peer,
        *(f"{each:.1f}" for each in (peer_seconds, seconds)),
        cold,
        f"{ratio:.1f}×",
        f"{target:g}×" + ", missed" * (ratio < target) if target else "",
        *(
            f"{both[key].mean():.3f} against {both[f'{key}_peer'].mean():.3f}"
            for key in ("validation_score", "test_score")
        ),
        f"{median_of(partial(time_peer, armed, scratch / 'peer'))[0]:.1f}" if armed else "",
    ]
    print(f"| {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("workloads", nargs="*", help=f"default: all of {', '.join(WORKLOADS)}")
    parser.add_argument("--repeats", type=int, default=1, help="take the median of so many")
    parser.add_argument("--pruner", choices=("median", "halving", "none"), default="median", help="Optuna's")
    arguments = parser.parse_args()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    kernels = {each["architecture"] for each in threadpool_info() if "architecture" in each}
    print(f"OpenBLAS kernels: {', '.join(kernels)}\n\n| {' | '.join(COLUMNS)} |\n{'|---' * len(COLUMNS)}|")
    for name in arguments.workloads or WORKLOADS:
        with tempfile.TemporaryDirectory() as scratch:
            workload = WORKLOADS[name]
            workload = replace(workload, settings=workload.settings | {"pruner": arguments.pruner})
            compare(name, workload, Path(scratch), arguments.repeats)


if __name__ == "__main__":
    main()
