"""An arm on all of its data: the run that searches it, and the fit that makes the model."""

import math
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from emostudy.data.dataset import Dataset
from emostudy.data.splits import search_folds
from emostudy.data.training_record import TrainingRecord
from emostudy.digests import digest
from emostudy.export import storage
from emostudy.export.exposure import Exposure
from emostudy.export.framing import Framing
from emostudy.export.model import FittedPipeline, Model, chains_of
from emostudy.problems.chains import Pipeline
from emostudy.problems.folds import Part
from emostudy.problems.pipeline import PipelineProblem, PipelineRecipe, TestFold
from emostudy.problems.plan import Plan
from emostudy.problems.problem import Final, Run, Trial
from emostudy.study.load import Arm
from emostudy.study.user_code import UserCode, loaded_modules, own_names

CHECKED_SAMPLES = 16


class _Search(PipelineProblem):
    def finish(self, best: Trial) -> Final:
        """Nothing is left to test on. The run's row tells which trial to fit."""
        return Final(math.nan)


class _SearchRecipe(PipelineRecipe):
    def open(self, inputs: Any, seed: int) -> PipelineProblem:
        return _Search(self, super().open(inputs, seed).preparer)


def run_on_all_data(plan: Plan, arm: Arm) -> Run:
    """Like the arm's first run, with the same optimizer, budget and kind of inner folds."""
    dataset, spec = plan.data.dataset_of(arm), arm.spec
    first = next(run for run in plan.runs if run.arm == arm.name)
    with plan.study.locating(arm):
        pairs = search_folds(dataset, spec.split, spec.validation) if arm.searches else []
    rows, inner = np.arange(len(dataset)), [Part(*pair) for pair in pairs]
    # Steps refuse an empty held-out part. This one is never scored.
    fold = TestFold(Part(rows, rows[:1]), inner, digest(dataset.sample_digests))
    pool = digest("export", first.key, [part.key for part in inner])[:16]
    return replace(first.keyed(pool=pool), recipe=_SearchRecipe(**vars(plan.recipe_of(arm, fold))))


def fit_model(
    plan: Plan, arm: Arm, problem: Any, best: Trial, on_epoch: Callable[[dict[str, float]], bool]
) -> tuple[Model, Exposure]:
    """Fits the trial on the problem's training part, with the very steps of a run's final fit."""
    dataset, train = plan.data.dataset_of(arm), problem.recipe.fold.whole.train
    images = None if dataset.images is None else dataset.images.take(train)
    members, keepers = [], []
    for trial in best.members:
        pipeline = problem.pipeline(trial)
        exposure = Exposure.of(None if images is None else images[0], pipeline.chains)
        members.append(_fitted(problem, pipeline, trial.seed, exposure, on_epoch))
        keepers += exposure.keepers
    assert arm.spec.data
    model = Model(
        classes=list(dataset.classes),
        present=np.unique(dataset.labels[train]).tolist(),
        members=members,
        code=_code_reached(plan.study.code, [storage.describe(each.pipeline) for each in members]),
        framing=None
        if images is None
        else Framing.measure(images, chains_of(members), dataset.clips is not None),
        columns=list(dataset.feature_columns) if images is None else None,
        width=None if dataset.features is None else dataset.features.shape[1],
        follows_tracks=_has_long_tracks(dataset),
        frame_rate=arm.spec.data.frame_rate,
        trained_on=None if images is None else TrainingRecord.of(dataset.take(train)),
    )
    return model, replace(exposure, keepers=keepers)


def _fitted(
    problem: Any,
    pipeline: Pipeline,
    seed: int,
    exposure: Exposure,
    on_epoch: Callable[[dict[str, float]], bool],
) -> FittedPipeline:
    prepared, estimators = problem.preparer.unfitted(pipeline, problem.recipe.fold.whole), []
    for step in pipeline.fitted:
        given, prepared = prepared.train.values, problem.preparer.after(prepared, step)
        estimators.append(prepared.estimator)
        exposure.observe(step, prepared.estimator, given, prepared.train.values)
    classifier = problem.fitted_classifier(pipeline, prepared, seed, on_epoch)
    exposure.observe(pipeline.classifier, classifier, prepared.train.values)
    return FittedPipeline(pipeline, [*estimators, classifier])


def _has_long_tracks(dataset: Dataset) -> bool:
    return dataset.tracks is not None and len(np.unique(dataset.tracks)) < len(dataset)


def _code_reached(snapshot: UserCode, described: Any) -> UserCode:
    """The user's modules that this pipeline can need, so that no other is passed on."""
    reached = {each for name in own_names(described) for each in snapshot.reach.get(name, ())}
    # Some come to light only when they are imported.
    others = set().union(*snapshot.reach.values()) - reached
    found = {name: module for name, module in loaded_modules().items() if name not in others}
    modules = {name: snapshot.modules[name] for name in sorted(reached) if name in snapshot.modules}
    return UserCode(snapshot.folder, modules | found if modules else {})


def check_saved(model: Model, folder: Path, problem: Any) -> None:
    """Loads the folder again, since a user's estimator may hold something that saving loses."""
    checked = problem.recipe.fold.whole.train[:CHECKED_SAMPLES]
    given = [problem.preparer.rows(each.pipeline, checked) for each in model.members]
    for rows in given:
        rows.values.setflags(write=False)

    def answer(of: Model) -> np.ndarray:
        return of.probabilities(lambda member: given[of.members.index(member)])

    expected = answer(model)
    is_repeatable = np.array_equal(expected, answer(model))
    found = answer(storage.load(folder, trust=True))
    if is_repeatable and not np.allclose(found, expected, atol=1e-5):
        raise ValueError("the saved model predicts otherwise than the fitted one, so saving loses some state")
