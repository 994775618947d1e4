"""The warnings at the top of the report."""

from collections import Counter
from collections.abc import Iterator

from emostudy.report.about_data import data_cautions
from emostudy.report.analysis import Analysis
from emostudy.report.design import FEWEST_UNITS, ONE_SEED, design_warnings
from emostudy.report.words import brief_error, count, listed, without_folders
from emostudy.store.manifest import ArmRecord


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
            f"Most often: {_commonest(Counter(brief_error(run['error']) for run in failed))}"
        )
    trials = {
        each.arm.name: analysis.trials[each.arm.name] for each in results if each.arm.name in analysis.trials
    }
    if errors := sum((each.errors for each in trials.values()), Counter[str]()):
        failures, total = (
            sum(run[column] or 0 for each in results for run in each.runs)
            for column in ("failed_trials", "trials")
        )
        yield (
            f"{failures:,} of {count(total, 'trial')} failed and scored worst, in "
            f"{listed(name for name, each in trials.items() if each.errors)}. "
            f"Most often: {_commonest(errors)}"
        )
    held_out = {
        each: each.evidence for each in results if each.evidence and each.arm.data and each.arm.folds == 1
    }
    lone = [
        each
        for each, found in held_out.items()
        if len(found.seeds) == 1 < each.arm.seeds and each.arm.seeded is not False
    ]
    if lone:
        yield f"{ONE_SEED} This concerns {listed(each.arm.name for each in lone)}."
    if few := [each for each, found in held_out.items() if found.clusters.shape[1] < FEWEST_UNITS]:
        yield (
            f"The test set has fewer than {FEWEST_UNITS} subjects or other clusters, so there is no interval "
            f"and no test for {listed(each.arm.name for each in few)}."
        )


def _from_the_engine(arms: list[ArmRecord]) -> Iterator[str]:
    for text in dict.fromkeys(text for arm in arms for text in arm.cautions):
        concerned = listed(arm.name for arm in arms if text in arm.cautions)
        yield f"{without_folders(text)} This concerns {concerned}."


def _about_the_clock(arms: list[ArmRecord]) -> Iterator[str]:
    causes = {
        "A budget of seconds": [arm.name for arm in arms if arm.seconds],
        "Latency": [arm.name for arm in arms if "latency" in arm.objectives],
    }
    for cause, names in causes.items():
        if names:
            yield (
                f"{cause} depends on the machine and its load, so computing the study again gives other "
                f"results. This concerns {listed(names)}."
            )


def cautions(analysis: Analysis) -> list[str]:
    manifest = analysis.manifest
    return [
        *_about_runs(analysis),
        *_from_the_engine(manifest.arms),
        *_about_the_clock(manifest.arms),
        *data_cautions(manifest.arms),
        *design_warnings(manifest),
    ]
