"""Brings back an arm as its study ran it, and says what differs today."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from emostudy.digests import digest
from emostudy.errors import InputError
from emostudy.footprint.recorded import footprint
from emostudy.footprint.syntax import syntax_digest
from emostudy.footprint.touches import Touch, in_words, places
from emostudy.problems.keys import versions
from emostudy.problems.plan import Plan
from emostudy.problems.problem import RunKey
from emostudy.problems.sample_lists import changed_samples
from emostudy.report.words import listed
from emostudy.store.folder import RunId, StoredPlan, StudyFolder
from emostudy.store.journal import Journal
from emostudy.store.manifest import ArmRecord
from emostudy.study.importer import SET_BY_CALLER, Module
from emostudy.study.load import load_study
from emostudy.study.overrides import anchor
from emostudy.study.source import read_study_file

# The same method on other software is still the method that the study tested.
OF_THE_INSTALLATION = ("library", "source", "precision", "arithmetic")
LISTED = 8


@dataclass(frozen=True)
class Recalled:
    plan: Plan  # of the arm alone
    # Sentences for the card.
    differences: list[str]


def recall(
    folder: StudyFolder, stored: StoredPlan, journal: Journal, record: ArmRecord, data: str | None
) -> Recalled:
    path = folder.path / "study.yaml"
    document, _ = read_study_file(path)
    if stored.study_digest not in (None, digest(path.read_text(encoding="utf-8"))):
        raise _changed(str(path))
    home = Path(stored.moved(stored.code_folder, folder.path))
    home = home if home.is_dir() else Path.cwd()
    own = [run for run in stored.runs if run.arm == record.name]
    used, everything = _footprints(journal, own), _footprints(journal, stored.runs)
    kept = _kept_modules(folder, everything, home, check=False) | _kept_modules(
        folder, used, home, check=True
    )
    if record.optimizer:
        # The default may have been another when the study ran.
        document = {"optimizer": record.optimizer, **document}
    study = load_study(_following_move(document, stored, folder.path), None, None, home, kept, record.name)
    if not study.arms:
        raise _changed(str(path))
    if data is not None:
        (arm,) = study.arms
        assert arm.spec.data
        moved = arm.spec.data.model_copy(update={"path": anchor(data, Path.cwd())})
        study = replace(study, arms=[replace(arm, spec=arm.spec.model_copy(update={"data": moved}))])
    plan = Plan(study)
    _check_data(plan, folder, record)
    changed = plan.witness.changed({touch for touch in used if touch.kind != "code"}, set())
    weights = {touch for each in plan.declared.values() for touch in each if touch.kind == "weights"}
    if real := [each for each in changed if each.kind not in OF_THE_INSTALLATION and each not in weights]:
        raise _changed(listed(map(in_words, real)))
    return Recalled(plan, _differences(plan, stored, changed, bool(used)))


def _footprints(journal: Journal, runs: list[RunId]) -> set[Touch]:
    """Of their problems and searches. Format 1 has keys of one part, and no footprints."""
    parts = [RunKey(*run.key.split("-")) for run in runs if "-" in run.key]
    keys = {key for each in parts for key in [(each.problem,), (each.problem, each.search)]}
    return {touch for key in keys for touch in footprint(journal, *key)}


def _changed(what: str) -> InputError:
    return InputError(
        f"{what} has changed since the study ran, so its test estimate would not describe this model. "
        "Undo the change, or run the study again, then export."
    )


def _kept_modules(folder: StudyFolder, used: set[Touch], home: Path, check: bool) -> dict[str, Module]:
    """The code that ran. With `check`, a file that is still there must say the same."""
    modules = {}
    for touch in sorted(used):
        if touch.kind != "code" or not (kept := folder.kept_code(touch.name, touch.state)).is_file():
            continue
        source, paths = kept.read_bytes(), places(touch.path, home)
        path = next(filter(os.path.isfile, paths), paths[0])
        if check and touch.state.endswith(SET_BY_CALLER):
            raise InputError(
                f"the script that ran the study set values on `{touch.name}`, which a model cannot hold. "
                f"Put them into {in_words(touch)} or into the study, run it again, then export."
            )
        if check and os.path.isfile(path) and syntax_digest(Path(path).read_bytes()) != syntax_digest(source):
            raise _changed(in_words(touch))
        modules[touch.name] = Module(path, source, path.endswith("__init__.py"))
    return modules


def _following_move(node: Any, stored: StoredPlan, folder: Path) -> Any:
    if isinstance(node, dict):
        return {key: _following_move(item, stored, folder) for key, item in node.items()}
    if isinstance(node, list):
        return [_following_move(item, stored, folder) for item in node]
    return stored.moved(node, folder) if isinstance(node, str) and os.path.isabs(node) else node


def _check_data(plan: Plan, folder: StudyFolder, record: ArmRecord) -> None:
    assert record.data
    dataset = plan.data.dataset_of(plan.study.arms[0])
    if dataset.digest != record.data.digest:
        samples = listed(changed_samples(dataset, folder.kept_samples(record.data.digest)))
        raise _changed(f"the data ({dataset.name}: {samples})" if samples else f"the data ({dataset.name})")


def _differences(plan: Plan, stored: StoredPlan, changed: list[Touch], is_recorded: bool) -> list[str]:
    before, now = stored.manifest.versions, versions()
    moved = [
        f"{name} {before[name]} is now {now[name]}"
        for name in before
        if before[name] != now.get(name, before[name])
    ]
    found = []
    if not is_recorded:
        found.append(
            f"An earlier release of emostudy ran the study{'; ' + listed(moved, LISTED) if moved else ''}."
        )
        if any(map(plan.study.code.is_users, plan.runs[0].settings.names)):
            found.append(
                "That release kept no copy of your code, so nothing checks that it is still the same."
            )
    elif software := [each for each in changed if each.kind in OF_THE_INSTALLATION]:
        named = [_with_versions(each, plan) for each in software]
        found.append(f"Changed since the study ran, which may move the score: {listed(named, LISTED)}.")
    return found


def _with_versions(touch: Touch, plan: Plan) -> str:
    if touch.kind != "library":
        return in_words(touch)
    before, now = (each.state.split()[0] for each in (touch, plan.witness.installed.library(touch.name)))
    return in_words(touch) if before == now else f"{touch.name} ({before}, now {now})"
