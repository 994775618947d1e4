"""Takes a training part and its held-out part through the steps before the classifier, reusing work."""

import time
from collections import OrderedDict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from emostudy import components
from emostudy.digests import digest, seed_from
from emostudy.footprint import watching
from emostudy.models.generation import SharedFold
from emostudy.problems import fitting
from emostudy.problems.chains import Chain, Pipeline
from emostudy.problems.features import Features, extend, in_this_process
from emostudy.problems.fitting import Rows
from emostudy.problems.measures import size_of
from emostudy.problems.samples import Samples
from emostudy.study.template import Step

MEMORY_BYTES = 1 << 30
MEMORY_ENTRIES = 256
# Even past the limit: a trial cycles through its inner folds, and would otherwise never hit.
FEWEST_ENTRIES = 3


@dataclass(frozen=True)
class Part:
    """Row numbers to fit on, and row numbers to score."""

    train: np.ndarray
    held_out: np.ndarray

    @cached_property
    def key(self) -> str:
        return digest(self.train, self.held_out)


@dataclass(frozen=True)
class Prepared:
    train: Rows
    labels: np.ndarray
    held_out: Rows
    # The last step that was fitted, for those who keep it.
    estimator: Any = None
    # Of all the steps that were fitted: their bytes, and their seconds on the held-out rows.
    size: float = 0
    seconds: float = 0.0

    @cached_property
    def fold(self) -> SharedFold:
        return SharedFold(self.train.values, np.tile(self.labels, self.train.views), self.held_out.values)

    @cached_property
    def present(self) -> np.ndarray:
        return np.unique(self.labels)


# One per worker process, for all its runs.
_memory: OrderedDict[Any, Any] = OrderedDict()


def _size(kept: Prepared | Features) -> int:
    if isinstance(kept, Features):
        return getattr(kept.values, "nbytes", 0)
    return sum(
        array.nbytes for array in (kept.train.values, kept.held_out.values, *kept.fold.shared.values())
    )


def _remember[Kept: (Prepared, Features)](key: Any, compute: Callable[[], Kept]) -> Kept:
    # Work that users' code had a part in serves only the recording that saw it being done.
    if (recording := watching.active()) and recording.watched:
        key = key, recording
    if key in _memory:
        _memory.move_to_end(key)
        return _memory[key]
    kept = _memory[key] = compute()
    total = sum(map(_size, _memory.values()))
    while len(_memory) > FEWEST_ENTRIES and (total > MEMORY_BYTES or len(_memory) > MEMORY_ENTRIES):
        total -= _size(_memory.popitem(last=False)[1])
    return kept


@dataclass(frozen=True)
class Preparer:
    samples: Samples
    ready: dict[Chain, Features]
    # Stands for the data and the code, so that remembered work is never served to another study.
    context: str
    run_seed: int

    def features(self, chain: Chain) -> Features:
        """A chain that was not prepared, because its parameters are searched, is computed here."""
        if chain in self.ready:
            return self.ready[chain]
        start = max((each for each in self.ready if chain[: len(each)] == each), key=len)
        return _remember((self.context, chain), lambda: self._extended(start, chain[len(start) :]))

    def _extended(self, start: Chain, rest: Chain) -> Features:
        return extend(self.ready[start], [rest], in_this_process)[0]

    def _output(self, chain: Chain) -> np.ndarray:
        values = self.features(chain).checked()
        if isinstance(values, np.ndarray):
            return values
        return _remember((self.context, chain), lambda: self._extended((), ())).checked()

    def seconds_per_image(self, pipeline: Pipeline) -> float:
        """Of the label-free steps. What chains share at their start counts once."""
        steps = (
            (chain, *each) for chain in pipeline.chains for each in enumerate(self.features(chain).seconds)
        )
        return sum({chain[: at + 1]: seconds for chain, at, seconds in steps}.values())

    def rows(self, pipeline: Pipeline, rows: np.ndarray) -> Rows:
        return fitting.gather(pipeline, lambda chain: self._output(chain)[rows], self.samples.ids_of(rows))

    def unfitted(self, pipeline: Pipeline, part: Part) -> Prepared:
        labels = self.samples.labels[part.train]
        return Prepared(self.rows(pipeline, part.train), labels, self.rows(pipeline, part.held_out))

    def after(self, given: Prepared, step: Step) -> Prepared:
        more = {"shared": given.fold.shared} if step.searched and step.name in components.BUILT_IN else {}
        estimator = fitting.build(step, seed_from(self.run_seed, step.name), self.samples.classes)
        fitting.fit(estimator, given.train, given.labels, **more)
        train, started = fitting.transform(estimator, given.train), time.perf_counter()
        held_out = fitting.transform(estimator, given.held_out)
        seconds = given.seconds + time.perf_counter() - started
        return Prepared(train, given.labels, held_out, estimator, given.size + size_of(estimator), seconds)

    def prepared(self, pipeline: Pipeline, part: Part, steps: Sequence[Step]) -> Prepared:
        return self.prepared_parts(pipeline, [part], steps)[0]

    def prepared_parts(self, pipeline: Pipeline, parts: list[Part], steps: Sequence[Step]) -> list[Prepared]:
        """Each part after `steps`. What comes before a searched step is kept for the next trial."""

        def compute(part: Part) -> Prepared:
            shared = next((at for at in range(len(steps) - 1, -1, -1) if steps[at].searched), None)
            result = (
                self.unfitted(pipeline, part)
                if shared is None
                else self.prepared(pipeline, part, steps[:shared])
            )
            for step in steps[shared:]:
                result = self.after(result, step)
            return replace(result, estimator=None) if result.estimator is not None else result

        if any("vector" in step.params for step in steps) or pipeline.classifier.trains_by_epochs:
            return list(map(compute, parts))
        # A searched step may take another way to its result, so that trials can share it.
        links = tuple((step.link, step.searched, fitting.is_random(step) and self.run_seed) for step in steps)
        return [
            _remember((self.context, each.key, pipeline.views, links), partial(compute, each))
            for each in parts
        ]
