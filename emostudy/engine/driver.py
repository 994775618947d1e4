"""Runs a study: plans it, computes what the store lacks, and publishes the result."""

from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path

from emostudy.digests import digest
from emostudy.engine.computing import Computation
from emostudy.engine.publishing import is_decided, load_report_builder, publish
from emostudy.engine.repeating import checks_to_make
from emostudy.errors import InputError
from emostudy.problems.plan import Plan
from emostudy.problems.problem import Run
from emostudy.progress import Progress
from emostudy.report.words import listed
from emostudy.store.findings import Summary
from emostudy.store.folder import RunId, StoredPlan, StudyFolder
from emostudy.study.load import Study
from emostudy.tracking.handle import MirrorProcess


def run_study(
    study: Study,
    out: Path,
    progress: Progress,
    mirror: MirrorProcess,
    workers: int | None = None,
    address: str | None = None,
    fresh: bool = False,
) -> Summary:
    folder = StudyFolder(out)
    folder.check_claimable()
    progress.stage("Reading the study")
    plan, text = Plan(study, fresh), study.to_yaml()
    with folder.claimed(), folder.journal(writing=True) as journal, ExitStack() as following:
        before = None
        with suppress(InputError):
            before = folder.read_plan()
        if fresh:
            folder.forget_exports()
        plan.data.keep_samples(folder)
        is_followed = False

        def show(stored: StoredPlan) -> None:
            nonlocal is_followed
            folder.write_plan(stored, text)
            if not is_followed:
                following.enter_context(mirror.following(folder, progress))
                is_followed = True

        with Computation(plan, folder, journal, progress, workers, address) as computation:
            while True:
                runs = computation.editions.current(plan.runs)
                stored, ledger = _stored(plan, runs, folder, text), computation.ledger(runs)
                if ledger.pending:
                    progress.say(_size(plan, f"{len(ledger.pending):,} to compute"))
                    if before and not (fresh or is_followed):
                        for line in _why_again(before, stored, ledger.pending, computation.editions.changes):
                            progress.say(line)
                    show(stored)
                    computation.compute(ledger, meanwhile=load_report_builder)
                if plan.look + 1 >= len(plan.manifest.looks) or is_decided(stored, journal):
                    break
                if is_followed:
                    progress.say(f"Not decided after {plan.manifest.looks[plan.look]} seeds.")
                plan.next_look()
            if not is_followed:
                progress.say(_size(plan, "all stored"))
            if not ledger.pending:
                show(stored)
            if checks := list(checks_to_make(study.code, runs, journal)):
                progress.stage("Checking that your code repeats")
                computation.compute(computation.ledger(checks, Progress(quiet=True)))
        progress.stage("Writing the report")
        return publish(folder, stored, journal)


def _stored(plan: Plan, runs: list[Run], folder: StudyFolder, text: str) -> StoredPlan:
    ids, study = [RunId(run.arm, run.seed, run.fold, run.key) for run in runs], plan.study
    return StoredPlan(
        plan.manifest,
        ids,
        str(study.code.folder),
        str(folder.path.absolute()),
        str(study.file) if study.file else None,
        digest(text),
    )


def _size(plan: Plan, to_do: str) -> str:
    return f"{plan.study.name}: {len(plan.study.arms):,} arms, {len(plan.runs):,} runs, {to_do}"


def _why_again(
    before: StoredPlan, now: StoredPlan, pending: list[Run], changes: dict[str, list[str]]
) -> Iterator[str]:
    earlier, keys = {arm.name: arm for arm in before.manifest.arms}, {run.key for run in now.runs}
    replaced = {run.arm for run in before.runs if run.seed == 0 and run.key not in keys}
    waiting = {run.key for run in pending}
    affected = {run.arm for run in now.runs if run.key in waiting} & replaced
    arms: dict[str, list[str]] = {}
    for arm in (arm for arm in now.manifest.arms if arm.name in affected):
        old = earlier[arm.name].data
        if before.manifest.format_version < now.manifest.format_version:
            changed = "the release of emostudy"
        elif arm.data and old and arm.data.digest != old.digest:
            changed = f"the data ({arm.data.name})"
        else:
            changed = listed(changes[arm.name]) or "the study's settings"
        arms.setdefault(changed, []).append(arm.name)
    for changed, names in arms.items():
        yield f"Computing {listed(names)} again: {changed} changed."
