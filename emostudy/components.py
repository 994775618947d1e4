"""Every built-in component by name. A component's signature is its schema."""

import pkgutil
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Literal

from emostudy.errors import InputError, did_you_mean

Kind = Literal["optimizer", "pruner", "image step", "feature", "fitted step", "classifier"]
Spec = str | dict[str, Any]
"""A component as a study file gives it: `name` or `{name: {parameters}}`."""


@dataclass(frozen=True)
class Abilities:
    """What a built-in component declares about itself, with `@declare`, so that nobody asks for its name."""

    # An image step that gives every image one size, so that its output can be stored once and shared.
    crops: bool = False
    # An image step whose output is trained on beside its input.
    adds_view: bool = False
    # Takes a list of branches, whose features stand side by side.
    joins: bool = False
    # As many features leave as enter.
    keeps_width: bool = False
    # The parameter that, as a whole number, is the number of features that leave.
    width_parameter: str | None = None
    needs_subjects: bool = False
    # Tells the features of a `concat` apart, so no step before it may change their widths.
    needs_parts: bool = False
    # A `models.selection.VectorStep`, and the field of `Member` in which a classifier can take its vector.
    vector: Literal["weights", "mask"] | None = None
    # Its parameter `optimizer` takes a study's optimizer, or one of these names.
    inner_optimizers: tuple[str, ...] | None = None
    # Libraries that change its results, though it does not import them itself.
    libraries: tuple[str, ...] = ()
    # A feature's quicker form, from a list of images and the same parameters to a row for each.
    for_batch: Callable[..., Any] | None = None
    # From its parameters to the `problems.pretraining.Provenance` of the model that it runs.
    provenance: Callable[..., Any] | None = None
    # What holds in an exported model that is older than a parameter, where the default does not.
    former_defaults: dict[str, Any] = field(default_factory=dict)


def declare[Component](**declared: Any) -> Callable[[Component], Component]:
    def mark(component: Any) -> Any:
        component.abilities = Abilities(**declared)
        return component

    return mark


# Paths, not imports: a study loads only the libraries that it uses.
REGISTRY: dict[Kind, dict[str, str]] = {
    "optimizer": {
        "woa": "search.woa:Whale",
        "ga": "search.ga:Genetic",
        "pso": "search.pso:ParticleSwarm",
        "abc": "search.bee_colony:BeeColony",
        "firefly": "search.firefly:Firefly",
        "gwo": "search.gwo:GreyWolf",
        "slno": "search.slno:SeaLion",
        "gso": "search.gso:GalacticSwarm",
        "mslno": "search.mslno:ModifiedSeaLion",
        "ssd": "search.ssd:SocialSkiDriver",
        "de": "search.de:DifferentialEvolution",
        "lshade": "search.lshade:Lshade",
        "jso": "search.lshade:Jso",
        "random": "search.random_search:RandomSearch",
        "grid": "search.grid:Grid",
        "bo": "search.bayesian.optimizer:Bayesian",
        "tpe": "search.optuna_samplers:Tpe",
        "cmaes": "search.cma_es:CmaEs",
        "gp": "search.optuna_samplers:GaussianProcess",
        "nsga2": "search.optuna_samplers:Nsga2",
        "hyperopt": "search.hyperopt_tpe:Hyperopt",
        "none": "search.no_search:NoSearch",
    },
    "pruner": {
        "median": "search.median_pruner:MedianPruner",
        "race": "search.race_pruner:RacePruner",
        "halving": "search.halving_pruner:HalvingPruner",
    },
    "image step": {
        "face": "vision.face:face",
        "align": "vision.align:align",
        "resize": "vision.basic:resize",
        "equalize": "vision.basic:equalize",
        "mirror": "vision.basic:mirror",
        "homomorphic": "vision.homomorphic:homomorphic",
        "fapg": "vision.fapg:fapg",
    },
    "feature": {
        "pixels": "vision.basic:pixels",
        "lbp": "vision.lbp:lbp",
        "hog": "vision.hog:hog",
        "gabor": "vision.gabor:gabor",
        "sift": "vision.sift:sift",
        "dense_sift": "vision.dense_sift:dense_sift",
        "osift": "vision.osift:osift",
        "dwt": "vision.wavelets:dwt",
        "uwt": "vision.wavelets:uwt",
        "mltp": "vision.mltp:mltp",
        "glcm": "vision.glcm:glcm",
        "lesh": "vision.lesh:lesh",
        "landmarks": "vision.landmarks:landmarks",
        "embedding": "pretrained.embedding:embedding",
        "concat": "vision.basic:concat",
    },
    "fitted step": {
        "standardize": "models.scaling:Standardize",
        "minmax": "models.scaling:MinMax",
        "balance": "models.scaling:Balance",
        "places": "models.places:Places",
        "pca": "models.pca:Pca",
        "select": "models.selection:Select",
        "weight": "models.selection:Weight",
        "subject_center": "models.subject_center:SubjectCenter",
    },
    "classifier": {
        "knn": "models.knn:Knn",
        "svm": "models.svm:Svm",
        "ridge": "models.ridge:Ridge",
        "naive_bayes": "models.naive_bayes:NaiveBayes",
        "mlp": "models.mlp:Mlp",
        "dbn": "models.dbn:Dbn",
        "rfnn": "models.rfnn:Rfnn",
        "cnn": "models.deep.cnn:Cnn",
        "two_channel_cnn": "models.deep.two_channel_cnn:TwoChannelCnn",
        "mfedrl": "models.deep.mfedrl:Mfedrl",
        "resnet": "models.deep.resnet:ResNet",
        "finetune": "models.deep.finetune:FineTune",
    },
}
BUILT_IN: dict[str, Kind] = {name: kind for kind, names in REGISTRY.items() for name in names}

# Classes and functions that no module holds, such as a notebook's, by the name a study calls them.
unimportable: dict[str, Any] = {}


@cache
def _built_in(name: str) -> Any:
    return pkgutil.resolve_name(f"emostudy.{REGISTRY[BUILT_IN[name]][name]}")


def load(name: str) -> Any:
    """The class or function behind a built-in or dotted name."""
    if name in BUILT_IN:
        return _built_in(name)
    if name in unimportable:
        return unimportable[name]
    if "." not in name:
        raise InputError(f"unknown component '{name}'.{did_you_mean(name, BUILT_IN)}")
    try:
        return pkgutil.resolve_name(name)
    except Exception as error:
        raise InputError(f"cannot import '{name}': {type(error).__name__}: {error}") from error


def can_load(name: str) -> bool:
    """Whether text is the dotted name of a class or a function."""
    try:
        return "." in name and callable(load(name))
    except InputError:
        return False


@cache
def abilities(name: str) -> Abilities:
    return getattr(load(name), "abilities", Abilities()) if name in BUILT_IN else Abilities()


def is_ours(estimator: object) -> bool:
    return type(estimator).__module__.startswith("emostudy.")


def unpack(spec: Spec) -> tuple[str, dict[str, Any]]:
    """The name and the parameters of a component."""
    if isinstance(spec, str):
        return spec, {}
    ((name, parameters),) = spec.items()
    return name, dict(parameters or {})


def build(spec: Spec) -> Any:
    name, parameters = unpack(spec)
    return load(name)(**parameters)
