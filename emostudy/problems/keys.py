"""What identifies the code behind a result: ours, the user's, the libraries and pretrained weights."""

import platform
import sys
from functools import cache
from typing import Any

from emostudy import components
from emostudy.data.dataset import Dataset
from emostudy.digests import digest, library_version, source_digest
from emostudy.errors import InputError
from emostudy.problems.chains import Chain, names_in
from emostudy.study.load import Arm
from emostudy.study.template import content, extremes, steps_in
from emostudy.study.user_code import UserCode

# An edit anywhere else, such as the report, recomputes nothing.
FEATURE_SOURCE = ("search", "vision", "problems/chains.py", "problems/features.py")
RUN_SOURCE = (
    "search",
    "vision",
    "models",
    "data",
    "problems",
    "metrics.py",
    "digests.py",
    "study/template.py",
    "engine/loop.py",
)
LIBRARIES = (
    "numpy",
    "scipy",
    "scikit-learn",
    "scikit-image",
    "torch",
    "numba",
    "opencv-python-headless",
    "Pillow",
    "PyWavelets",
    "optuna",
    "cmaes",
    "hyperopt",
)


@cache
def versions() -> dict[str, str]:
    found = {name: library_version(name) for name in ("emostudy", *LIBRARIES)}
    return {"python": platform.python_version(), **{name: each for name, each in found.items() if each}}


class Keys:
    def __init__(self, code: UserCode) -> None:
        self._code = code
        self._weights: dict[str, str | None] = {}

    def of_chain(self, dataset: Dataset, chain: Chain) -> str:
        steps = names_in(chain)
        weights = [self._require(name, params) for name, params in steps]
        own = self._code.digest_of([list(step) for step in steps])
        return digest(dataset.content_digest, chain, weights, own, source_digest(*FEATURE_SOURCE), versions())

    def of_problem(self, arm: Arm) -> str:
        """The code that scores the arm's trials; its optimizer is keyed apart."""
        weights: set[str | None] = set()
        for step in steps_in(arm.template):
            try:
                weights.update(self._require(step.name, params) for params in extremes(step.params))
            except InputError as error:
                raise InputError(str(error), step.key) from error
        own = self._code.digest_of(
            [content(arm.template), arm.spec.objective and arm.spec.objective.function]
        )
        return digest(sorted(filter(None, weights)), own, source_digest(*RUN_SOURCE), versions())

    def _require(self, name: str, params: dict[str, Any]) -> str | None:
        """Checks that a built-in feature has its optional library, and identifies its weights."""
        if components.BUILT_IN.get(name) != "feature":
            return None
        if (key := digest(name, params)) not in self._weights:
            require = getattr(sys.modules[components.load(name).__module__], "require", None)
            self._weights[key] = require(**params) if require else None
        return self._weights[key]
