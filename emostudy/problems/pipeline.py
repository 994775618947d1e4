"""A pipeline on data as a problem: trials are scored on inner folds, the best one on the test part."""

import math
import time
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from itertools import groupby
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from emostudy import components, metrics
from emostudy.digests import seed_from
from emostudy.footprint import watching
from emostudy.footprint.touches import Touch
from emostudy.models.deep.pause import Pause
from emostudy.problems import activity, fitting
from emostudy.problems.candidate import Candidate
from emostudy.problems.chains import Chain, Pipeline
from emostudy.problems.failures import trial_error
from emostudy.problems.folds import Part, Prepared, Preparer
from emostudy.problems.measures import size_of
from emostudy.problems.populations import compiled_modules, score_together
from emostudy.problems.problem import Final, Paused, Trial
from emostudy.problems.rehearsal import seconds_per_sample
from emostudy.problems.vectors import vector_dimensions
from emostudy.search.pruner import Pruner, sees_epochs
from emostudy.search.space import Dimension, Space
from emostudy.store.records import Outcome
from emostudy.study.template import fill, steps_in

# A latency that is searched is the least of so many.
TIMINGS = 3


@dataclass(frozen=True)
class TestFold:
    whole: Part
    inner: list[Part]
    # Of the training samples alone. With the seed, it starts the run's random stream.
    training_digest: str


@dataclass(frozen=True)
class PipelineRecipe:
    """One arm on one test fold."""

    template: Any
    dimensions: list[Dimension]
    metric: str
    fold: TestFold
    # The names of the inputs.
    samples: str
    chains: dict[Chain, str]
    context: str
    # Further objectives: metrics, or `metrics.COSTS`.
    others: tuple[str, ...] = ()

    @property
    def inputs(self) -> list[str]:
        return [self.samples, *self.chains.values()]

    def open(self, inputs: Mapping[str, Any], seed: int) -> PipelineProblem:
        # So that no trial's cost or timeout includes it.
        for step in steps_in(self.template):
            if not step.label_free:
                components.load(step.name)
        for module in compiled_modules(self.template, searches=bool(self.fold.inner)):
            import_module(module)
        ready = {chain: inputs[name] for chain, name in self.chains.items()}
        watching.note(touch for features in ready.values() for touch in features.used)
        run_seed = seed_from(seed, self.fold.training_digest)
        return PipelineProblem(self, Preparer(inputs[self.samples], ready, self.context, run_seed))


class PipelineProblem:
    def __init__(self, recipe: PipelineRecipe, preparer: Preparer) -> None:
        self.recipe = recipe
        self.preparer = preparer
        self.samples = preparer.samples
        self.seed = preparer.run_seed
        self.maximize = metrics.MAXIMIZE[recipe.metric]
        parts = [recipe.fold.whole, *recipe.fold.inner]
        self.space = Space(
            [*recipe.dimensions, *vector_dimensions(recipe.template, recipe.dimensions, preparer, parts)]
        )

    def pipeline(self, trial: Trial) -> Pipeline:
        return Pipeline.of(fill(self.recipe.template, trial.params))

    def _fits_in_populations(self, candidate: Candidate) -> bool:
        """A population gives no fitted model to measure."""
        classifier = components.load(candidate.pipeline.classifier.name)
        return hasattr(classifier, "score_population") and {*self.recipe.others}.isdisjoint(metrics.COSTS)

    def score(self, trials: Sequence[Trial], pruner: Pruner | None) -> Iterator[Outcome | Paused]:
        candidates = [
            Candidate(
                self.pipeline(each), each.seed, pruner, Pause(each.until, each.saved) if each.until else None
            )
            for each in trials
        ]
        together = all(map(self._fits_in_populations, candidates))
        inner = list(enumerate(self.recipe.fold.inner))
        for batch in [candidates] if together else [[each] for each in candidates]:
            started = time.perf_counter()
            pause = batch[0].pause if batch[0].pause and batch[0].pause.until < 1 else None
            for parts in [inner[:1]] if pause else [[each] for each in inner] if pruner else [inner]:
                self._advance([each for each in batch if each.status == "done"], parts)
            seconds = (time.perf_counter() - started) / len(batch)
            for each in batch:
                progress = each.checkpoints or None, each.curves or None
                outcome = Outcome(
                    each.means,
                    each.status,
                    each.error,
                    *progress,
                    seconds,
                    len(each.scores) / len(inner),
                    each.converged,
                )
                if pause and pause.saved and each.status == "done":
                    yield Paused(
                        outcome._replace(status="pruned", fidelity=pause.until / len(inner)), pause.saved
                    )
                else:
                    yield outcome

    def _advance(self, candidates: list[Candidate], parts: list[tuple[int, Part]]) -> None:
        """Scores the candidates on some inner folds. One that raises is found by scoring each alone."""
        try:
            found = self._probabilities(candidates, parts)
        except (Exception, SystemExit) as error:
            if len(candidates) == 1:
                candidates[0].status, candidates[0].error = "failed", trial_error(error)
                return
            for each in candidates:
                self._advance([each], parts)
            return
        for each in candidates:
            for at, ((_, part), probabilities) in enumerate(
                zip(parts, found[each], strict=True), -len(parts)
            ):
                score = metric = self._metric(part.held_out, probabilities)
                for step in each.vector_steps.values():
                    score = step.penalised(score, self.maximize)
                others = self._other_objectives(part, probabilities, each.costs[at] if each.costs else {})
                each.scores.append((score, *others, metric))
            if not math.isfinite(so_far := each.means[0]):
                each.status, each.error = "failed", "the classifier's probabilities are not finite"
            elif not all(map(math.isfinite, each.means)):
                each.status, each.error = "failed", "the model cannot be pickled, so its size is unknown"
            unfinished = len(each.scores) < len(self.recipe.fold.inner)
            each.reach(f"fold {parts[-1][0]}", -so_far if self.maximize else so_far, may_stop=unfinished)

    def _probabilities(
        self, candidates: list[Candidate], parts: list[tuple[int, Part]]
    ) -> dict[Candidate, list[np.ndarray]]:
        found: dict[Candidate, list[np.ndarray]] = {}
        by_classifier = sorted(candidates, key=lambda each: each.pipeline.classifier.name)
        for _, (*group,) in groupby(by_classifier, key=lambda each: each.pipeline.classifier.name):
            if self._fits_in_populations(group[0]):
                found |= score_together(self.preparer, group, [part for _, part in parts])
                continue
            for each in group:
                found[each] = [self._fit_alone(each, part, f"fold {number}") for number, part in parts]
        return found

    def _fit_alone(self, candidate: Candidate, part: Part, title: str) -> np.ndarray:
        def on_epoch(measured: dict[str, float]) -> bool:
            for name, value in measured.items():
                candidate.curves.setdefault(f"{title}/{name}", []).append(value)
            # The best so far, since the network of the best epoch is the one that is kept.
            if "score" in measured:
                losses, measure = [-score for score in candidate.curves[f"{title}/score"]], "accuracy"
            else:
                # Each kind of network has a training loss of its own.
                losses, measure = candidate.curves[f"{title}/loss"], f"{pipeline.classifier.name} loss"
            activity.tell(f"epoch {len(losses):,}")
            if sees_epochs(candidate.pruner):
                candidate.reach(f"{title} epoch {len(losses)} {measure}", min(losses))
            return candidate.status == "pruned"

        pipeline = candidate.pipeline
        prepared = self.preparer.prepared(pipeline, part, pipeline.fitted)
        if pipeline.classifier.trains_by_epochs:
            from emostudy.models.deep.hardware import precision

            watching.note([Touch("precision", "", precision())])
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", ConvergenceWarning)
            model = self.fitted_classifier(
                pipeline, prepared, candidate.seed, self._watcher(candidate, part, on_epoch)
            )
        if any(issubclass(each.category, ConvergenceWarning) for each in caught):
            candidate.converged = False
        times = []
        for _ in range(TIMINGS if "latency" in self.recipe.others else 1):
            started = time.perf_counter()
            found = fitting.class_probabilities(
                model, prepared.held_out, prepared.present, len(self.samples.classes)
            )
            times.append(time.perf_counter() - started)
        latency = self.preparer.seconds_per_image(pipeline) + (prepared.seconds + min(times)) / len(found)
        candidate.costs.append({"size": prepared.size + size_of(model), "latency": latency})
        return found

    def _watcher(self, candidate: Candidate, part: Part, on_epoch: Any) -> Any:
        if not candidate.pause or part is not self.recipe.fold.inner[0]:
            return on_epoch
        candidate.pause.on_epoch = on_epoch
        return candidate.pause

    def fitted_classifier(self, pipeline: Pipeline, prepared: Prepared, seed: int, on_epoch: Any) -> Any:
        model = fitting.build(pipeline.classifier, seed, self.samples.classes)
        more = {"shared": prepared.fold.shared} if pipeline.classifier.name in components.BUILT_IN else {}
        return fitting.fit(model, prepared.train, prepared.labels, on_epoch=on_epoch, **more)

    def _other_objectives(
        self, part: Part, probabilities: np.ndarray, costs: dict[str, float]
    ) -> list[float]:
        return [
            costs[name] if name in metrics.COSTS else self._metric(part.held_out, probabilities, name)
            for name in self.recipe.others
        ]

    def _metric(self, rows: np.ndarray, probabilities: np.ndarray, metric: str | None = None) -> float:
        rows, probabilities = self.samples.by_unit(rows, probabilities)
        return metrics.score(metric or self.recipe.metric, self.samples.labels[rows], probabilities)

    def finish(self, best: Trial) -> Final:
        part = self.recipe.fold.whole
        members = [Candidate(self.pipeline(each), each.seed) for each in best.members]
        fitted = [self._fit_alone(each, part, "refit") for each in members]
        front = [
            [self._metric(part.held_out, found), *self._other_objectives(part, found, each.costs[0])]
            for each, found in zip(members, fitted, strict=True)
            if self.recipe.others
        ]
        # Of a front, the trial with the best score stands for the run.
        if front:
            del members[1:], fitted[1:]
        probabilities = fitting.averaged(fitted)
        if not np.isfinite(
            [test_score := self._metric(part.held_out, probabilities), *np.ravel(front)]
        ).all():
            raise ValueError("the refitted classifier's probabilities are not finite")
        final = Final(test_score, front=front, curves=members[0].curves or None)
        final.predictions = self.samples.prediction_columns(
            *self.samples.by_unit(part.held_out, probabilities)
        )
        final.converged = all(each.converged for each in members)
        for chain in (chain for each in members for chain in each.pipeline.chains):
            for note, count in self.preparer.features(chain).notes.items():
                final.notes[note] = max(count, final.notes.get(note, 0))
        # The features that one member keeps would understate what an ensemble needs.
        if not members[1:]:
            final.details |= self._details(members[0], part)
        final.details |= {name: sum(each.costs[0][name] for each in members) for name in metrics.COSTS}
        return final

    def _details(self, candidate: Candidate, part: Part) -> dict[str, int]:
        details: dict[str, int] = {}
        pipeline = candidate.pipeline
        for at, step in candidate.vector_steps.items():
            before = self.preparer.prepared(pipeline, part, pipeline.fitted[:at])
            details |= step.details(before.train.values.shape[1])
        return details

    def rehearse(self, trial: Trial) -> tuple[float, float] | None:
        pipeline, fold = self.pipeline(trial), self.recipe.fold
        if not pipeline.classifier.trains_by_epochs:
            # Loads the libraries and fits the shared steps, which a worker does once for many runs.
            list(self.score([trial], None)) if fold.inner else self.finish(trial)
            return None

        def fit(rows: np.ndarray, on_epoch: Any) -> Any:
            prepared = self.preparer.unfitted(pipeline, Part(rows, rows[:1]))
            return self.fitted_classifier(pipeline, prepared, trial.seed, on_epoch)

        per_sample = seconds_per_sample(fit, train := fold.whole.train)
        return per_sample * sum(len(part.train) for part in fold.inner), per_sample * len(train)
