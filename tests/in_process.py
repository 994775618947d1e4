"""Runs a study's runs in this process, for tests of what they compute rather than of where."""

import json
from types import SimpleNamespace

from emostudy.engine.editions import Editions
from emostudy.engine.ledger import Ledger
from emostudy.engine.worker import perform_run
from emostudy.problems.features import in_this_process
from emostudy.problems.plan import Plan
from emostudy.progress import Progress
from emostudy.store.folder import StudyFolder
from emostudy.store.records import TrialRow
from emostudy.study.load import load_study
from emostudy.study.user_code import uninstall


def planned(study, **options):
    plan = Plan(load_study(study, **options))
    return plan, dict(plan.data.inputs(plan.runs, in_this_process))


def perform(plan, inputs, run, stored=(), shared=()):
    result = SimpleNamespace(trials=[], final=None, run=None)
    for records in perform_run(
        plan.study.code, run, (list(stored), list(shared)), False, *map(inputs.get, run.recipe.inputs)
    ):
        for record in records:
            if record.kind == "trials":
                result.trials += map(TrialRow._make, json.loads(record.text))
            elif record.kind not in ("used", "generations"):
                setattr(result, "final" if record.kind == "final" else "run", json.loads(record.text))
    result.trials.sort()
    return result


def first_run(study):
    plan, inputs = planned(study)
    return perform(plan, inputs, plan.runs[0])


def resume(study, out, fresh=False):
    """What `emostudy run` computes in a study's folder, by arm, with the scores and the reasons."""
    plan, folder = Plan(load_study(study), fresh), StudyFolder(out)
    with folder.claimed(), folder.journal(writing=True) as journal:
        editions = Editions(folder, journal, plan)
        runs = editions.current(plan.runs)
        ledger = Ledger(journal, runs, Progress(quiet=True), editions.note)
        inputs = dict(plan.data.inputs(ledger.pending, in_this_process))
        for run in ledger.pending:
            known, values = ledger.known_trials(run), map(inputs.get, run.recipe.inputs)
            for records in perform_run(plan.study.code, run, known, False, *values):
                ledger.store(run, records)
        rows = {run.arm: journal.run(run.key) for run in runs}
        trials = {run.arm: journal.trials(run.key) for run in runs}
    uninstall()
    return SimpleNamespace(
        computed={run.arm for run in ledger.pending},
        scores={arm: row.get("test_score", row["error"]) for arm, row in rows.items()},
        changes={arm: found for arm, found in editions.changes.items() if found},
        rows=rows,
        trials=trials,
    )
