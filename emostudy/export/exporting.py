"""Turns an arm of a finished study into a model: searches it on all the data, fits it and saves it."""

from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from emostudy.cluster import gpus
from emostudy.data.training_record import RECORD_IN_WORDS
from emostudy.engine import worker
from emostudy.engine.computing import Computation
from emostudy.engine.loop import RunLoop, reason
from emostudy.engine.publishing import publish
from emostudy.errors import InputError, did_you_mean
from emostudy.export import final_fit, front_point, storage
from emostudy.export.card import Card, cautions_about
from emostudy.export.exposure import Exposure
from emostudy.export.model import Model
from emostudy.export.recalling import recall
from emostudy.problems.features import in_this_process
from emostudy.problems.keys import versions
from emostudy.problems.plan import Plan
from emostudy.problems.pretraining import exported_models
from emostudy.problems.problem import Run, Trial, stored_best
from emostudy.progress import Progress
from emostudy.report.layout import grouped
from emostudy.report.words import count
from emostudy.store.findings import ArmSummary, Summary
from emostudy.store.folder import StoredPlan, StudyFolder
from emostudy.store.journal import Journal
from emostudy.store.manifest import ArmRecord
from emostudy.store.records import params_json
from emostudy.study.template import steps_in

LISTED_ARMS = 12


class ExportFailed(Exception):
    """The search, the fit or the saving raised."""


def export_model(
    path: Path,
    target: Path,
    progress: Progress,
    arm: str | None = None,
    workers: int | None = None,
    address: str | None = None,
    keep_images: bool = False,
    data: str | None = None,
    point: int | None = None,
) -> Card:
    folder = StudyFolder(path)
    stored = folder.read_plan()
    storage.check_target(target)
    progress.stage("Reading the study")
    with folder.journal() as journal:
        try:
            summary = publish(folder, stored, journal)
        except PermissionError as error:
            raise InputError(f"export keeps its search in {path}, and cannot write there.") from error
        record, result = _chosen(stored, summary, arm, progress)
        if point and not record.objectives:
            raise InputError(f"`--point` picks from a front, and '{record.name}' has a single objective.")
        recalled = recall(folder, stored, journal, record, data)
        tested = [journal.run(each.key) for each in stored.runs if each.arm == record.name and point]
    plan = recalled.plan
    sources = (each for step in steps_in(plan.study.arms[0].template) for each in exported_models(step))
    if any(Path(each).expanduser().resolve() == target.resolve() for each in sources):
        raise InputError(
            f"'{record.name}' takes features from the model {target}. Give `--to` another folder."
        )
    run = final_fit.run_on_all_data(plan, plan.study.arms[0])
    with storage.replacing_folder(target) as scratch:
        row = _search(folder, plan, run, progress, workers, address) if run.settings.optimizer else None
        if row and record.objectives:
            row, result = front_point.chosen(record, row, point or 1, tested, result, progress)
        progress.stage("Fitting on all the data")
        try:
            with gpus.limited_to(run.settings.gpus):
                worker.fix_threads(run.settings.cpus)
                problem = worker.OpenRun(plan.study.code, run).open(
                    dict(plan.data.inputs([run], in_this_process))
                )
                best = stored_best(problem.space, row) if row else RunLoop(problem, run.settings, []).best()
                model, exposure = final_fit.fit_model(
                    plan, plan.study.arms[0], problem, best, _epochs(progress)
                )
                if exposure.image_keeper and not keep_images:
                    raise InputError(
                        f"the model of '{record.name}' would hold training images: `{exposure.image_keeper}` "
                        "keeps its training features, and these are pixels. Nothing was written. Export "
                        "another arm, or allow it with `--keep-images`."
                    )
                card = _card(stored, record, summary, result, best, model, exposure, recalled.differences)
                storage.save(model, card, scratch)
                final_fit.check_saved(model, scratch, problem)
        except InputError, OSError:
            raise
        except (Exception, SystemExit) as error:
            raise ExportFailed(f"'{record.name}' cannot be exported: {reason(error)}") from error
    return card


def _chosen(
    stored: StoredPlan, summary: Summary, name: str | None, progress: Progress
) -> tuple[ArmRecord, ArmSummary]:
    records = {arm.name: arm for arm in stored.manifest.arms if arm.data}
    if not records:
        raise InputError(
            f"the study '{stored.manifest.name}' searches a function, so it has no model to export."
        )
    results = {arm.name: arm for arm in summary.arms if arm.name in records}
    listed = f" The arms: {', '.join(list(results)[:LISTED_ARMS])}"
    if len(results) > LISTED_ARMS:
        listed += ", …"
    if name is None:
        ours = (
            arm for arm in results.values() if arm.rank and not arm.leaky and not records[arm.name].outside
        )
        leaders = [arms[0] for arms in grouped(ours, lambda arm: arm.group).values()]
        if not leaders:
            leaky = all(arm.leaky for arm in results.values())
            cause = "every arm is leaky" if leaky else "no arm without a leak has finished a seed"
            raise InputError(f"there is no best arm: {cause}. Name one with `--arm`.{listed}")
        # Of several protocols, one that tests on new people gives the estimate that a model's user needs.
        by_sample = {arm.name for arm in records.values() if arm.data and arm.data.split_by == "sample"}
        leaders.sort(key=lambda arm: arm.name in by_sample)
        name = leaders[0].name
        several = len({arm.group for arm in leaders}) > 1
        among = (
            f" on {leaders[0].group}. Scores on other test data cannot be compared with it" if several else ""
        )
        progress.say(f"Exporting '{name}', the best arm{among}.")
    if name not in records:
        raise InputError(f"no pipeline arm is called '{name}'.{did_you_mean(name, records) or listed}")
    if records[name].outside:
        raise InputError(f"'{name}' is a file of predictions, so it has no model to export.")
    return records[name], results[name]


def _search(
    folder: StudyFolder, plan: Plan, run: Run, progress: Progress, workers: int | None, address: str | None
) -> dict[str, Any]:
    """Stored beside the study's own runs, so that an export resumes and a second one searches nothing."""
    try:
        with (
            FileLock(folder.store / "export.lock", blocking=False),
            Journal(folder.export_journal, writing=True) as journal,
            Computation(plan, folder, journal, progress, workers, address) as computation,
        ):
            (run,) = computation.editions.current([run])
            computation.compute(computation.ledger([run]))
            row = journal.run(run.key)
    except Timeout:
        raise InputError(f"another export is searching in {folder.path}. Wait for it.") from None
    if row["error"]:
        raise ExportFailed(f"the search of '{run.arm}' on all the data failed: {row['error']}")
    return row


def _epochs(progress: Progress) -> Any:
    done = 0

    def on_epoch(measured: dict[str, float]) -> bool:
        nonlocal done
        if (done := done + 1) % 10 == 0:
            progress.stage(f"Fitting on all the data: epoch {done}")
        return False

    return on_epoch


def _card(
    stored: StoredPlan,
    arm: ArmRecord,
    summary: Summary,
    result: ArmSummary,
    best: Trial,
    model: Model,
    exposure: Exposure,
    differences: list[str],
) -> Card:
    assert arm.data
    rivals = sum(bool(each.rank) and each.group == result.group for each in summary.arms) - 1
    return Card(
        study=stored.manifest.name,
        arm=arm.name,
        method=arm.method + (f", as the mean of the {len(model.members)} best trials" if best.others else ""),
        params=params_json(best.params, brief=True),
        data=arm.data.name,
        samples=arm.data.samples,
        subjects=arm.data.subjects,
        classes=model.classes,
        metric=result.metric,
        score=result.score,
        low=result.low,
        high=result.high,
        protocol=f"{arm.data.split}, {count(arm.seeds, 'seed')}, scored by {arm.data.score_by}",
        holds=[*exposure.in_words(), *([RECORD_IN_WORDS] if model.trained_on else [])],
        cautions=[*cautions_about(arm, result, rivals), *model.cautions, *differences],
        versions=versions(),
    )
