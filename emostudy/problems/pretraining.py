"""Steps that run a model that was fitted elsewhere: what they rest on, and whether it has seen the data."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from emostudy import components
from emostudy.data.dataset import Dataset
from emostudy.errors import InputError
from emostudy.study.template import Step, extremes, steps_in

if TYPE_CHECKING:
    from emostudy.data.training_record import TrainingRecord

_WAY_OUT = "To run it all the same, unranked and marked as leaky, set `split.leak: pretraining`."


@dataclass(frozen=True)
class Provenance:
    # The label-free steps that the model runs, with their parameters, and the modules of its other steps.
    steps: list[tuple[str, dict[str, Any]]] = field(default_factory=list)
    modules: list[str] = field(default_factory=list)
    # By the folder of each exported model. None: it kept no record.
    trained_on: dict[str, TrainingRecord | None] = field(default_factory=dict)
    # The precision that it computes in on this machine, where that can vary.
    arithmetic: str | None = None


def _provenances(name: str, params: dict[str, Any]) -> Iterator[Provenance]:
    """The step's own, and those of the steps within its model."""
    if describe := components.abilities(name).provenance:
        yield (own := describe(**params))
        for step in own.steps:
            yield from _provenances(*step)


def exported_models(step: Step) -> dict[str, TrainingRecord | None]:
    """All that the step may run, by folder."""
    variants = extremes(step.params) if step.abilities.provenance else []
    found = (each for params in variants for each in _provenances(step.name, params))
    return {folder: record for each in found for folder, record in each.trained_on.items()}


def refuse_seen_data(template: Any, dataset: Dataset) -> None:
    """Features of a model's own training samples carry their labels."""
    for step in steps_in(template):
        try:
            for folder, record in exported_models(step).items():
                if fault := _overlap(record, dataset):
                    raise InputError(f"the model {folder} {fault} {_WAY_OUT}")
        except InputError as error:
            raise InputError(str(error), step.key) from error


def _overlap(record: TrainingRecord | None, dataset: Dataset) -> str | None:
    if record is None:
        return "has no full record of its training images, so a leak cannot be ruled out. Export it again."
    if (seen := record.seen_images(dataset)).any():
        return (
            f"was trained on {seen.sum():,} of this study's images, or on copies of them, such as "
            f"{dataset.samples[seen][0]}. That is a leak: take them out of one of the two sets."
        )
    if dataset.subjects is not None and (seen := record.seen_subjects(dataset)).any():
        return (
            f"was trained on the subject '{dataset.subjects[seen][0]}' of a data set of the same name. That "
            "is a leak, unless they are different people: then rename this study's data."
        )
    return None
