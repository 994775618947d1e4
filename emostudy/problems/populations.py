"""Hands many trials to a classifier that scores them at once."""

from typing import Any

import numpy as np

from emostudy import components
from emostudy.models.generation import Member
from emostudy.problems import fitting
from emostudy.problems.candidate import Candidate
from emostudy.problems.folds import Part, Prepared, Preparer
from emostudy.study.template import steps_in


def compiled_modules(template: Any, searches: bool) -> set[str]:
    """Those that the built-in models will need. Importing one compiles it, or loads it from the cache."""
    steps = [step for step in steps_in(template) if not step.label_free and step.name in components.BUILT_IN]
    masked = any(step.abilities.vector == "mask" for step in steps)
    models = (components.load(step.name) for step in steps)
    askable = (model for model in models if hasattr(model, "compiled_modules"))
    return {module for model in askable for module in model.compiled_modules(searches, masked)}


def score_together(
    preparer: Preparer, candidates: list[Candidate], parts: list[Part]
) -> dict[Candidate, list[np.ndarray]]:
    """Each candidate's probabilities on each part. They have the same kind of classifier."""
    fits = [(each, *fit) for each in candidates for fit in _members(preparer, each, parts)]
    classifier = components.load(candidates[0].pipeline.classifier.name)
    scored = classifier.score_population([member for _, member, _ in fits])
    found: dict[Candidate, list[np.ndarray]] = {each: [] for each in candidates}
    classes = len(preparer.samples.classes)
    for (each, member, prepared), probabilities in zip(fits, scored, strict=True):
        each.converged &= member.converged
        found[each].append(fitting.spread(probabilities, prepared.present, classes, prepared.train.views))
    return found


def _members(preparer: Preparer, candidate: Candidate, parts: list[Part]) -> list[tuple[Member, Prepared]]:
    """Last steps with a vector are left to the classifier, which applies a generation's at once."""
    pipeline, last, members = candidate.pipeline, {}, []
    steps = list(pipeline.fitted)
    for slot in ("mask", "weights"):
        if steps and steps[-1].abilities.vector == slot:
            steps.pop()
            last[slot] = candidate.vector_steps[len(steps)]
    for prepared in preparer.prepared_parts(pipeline, parts, steps):
        vectors = {slot: step.for_classifier(prepared.train.values.shape[1]) for slot, step in last.items()}
        if "mask" in vectors and not np.count_nonzero(vectors["mask"]):
            raise ValueError("no feature was kept")
        model = fitting.build(pipeline.classifier, candidate.seed)
        members.append((Member(model, prepared.fold, **vectors), prepared))
    return members
