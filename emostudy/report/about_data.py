"""What the report says about the data and its splits, in the warnings and in the methods paragraph."""

from collections.abc import Callable, Iterator

from emostudy.report.layout import grouped, leaks
from emostudy.report.words import ALL, capital, count, listed
from emostudy.store.data_record import DataRecord
from emostudy.store.manifest import ArmRecord

LEAKS = {
    "train_in_test": "the test set includes training images",
    "search_on_test": "the search was scored on the test set",
    "copies": "copies of test images stay in the training set",
    "pretraining": "the model behind `embedding` may have been trained on the test set",
}
# The splits that do not keep people apart by themselves.
OPEN_SPLITS = {
    "sample": "Split by sample",
    "given": "Shipped split without subject ids",
    "clip": "Split by clip without subject ids",
}
NAMED_COLUMNS = 60


def data_cautions(arms: list[ArmRecord]) -> Iterator[str]:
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
    crossing = [arm for arm in arms if arm.data and arm.data.people_may_cross]
    for by, title in OPEN_SPLITS.items():
        if some := [arm for arm in crossing if arm.data and arm.data.split_by == by]:
            yield (
                f"{title} in {which(some)}: one person can be in both the training and the test set, "
                "so the scores may overstate how well new people are recognised."
            )
    if some_arms := where(lambda arm: arm.uses_test_subjects):
        yield f"subject_center reads the unlabelled images of test subjects, in {some_arms}."
    if some_arms := where(lambda arm: arm.outside):
        yield (
            f"Outside predictions in {some_arms}: we cannot vouch that they kept to these folds and never "
            "saw a test label, and their cost is unknown. Without probabilities, each counts as certain in "
            "the log loss."
        )
    for note in dict.fromkeys(note for arm in arms for note, amount in arm.notes.items() if amount):
        some = [arm for arm in arms if arm.notes.get(note)]
        amounts = {arm.notes[note] for arm in some}
        yield f"{capital(note)}: {'up to ' if len(amounts) > 1 else ''}{max(amounts):,}, in {which(some)}."
    left_out = [(sentence, arm) for arm in arms if arm.data for sentence in _left_out(arm.data)]
    for sentence, pairs in grouped(left_out, lambda pair: pair[0]).items():
        some = [arm for _, arm in pairs]
        yield sentence if len(some) >= len(data) else f"{sentence} This concerns {which(some)}."


def _left_out(data: DataRecord) -> Iterator[str]:
    yield from _dropped_classes(data)
    if data.left_out_columns:
        yield f"Columns of {data.name} that are no features: {_left_out_columns(data)}."
    if data.skipped_files:
        skipped = count(data.skipped_files, "item" if data.feature_columns else "file")
        yield f"Skipped {skipped} of {data.name}; 'emostudy data' lists them."
    if data.removed_copies:
        noun = "row" if data.feature_columns else "image"
        removed = count(data.removed_copies, f"training {noun}")
        yield f"Left out {removed} of {data.name} as copies of test {noun}s."


def _dropped_classes(data: DataRecord) -> Iterator[str]:
    for dropped in data.dropped_classes:
        classes = listed((f"{name} ({amount:,})" for name, amount in dropped["classes"].items()), ALL)
        yield (
            f"Left out {sum(dropped['classes'].values()):,} of the {count(dropped['total'], 'sample')} of "
            f"{dropped['data']}, as {dropped['cause']}: {classes}."
        )


def _left_out_columns(data: DataRecord) -> str:
    by_reason = grouped(data.left_out_columns, data.left_out_columns.__getitem__)
    return "; ".join(f"{listed(names, NAMED_COLUMNS)} ({reason})" for reason, names in by_reason.items())


def _about_features(data: DataRecord) -> Iterator[str]:
    if data.feature_columns:
        yield f"The features were {listed(data.feature_columns, NAMED_COLUMNS)}."
    if data.left_out_columns:
        yield f"Columns left out: {_left_out_columns(data)}."


def data_sentences(arms: list[ArmRecord]) -> list[str]:
    sentences = []
    records = [(arm, arm.data) for arm in arms if arm.data]
    for same in grouped(records, lambda item: (item[1].name, item[1].digest)).values():
        data = same[0][1]
        people = f" of {count(data.subjects, 'subject')}" if data.subjects else ""
        protocols = [
            record.split
            + (f", scored by {record.score_by}" if record.score_by != "face" else "")
            + (f" (leaky: {', '.join(record.leaks)}; not ranked)" if record.leaks else "")
            for _, record in same
        ]
        kind = "synthetic data set" if data.synthetic else "data set"
        sentences.append(
            f"The {kind} {data.name} (digest {data.digest}) holds "
            f"{count(data.samples, 'sample')}{people} in {count(len(data.classes), 'class')} "
            f"({', '.join(data.classes)})."
        )
        sentences += [*_dropped_classes(data), *_about_features(data)]
        sentences.append(f"Test protocol: {'; '.join(dict.fromkeys(protocols))}.")
        if any(record.people_may_cross for _, record in same) and not data.subjects:
            sentences.append("The data has no subject ids, so a person may occur on both sides of a split.")
    for suite, own in grouped((arm for arm in arms if arm.suite), lambda arm: arm.suite).items():
        sentences.append(f"The tasks {listed((arm.task for arm in own), ALL)} are from {suite}.")
    if any(arm.precision for arm in arms):
        sentences.append(
            "A score is the error above the optimum. An error under 1e−8 counts as 0 and ends its run, and "
            "two errors within 1e−8 are a tie."
        )
    if functions := [arm.task for arm in arms if not arm.data and not arm.suite]:
        sentences.append(
            f"The objective{'s were' if len(set(functions)) > 1 else ' was'} {listed(functions, ALL)}."
        )
    return sentences
