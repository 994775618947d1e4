"""From a study's arms to its runs, each keyed by all that the study says about it."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from emostudy import metrics
from emostudy.data.groups import group_ids, widest_unit
from emostudy.data.record import record_of
from emostudy.digests import digest
from emostudy.errors import InputError
from emostudy.footprint.touches import Touch
from emostudy.problems.baselines import baselines_among
from emostudy.problems.batched import BatchedFunctionRecipe, SuiteRecipe
from emostudy.problems.command import CommandRecipe
from emostudy.problems.fitting import is_random
from emostudy.problems.function import FunctionRecipe
from emostudy.problems.keys import Declarations, versions
from emostudy.problems.outside import OutsideRecipe, predictions_for
from emostudy.problems.pipeline import PipelineRecipe, TestFold
from emostudy.problems.populations import compiled_modules
from emostudy.problems.problem import Recipe, Run, RunKey
from emostudy.problems.run_settings import settings_of
from emostudy.problems.samples import Samples, check_score_by
from emostudy.problems.study_data import StudyData
from emostudy.problems.suitability import check_folds, check_steps
from emostudy.problems.witness import Witness
from emostudy.search.suites.task import Task
from emostudy.store.manifest import ArmRecord, Manifest
from emostudy.study.load import Arm, Study, check_run_count
from emostudy.study.template import content, steps_in
from emostudy.study.user_code import loaded_modules
from emostudy.study.wording import parameters_in_words, pipeline_in_words


@dataclass
class Plan:
    study: Study
    # Nothing comes from a cache that was written before.
    fresh: bool = False
    # Which of the seed counts of `seeds: auto` the runs are for.
    look: int = 0
    runs: list[Run] = field(default_factory=list)
    manifest: Manifest = field(init=False)
    # What is known to be used, by the key of a problem, and by those of a problem and its search.
    declared: dict[tuple[str, ...], set[Touch]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.witness = Witness(self.study.code)
        self._declarations = Declarations(self.witness)
        self.data = StudyData(self.witness, self._declarations, self.fresh)
        self._compares_searches = any(
            arm.variant.labels_under("optimizer", "budget", "start") for arm in self.study.arms
        )
        self._lay_out()
        code = self.study.code
        code.spares |= {name: each for name, each in loaded_modules().items() if name not in code.modules}

    def next_look(self) -> None:
        self.look += 1
        self._lay_out()

    def _lay_out(self) -> None:
        records, self.runs, self._most_runs = [], [], 0
        for arm in self.study.arms:
            with self.study.locating(arm):
                records.append(self._add_objective(arm) if arm.spec.objective else self._add_pipeline(arm))
        axes = list(dict.fromkeys(axis for arm in self.study.arms for axis in arm.axes))
        looks = list(self.study.arms[0].spec.looks)
        with self.study.source.locating():
            searched = [record.problem for record in records if record.searches]
            if looks and len(set(searched)) == len(searched):
                raise InputError(
                    "`seeds: auto` adds seeds until optimizers are told apart, and no two arms differ in "
                    "`optimizer` or `budget` alone. Give a number.",
                    ("seeds",),
                )
            baselines = baselines_among(self.study.arms[0].spec.baseline, records)
        self.manifest = Manifest(self.study.name, axes, records, baselines, versions(), looks=looks)

    def compiled_modules(self, runs: Iterable[Run]) -> set[str]:
        names = {run.arm for run in runs}
        arms = (arm for arm in self.study.arms if arm.name in names and not arm.spec.objective)
        return {each for arm in arms for each in compiled_modules(arm.template, arm.searches)}

    def _add_runs(
        self,
        arm: Arm,
        folds: list[tuple[Recipe, Any]],
        declared: set[Touch],
        maximize: bool,
        about: Any,
        seeded: bool = True,
        seeds: int | None = None,
    ) -> dict[str, Any]:
        """Adds the arm's runs, and returns the fields that every kind of arm has in the manifest.

        Unless its fit is `seeded`, a fold's trials serve all seeds, as does a run without a search.
        """
        spec, settings = arm.spec, settings_of(arm, maximize, seeded)
        seeds = seeds or spec.seeds_at(self.look, len(folds))
        self._most_runs += max(seeds, spec.seeds) * len(folds)
        check_run_count(self._most_runs)
        task = [
            about,
            content(arm.template),
            [each.name for each in arm.dimensions],
            list(spec.objectives.items()),
            settings.timeout,
        ]
        problem = _short(task, settings.on_tune, settings.cpus, settings.gpus)
        search = _short(settings.search_code, settings.starts)
        self.declared[problem,] = declared
        self.declared[problem, search] = self._declarations.of_search(arm)
        length = _short(settings.seconds) if settings.seconds else settings.budget
        for fold, (recipe, rows) in enumerate(folds):
            for seed in range(seeds):
                course = f"{seed if seeded or arm.searches else 0}.{length}"
                # How far a pruned trial gets depends on the trials before it, so it serves no other run.
                pool = _short(rows, seed if seeded else 0, [search, course] if settings.pruner else None)
                course += f".{settings.ensemble}" if settings.ensemble > 1 else ""
                self.runs.append(
                    Run(arm.name, seed, fold, str(RunKey(problem, pool, search, course)), recipe, settings)
                )
        return {
            "name": arm.name,
            "axes": arm.axes,
            "optimizer": arm.optimizer_name,
            "budget": 0 if settings.seconds else settings.budget,
            "seconds": settings.seconds,
            "objectives": spec.objectives if settings.aims else {},
            "maximize": maximize,
            "seeds": seeds,
            "folds": len(folds),
            "on_tune": settings.on_tune,
            "batched": settings.batched,
            "margin": spec.margin,
            "seeded": seeded or arm.searches,
            "problem": digest(task, [rows for _, rows in folds], spec.ensemble, spec.constraints),
            "ensemble": settings.ensemble,
            "starts": len(settings.starts),
            "constraints": list(settings.constraints),
            "choices": [each.name for each in arm.dimensions if each.kind == "choice"],
        }

    def _add_objective(self, arm: Arm) -> ArmRecord:
        objective = arm.spec.objective
        assert objective
        if arm.task:
            return self._add_task(arm, arm.task)
        name, aims = objective.title, tuple(arm.spec.objectives.values())
        maximize = aims[0]
        recipe: Recipe
        if objective.optuna:
            from emostudy.problems.optuna_objective import OptunaRecipe  # Optuna is slow to import

            recipe = OptunaRecipe(name, aims)
        elif objective.command:
            recipe = CommandRecipe(
                objective.words, self.study.code.folder, arm.template, arm.dimensions, len(aims)
            )
        else:
            kind = BatchedFunctionRecipe if objective.batch else FunctionRecipe
            recipe = kind(name, arm.template, arm.dimensions, len(aims))
        declared = self._declarations.of_objective(arm, recipe)
        common = self._add_runs(
            arm,
            [(recipe, None)],
            declared,
            maximize,
            [name, objective.words, objective.optuna, objective.batch],
        )
        # Where optimizers are compared, each space is a task for them. Otherwise the spaces compete.
        keys = ("objective", "space") if self._compares_searches else ("objective",)
        task = "/".join(arm.variant.labels_under(*keys)) or name
        space = parameters_in_words(arm.spec.space or {})
        return ArmRecord(
            **common,
            task=task,
            comparable=digest(task, name, objective.direction),
            method=f"{name} ({space})" if space else name,
            space=space,
            metric="value",
        )

    def _add_task(self, arm: Arm, task: Task) -> ArmRecord:
        recipe = SuiteRecipe(task)
        declared = self._declarations.of_objective(arm, recipe)
        return ArmRecord(
            **self._add_runs(arm, [(recipe, None)], declared, False, task.identity),
            task=task.name,
            comparable=task.identity,
            method=task.name,
            metric="value",
            suite=task.suite,
            precision=task.precision,
        )

    def recipe_of(self, arm: Arm, fold: TestFold) -> PipelineRecipe:
        context = digest(self.data.dataset_of(arm).digest, self.study.code.identity)
        return PipelineRecipe(
            arm.template,
            arm.dimensions,
            arm.spec.metric,
            fold,
            self.data.samples_input(arm),
            self.data.chain_inputs(arm),
            context,
            tuple(arm.spec.metrics[1:]),
        )

    def _add_pipeline(self, arm: Arm) -> ArmRecord:
        spec, dataset = arm.spec, self.data.dataset_of(arm)
        check_score_by(dataset, spec.score_by)
        if not arm.predictions:
            check_steps(arm, dataset)
        protocol, folds = self.data.protocol_of(arm)
        check_folds(arm, dataset, folds)
        clusters = group_ids(dataset, widest_unit(dataset))
        about = [dataset.digest, clusters, spec.metric, spec.score_by]
        data = record_of(dataset, protocol, spec.split, spec.score_by)
        tested = [fold.whole.held_out for fold in folds]
        return ArmRecord(
            **(self._add_outside_runs if arm.predictions else self._add_fitted_runs)(arm, folds, about),
            task="/".join(arm.variant.labels_under("data")) or dataset.name,
            comparable=digest(
                dataset.digest, tested, spec.metric, spec.score_by, data.leaks, *spec.metrics[1:]
            ),
            method=pipeline_in_words(spec.pipeline),
            metric=spec.metric,
            data=data,
            uses_test_subjects=any(step.abilities.needs_subjects for step in steps_in(arm.template)),
            test_clusters=len(np.unique(clusters[np.concatenate(tested)])),
        )

    def _add_fitted_runs(self, arm: Arm, folds: list[TestFold], about: list[Any]) -> dict[str, Any]:
        declared, first = self._declarations.of_pipeline(arm), self.recipe_of(arm, folds[0])
        recipes: list[tuple[Recipe, Any]] = [
            (
                PipelineRecipe(**{**vars(first), "fold": fold}),
                [part.key for part in (fold.whole, *fold.inner)],
            )
            for fold in folds
        ]
        seeded = any(is_random(step) for step in steps_in(arm.template) if not step.label_free)
        return self._add_runs(arm, recipes, declared, metrics.MAXIMIZE[arm.spec.metric], about, seeded)

    def _add_outside_runs(self, arm: Arm, folds: list[TestFold], about: list[Any]) -> dict[str, Any]:
        """Their training may have been random, so they count as seeded even where the file has one seed."""
        assert arm.predictions
        if arm.spec.metrics[1:]:
            raise InputError("outside predictions are scored by a single `metric`.", ("metric",))
        metric, tested = arm.spec.metric, [fold.whole.held_out for fold in folds]
        found = predictions_for(
            arm.predictions, Samples.of(self.data.dataset_of(arm), arm.spec.score_by), tested, metric
        )
        recipes: list[tuple[Recipe, Any]] = [
            (
                OutsideRecipe(self.data.samples_input(arm), rows, answers, metric),
                [rows, list(map(vars, answers))],
            )
            for rows, answers in zip(tested, found.answers, strict=True)
        ]
        declared, seeds = self._declarations.of_outside(), len(found.answers[0]) if found.has_seeds else None
        common = self._add_runs(arm, recipes, declared, metrics.MAXIMIZE[metric], about, seeds=seeds)
        return {**common, "outside": True}


def _short(*parts: Any) -> str:
    return digest(*parts)[:16]
