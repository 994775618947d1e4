"""The model folder: writing it, and reading it without unpickling anything."""

import json
import os
import sys
from dataclasses import asdict
from itertools import count, islice
from pathlib import Path
from typing import Any

import numpy as np

from emostudy import components
from emostudy.data.training_record import RECORD_FILE
from emostudy.errors import InputError
from emostudy.export.card import CARD_FILE, Card
from emostudy.export.estimators import load_estimator, save_estimator
from emostudy.export.framing import Framing
from emostudy.export.mlmodel import write_mlmodel
from emostudy.export.model import FittedPipeline, Model
from emostudy.export.own_code import listed_code, read_code, write_code
from emostudy.export.ownership import MODEL_FILE, STEPS, check_target, replacing_folder, write_checksums
from emostudy.export.trust import TRUST_VARIABLE, foreign_names
from emostudy.installation import require_torch
from emostudy.problems.chains import Chain, Pipeline, View, names_in
from emostudy.problems.failures import explain
from emostudy.store.manifest import MANIFEST_FILE
from emostudy.study.signatures import signature_of
from emostudy.study.template import Step

__all__ = ["Untrusted", "check_target", "describe", "load", "replacing_folder", "save"]

FORMAT_VERSION = 2
_PLAIN_FIELDS = ("classes", "present", "columns", "width", "follows_tracks", "frame_rate")


class Untrusted(InputError):
    """The model would run code that is not emostudy's or scikit-learn's."""


def save(model: Model, card: Card, folder: Path) -> None:
    """Into an empty folder."""
    fields = {
        "format_version": FORMAT_VERSION,
        "card": asdict(card),
        **{name: getattr(model, name) for name in _PLAIN_FIELDS},
        "framing": model.framing and asdict(model.framing),
        "pretrained": _pretrained(model.chains),
        "code": write_code(model.code, folder),
        **describe(model.members[0].pipeline),
    }
    if others := model.members[1:]:
        fields["others"] = [describe(each.pipeline) for each in others]
    text = json.dumps(fields, indent=1, ensure_ascii=False, default=np.ndarray.tolist)
    (folder / MODEL_FILE).write_text(text + "\n", encoding="utf-8")
    (folder / CARD_FILE).write_text(card.as_markdown(), encoding="utf-8")
    (folder / STEPS).mkdir()
    for at, estimator in enumerate(each for member in model.members for each in member.estimators):
        save_estimator(estimator, folder / STEPS / str(at))
    if model.trained_on:
        model.trained_on.write(folder / RECORD_FILE)
    write_mlmodel(folder, model, card, FORMAT_VERSION)
    write_checksums(folder)


def load(folder: Path, trust: bool = False) -> Model:
    """Without `trust`, a model that would run anything but emostudy and scikit-learn is refused."""
    if not os.path.isfile(folder / MODEL_FILE):
        is_study = os.path.isfile(folder / MANIFEST_FILE)
        cause = "it is a study's folder" if is_study else f"it has no {MODEL_FILE}"
        cause = cause if os.path.exists(folder) else "it does not exist"
        raise InputError(f"{folder} is not a model: {cause}. `emostudy export` makes one.")
    try:
        fields = json.loads((folder / MODEL_FILE).read_bytes())
        if fields["format_version"] > FORMAT_VERSION:
            raise InputError(
                f"it is stored in format {fields['format_version']}, and this release reads up to "
                f"format {FORMAT_VERSION}. Upgrade emostudy."
            )
        return _model_of(fields, folder, trust)
    except InputError as error:
        raise type(error)(f"cannot load the model {folder}: {error}") from error
    except Exception as error:  # zip, JSON, NumPy and skops each have their own
        raise InputError(
            f"the model {folder} is damaged: {explain(error)}. Export it again, to a new folder."
        ) from error


def _pipeline_of(described: dict[str, Any]) -> Pipeline:
    def as_exported(name: str, params: dict[str, Any]) -> dict[str, Any]:
        return components.abilities(name).former_defaults | params

    def link(name: str, params: dict[str, Any]) -> str:
        return Step(name, None, as_exported(name, params), ()).link

    def chains(listed: list[Any]) -> tuple[Chain, ...]:
        return tuple(tuple(link(*step) for step in each) for each in listed)

    steps = [
        Step(**step | {"params": as_exported(step["name"], step["params"])}, key=())
        for step in described["steps"]
    ]
    views = tuple(View(chains(view["main"]), chains(view["side"])) for view in described["views"])
    return Pipeline(views, tuple(steps[:-1]), steps[-1])


def _model_of(fields: dict[str, Any], folder: Path, trust: bool) -> Model:
    # The estimators' files are numbered on through all members.
    members = [FittedPipeline(_pipeline_of(each), []) for each in (fields, *fields.get("others", ()))]
    numbered = (folder / STEPS / str(at) for at in count())
    stems = {each: list(islice(numbered, len(each.pipeline.fitted) + 1)) for each in members}
    foreign = sorted(
        {
            name
            for each in members
            for name in foreign_names(each.pipeline, [stem.with_suffix(".skops") for stem in stems[each]])
        }
    )
    code = listed_code(fields, folder) if foreign else []
    if foreign and not trust:
        files = f", with its own files {', '.join(code)}" if code else ""
        raise Untrusted(
            f"it would run {', '.join(f'`{name}`' for name in foreign)}{files}. Nothing was run. "
            "If you trust it as you would a program from its author, give `predict` the option `--trust`. "
            f"In Python, pass `trust=True`; for MLflow, set {TRUST_VARIABLE}=1."
        )
    for classifier in (each.pipeline.classifier for each in members):
        if classifier.trains_by_epochs:
            require_torch(f"`{classifier.name}`")
    model = Model(
        **{name: fields[name] for name in _PLAIN_FIELDS},
        members=members,
        code=read_code(code, folder),
        framing=fields["framing"] and Framing(**fields["framing"]),
    )
    model.use_own_code()
    for name, found in _pretrained(model.chains).items():
        if found != fields["pretrained"][name]:
            raise InputError(f"the pretrained weights of `{name}` are not those that it was trained with.")
    for each in members:
        steps = (*each.pipeline.fitted, each.pipeline.classifier)
        each.estimators.extend(map(load_estimator, steps, stems[each], strict=True))
    return model


def describe(pipeline: Pipeline) -> dict[str, Any]:
    """The pipeline as JSON values. Defaults are spelt out, so that a later release cannot move them."""

    def complete(name: str, params: dict[str, Any]) -> dict[str, Any]:
        listed = signature_of(components.load(name)).parameters if name in components.BUILT_IN else {}
        return {**{key: each.default for key, each in listed.items()}, **params}

    def chains(held: tuple[Chain, ...]) -> list[Any]:
        return [[[name, complete(name, params)] for name, params in names_in(chain)] for chain in held]

    return {
        "views": [{"main": chains(view.main), "side": chains(view.side)} for view in pipeline.views],
        "steps": [
            {
                "name": step.name,
                "kind": step.kind,
                "params": complete(step.name, step.params),
                "trains_by_epochs": step.trains_by_epochs,
            }
            for step in (*pipeline.fitted, pipeline.classifier)
        ],
    }


def _pretrained(chains: list[Chain]) -> dict[str, list[str]]:
    """Loads every label-free step, and gives the digests of the weights that they read from elsewhere."""
    found: dict[str, set[str]] = {}
    for name, params in (link for chain in chains for link in names_in(chain)):
        function = components.load(name)
        if name in components.BUILT_IN and hasattr(module := sys.modules[function.__module__], "require"):
            found.setdefault(name, set()).add(module.require(**params))
    return {name: sorted(digests) for name, digests in found.items()}
