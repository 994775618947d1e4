"""What a result is known to rest on before anything runs: built-in components, libraries and weights."""

import platform
import sys
from collections.abc import Iterable
from functools import cache
from typing import Any

from emostudy import components
from emostudy.digests import digest, library_version
from emostudy.errors import InputError
from emostudy.footprint.touches import Touch
from emostudy.installation import require_torch
from emostudy.problems.chains import Chain, names_in
from emostudy.problems.witness import Witness
from emostudy.search.optimizer import is_sampler
from emostudy.search.pruner import has_rungs
from emostudy.search.session import ANY_SAMPLER
from emostudy.study.load import Arm
from emostudy.study.signatures import USER_NETWORK, signature_of
from emostudy.study.template import Step, content, extremes, steps_in
from emostudy.study.user_code import own_names

# The modules between a component and its result. An edit anywhere else recomputes nothing.
OF_FEATURES = ("problems.chains", "problems.features")
OF_EVERY_RUN = (
    *("digests", "seeding", "engine.loop", "engine.books.book"),
    *("problems.problem", "search.space", "study.template"),
)
OF_PIPELINES = (
    *OF_EVERY_RUN,
    *OF_FEATURES,
    "engine.books.trials",
    "metrics",
    *(f"problems.{name}" for name in ("candidate", "fitting", "folds", "measures", "pipeline")),
    *(f"problems.{name}" for name in ("populations", "samples", "vectors")),
)
# Those that a study's report names, and that the nodes of a cluster must agree on.
LIBRARIES = (
    "numpy",
    "scipy",
    "scikit-learn",
    "torch",
    "numba",
    "opencv-contrib-python-headless",
    "Pillow",
    "PyWavelets",
    "optuna",
    "hyperopt",
    "greenlet",
    "transformers",
    "dlib-bin",
)


@cache
def versions() -> dict[str, str]:
    found = {name: library_version(name) for name in ("emostudy", *LIBRARIES)}
    return {"python": platform.python_version(), **{name: each for name, each in found.items() if each}}


def problem_names(arm: Arm) -> tuple[str, ...]:
    """The dotted names that the arm's trials may load."""
    objective = arm.spec.objective
    return own_names([content(arm.template), objective and (objective.function or objective.optuna)])


class Declarations:
    def __init__(self, witness: Witness) -> None:
        self._witness, self._code = witness, witness.code
        self._weights: dict[str, str] = {}

    def of_objective(self, arm: Arm, recipe: object) -> set[Touch]:
        assert arm.spec.objective
        source = type(arm.task).__module__ if arm.task else arm.spec.objective.title
        book = "generations" if arm.batched else "trials"
        own = type(recipe).__module__.removeprefix("emostudy.")
        core = (*OF_EVERY_RUN, f"engine.books.{book}", "problems.function", own)
        ours = [source] if source.startswith("emostudy.") else []
        ours += ["optuna"] if arm.spec.objective.optuna else []
        return self._of_names(problem_names(arm)) | self._of_core(core, *ours)

    def of_pipeline(self, arm: Arm) -> set[Touch]:
        found = self._of_names(problem_names(arm))
        for step in steps_in(arm.template):
            try:
                found |= self._of_step(step)
            except InputError as error:
                raise InputError(str(error), step.key) from error
        reads_images = any(step.label_free or step.trains_by_epochs for step in steps_in(arm.template))
        return found | self._of_core(OF_PIPELINES, *(["emostudy.data.images"] if reads_images else []))

    def of_outside(self) -> set[Touch]:
        return self._of_core((*OF_EVERY_RUN, "metrics", "problems.samples", "problems.outside"))

    def of_search(self, arm: Arm) -> set[Touch]:
        specs = [spec for spec in (arm.optimizer, arm.pruner) if spec and arm.searches]
        drivers = ["emostudy.search.session"]
        drivers += ["emostudy.search.growing"] if arm.spec.objective and arm.spec.objective.optuna else []
        found = self._witness.installed.behind(drivers if specs else [])
        if arm.searches and arm.pruner and has_rungs(components.load(components.unpack(arm.pruner)[0])):
            found |= self._of_core(["engine.books.rungs"])
        if len(arm.spec.objectives) > 1:
            found |= self._of_core(["engine.books.fronts", "fronts"])
        return found.union(
            self._of_names(own_names([specs, arm.spec.constraints if arm.searches else []])),
            *(self._of_component(*components.unpack(each)) for each in specs),
        )

    def of_chain(self, chain: Chain) -> set[Touch]:
        steps = names_in(chain)
        found = self._of_core(OF_FEATURES, "emostudy.data.images") | self._of_names(
            own_names(list(map(list, steps)))
        )
        return found.union(*(self._of_component(name, params) for name, params in steps))

    def _of_core(self, modules: Iterable[str], *imported: str) -> set[Touch]:
        installed = self._witness.installed
        found = {installed.library("Python"), *(installed.source(f"emostudy.{name}") for name in modules)}
        return found | installed.behind(["numpy", *imported])

    def _of_step(self, step: Step) -> set[Touch]:
        found = set().union(*(self._of_component(step.name, params) for params in extremes(step.params)))
        if step.trains_by_epochs and step.name not in components.BUILT_IN:
            found |= self._witness.installed.behind([USER_NETWORK])
        return found

    def _of_component(self, name: str, params: dict[str, Any]) -> set[Touch]:
        if name not in components.BUILT_IN:
            name = ANY_SAMPLER if is_sampler(components.load(name)) else name
            return self._witness.installed.behind([name] if name.startswith("emostudy.") else [])
        component, abilities = components.load(name), components.abilities(name)
        if "torch" in abilities.libraries:
            require_torch(f"`{name}`")
        found = self._witness.installed.behind([component.__module__, *abilities.libraries])
        if abilities.inner_optimizers is not None:
            inner = params.get("optimizer", signature_of(component).parameters["optimizer"].default)
            if (optimizer := components.unpack(inner))[0] not in abilities.inner_optimizers:
                found |= self._of_component(*optimizer)
        # It also checks that the optional library is there.
        if require := getattr(sys.modules[component.__module__], "require", None):
            if (key := digest(name, params)) not in self._weights:
                self._weights[key] = require(**params)
            found.add(Touch("weights", f"`{name}`", self._weights[key]))
        if abilities.provenance:
            model = abilities.provenance(**params)
            found |= self._witness.installed.behind(model.modules)
            found = found.union(*(self._of_component(*step) for step in model.steps))
            if model.arithmetic:
                found.add(Touch("arithmetic", f"`{name}`", model.arithmetic))
        return found

    def _of_names(self, names: Iterable[str]) -> set[Touch]:
        """A name's own module. What that imports is seen when it runs, except for a notebook's object."""
        found: set[Touch] = set()
        for name in names:
            if name in self._code.fingerprints:
                found |= {Touch("object", name, self._code.fingerprints[name])}
                found |= self._code.touches(self._code.reach[name])
            else:
                own = (each for each in self._code.reach.get(name, ()) if f"{name}.".startswith(f"{each}."))
                found |= self._code.touches(own)
        return self._witness.completed(found)
