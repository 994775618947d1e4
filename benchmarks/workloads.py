"""The studies that `make bench` times, and which peer runs beside each."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from ruamel.yaml import YAML

STUDIES = Path(__file__).parent.parent / "studies"


@dataclass(frozen=True)
class Workload:
    study: dict
    # What the peer is called, its module in `peers`, and what it is told beside the data.
    peer: str
    module: str
    settings: dict = field(default_factory=dict)
    target: float | None = None
    # Each side gets the least budget that comes near the peer's mean validation score at `study`'s.
    to_a_score: bool = False

    def with_our_loops(self) -> Workload | None:
        if "fold" not in self.settings:
            return None
        fold = f"benchmarks.peers.our_loops.{self.settings['fold'].rpartition('.')[2]}"
        return replace(self, settings=self.settings | {"fold": fold})


def shipped(name: str, **changes: object) -> dict:
    return {**YAML(typ="safe").load(STUDIES / f"{name}.yaml"), **changes}


def on_demo(pipeline: list, **keys: object) -> dict:
    return {"data": "demo", "split": {"folds": 5}, "validation": {"folds": 3}, "pipeline": pipeline, **keys}


CNN = {
    "size": 32, "widths": [16, 32, 64], "dense": 128, "epochs": 12, "batch_size": 32, "optimizer": "adamw",
    "schedule": "one_cycle", "holdout": 0,
    "learning_rate": {"log": [1e-5, 1e-1]}, "dropout": {"float": [0, 0.6]},
}  # fmt: skip
# The peers hold these spaces in code.
SMALL_DBN = [
    "face",
    {"choice": ["lbp", "hog", {"concat": ["lbp", "hog"]}]},
    {"pca": {"components": 40}},
    "minmax",
    {"dbn": {"hidden": {"int": [10, 100]}, "learning_rate": {"log": [1e-3, 1e-1]}}},
]
ADAPTIVE_DBN = ["face", "sift", "minmax", "weight", {"dbn": {"hidden": {"int": [10, 200]}}}]
SELECTION = ["face", "sift", "standardize", "select", "knn"]
SVM = ["face", "hog", "standardize", {"svm": {"c": {"log": [0.1, 1000]}, "gamma": {"log": [1e-6, 1e-2]}}}]
MANY_PEOPLE = {"path": "demo", "people": 50}
EMPTY = {
    "objective": "benchmarks.objectives.empty",
    "space": {"x": {"float": [0, 1]}},
    "optimizer": "random",
    "seeds": 1,
}
CNN_SEARCH = {
    "data": {"path": "demo", "people": 40},
    "split": {"test_size": 0.2},
    "validation": {"size": 0.25},
    "pipeline": ["face", {"resize": {"size": 32}}, "equalize", {"cnn": CNN}],
    "prune": "median",
    "budget": 24,
    "seeds": 3,
}

OF_SVM = {"fold": "benchmarks.peers.classical.SvmFold"}
OF_KNN = {"fold": "benchmarks.peers.classical.KnnFold", "penalty": 0.01}
OF_DBN = {"fold": "benchmarks.peers.stacked_dbn.SmallDbnFold", "choices": [0.0, 0.5, 1.0]}
OF_ADAPTIVE = {"fold": "benchmarks.peers.stacked_dbn.AdaptiveDbnFold"}


def against_script(pipeline: list, settings: dict, **keys: object) -> Workload:
    return Workload(on_demo(pipeline, **keys), "script", "script", settings, 2)


def to_a_score(pipeline: list, settings: dict, seeds: int, prune: str) -> Workload:
    study = on_demo(pipeline, budget=60, seeds=seeds, prune=prune)
    return Workload(study, "TPE, pruned", "with_optuna", settings, 5, True)


WORKLOADS = {
    "svm": against_script(SVM, OF_SVM, optimizer="random", budget=100, seeds=20),
    "svm_large": against_script(SVM, OF_SVM, data=MANY_PEOPLE, optimizer="random", budget=100, seeds=4),
    "knn_woa": against_script(SELECTION, OF_KNN, optimizer="woa", budget=3000, seeds=10),
    "knn_random": against_script(SELECTION, OF_KNN, optimizer="random", budget=3000, seeds=2),
    "dbn": against_script(SMALL_DBN, OF_DBN, optimizer={"compare": ["woa", "random"]}, budget=60, seeds=4),
    "adaptive_dbn": against_script(ADAPTIVE_DBN, OF_ADAPTIVE, optimizer="woa", budget=60, seeds=2),
    "wavelets": Workload(shipped("wavelet_fusion"), "script", "wavelets", target=2),
    # With `race`, ours levels off just short of the peer's score.
    "svm_to_a_score": to_a_score(SVM, OF_SVM, seeds=20, prune="none"),
    "dbn_to_a_score": to_a_score(SMALL_DBN, OF_DBN, seeds=6, prune="race"),
    "cnn_to_a_score": Workload(CNN_SEARCH, "Ray Tune, TPE, ASHA", "tune_asha", target=2, to_a_score=True),
    "empty_optuna": Workload(EMPTY | {"budget": 100_000}, "Optuna", "with_optuna"),
    "empty_tune": Workload(EMPTY | {"budget": 1000}, "Ray Tune", "tune_stack"),
    "stock": Workload(on_demo(SVM, optimizer="random", budget=40, seeds=1), "the stock stack", "tune_stack"),
}
