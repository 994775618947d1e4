"""The warnings at the top of the report."""

from collections import Counter
from collections.abc import Callable, Iterator

from emostudy.manifest import ArmRecord
from emostudy.report.analysis import Analysis
from emostudy.report.design import FEWEST_UNITS, ONE_SEED, design_warnings
from emostudy.report.layout import grouped, leaks
from emostudy.report.words import brief_error, capital, count, listed

LEAKS = {
    "train_in_test": "the test set includes training images",
    "search_on_test": "the search was scored on the test set",
    "copies": "copies of test images stay in the training set",
}


def _about_data(arms: list[ArmRecord]) -> Iterator[str]:
    def which(some: list[ArmRecord]) -> str:
        if len(some) == len(arms):
            return "every arm"
        return listed(arm.name for arm in some) if len(some) <= 3 else f"{len(some)} of {len(arms)} arms"

    def where(test: Callable[[ArmRecord], object]) -> str:
        some = [arm for arm in arms if test(arm)]
        return which(some) if some else ""

    data = [arm.data for arm in arms if arm.data]
    if synthetic := listed(each.name for each in data if each.synthetic):
        yield f"Synthetic data ({synthetic}): these scores say nothing about real faces."
    for kinds, some in grouped(arms, leaks).items():
        if kinds:
            how = listed(LEAKS.get(kind, kind) for kind in kinds)
            yield f"Leaky protocol in {which(some)}: {how}. Such scores are inflated, and never ranked."
    if some_arms := where(lambda arm: arm.data and arm.data.split_by == "sample"):
        yield (
            f"Split by sample in {some_arms}: one person can be in both the training and the test set, "
            "so the scores may overstate how well new people are recognised."
        )
    if some_arms := where(lambda arm: arm.uses_test_subjects):
        yield f"subject_center reads the unlabelled images of test subjects, in {some_arms}."
    for note in dict.fromkeys(note for arm in arms for note, amount in arm.notes.items() if amount):
        some = [arm for arm in arms if arm.notes.get(note)]
        amounts = {arm.notes[note] for arm in some}
        yield f"{capital(note)}: {'up to ' if len(amounts) > 1 else ''}{max(amounts):,}, in {which(some)}."
    for name, skipped in {each.name: each.skipped_files for each in data if each.skipped_files}.items():
        yield f"Skipped {count(skipped, 'file')} of {name}; 'emostudy data' lists them."
    for name, removed in {each.name: each.removed_copies for each in data if each.removed_copies}.items():
        yield f"Left out {count(removed, 'training image')} of {name} as copies of test images."


def _commonest(errors: Counter[str]) -> str:
    return brief_error(errors.most_common(1)[0][0])


def _about_runs(analysis: Analysis) -> Iterator[str]:
    results = analysis.results
    planned = sum(result.planned for result in results)
    waiting = {
        each.arm.name: each.planned - len(each.runs) for each in results if len(each.runs) < each.planned
    }
    if waiting:
        names = listed(f"{name} ({missing})" for name, missing in waiting.items())
        yield (
            f"Unfinished: {sum(waiting.values()):,} of {count(planned, 'run')} missing, from {names}. "
            "Scores use only the seeds that have every fold."
        )
    if failed := [run for result in results for run in result.runs if run["status"] == "failed"]:
        yield (
            f"{len(failed):,} of {count(planned, 'run')} failed, in {listed(run['arm'] for run in failed)}. "
            "A seed with a failed run is left out, which may flatter its arm. "
            f"Most often: {_commonest(Counter(run['error'] for run in failed))}"
        )
    trials = {
        each.arm.name: analysis.trials[each.arm.name] for each in results if each.arm.name in analysis.trials
    }
    if errors := sum((each.errors for each in trials.values()), Counter[str]()):
        total = sum(len(each.rows) for each in trials.values())
        yield (
            f"{errors.total():,} of {count(total, 'trial')} failed and scored worst, in "
            f"{listed(name for name, each in trials.items() if each.errors)}. "
            f"Most often: {_commonest(errors)}"
        )
    held_out = {
        each: each.evidence for each in results if each.evidence and each.arm.data and each.arm.folds == 1
    }
    if lone := [each.arm.name for each, found in held_out.items() if len(found.seeds) == 1 < each.arm.seeds]:
        yield f"{ONE_SEED} This concerns {listed(lone)}."
    if few := [each for each, found in held_out.items() if found.clusters < FEWEST_UNITS]:
        yield (
            f"The test set has fewer than {FEWEST_UNITS} subjects or other clusters, so there is no interval "
            f"and no test for {listed(each.arm.name for each in few)}."
        )


def cautions(analysis: Analysis) -> list[str]:
    manifest = analysis.manifest
    return [*_about_runs(analysis), *_about_data(manifest.arms), *design_warnings(manifest)]
