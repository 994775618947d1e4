"""Folders of images whose labels stand in folder or file names."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby, takewhile
from pathlib import Path

from emostudy.data.names import FER2013_CLASSES, emotion_named, part_named
from emostudy.data.reading import Reading, Sample
from emostudy.errors import InputError

_CODES = {"AN": "angry", "DI": "disgust", "FE": "fear", "AF": "fear", "HA": "happy"}
_CODES |= {"NE": "neutral", "SA": "sad", "SU": "surprise"}
_CK_CLASSES = dict(enumerate(("neutral", "angry", "contempt", "disgust", "fear", "happy", "sad", "surprise")))
_CK_LABEL_FILE = re.compile(r"(S\d{3}_\d{3})_\d{8}_emotion\.txt$", re.IGNORECASE)
CK_PEAK_FRAMES = 3


@dataclass(frozen=True)
class Naming:
    """A data set's way of naming files. Its groups are any of `subject`, `code` and `part`."""

    layout: str
    pattern: str

    def read(self, sample: Sample) -> dict[str, str] | None:
        found = re.match(self.pattern, sample.name.rpartition("/")[2], re.IGNORECASE)
        return found.groupdict() if found else None


JAFFE = Naming("JAFFE", r"(?P<subject>[A-Z]{2})[.-](?P<code>AN|DI|FE|HA|NE|SA|SU)\d\.\d+")
KDEF = Naming("KDEF", r"[AB](?P<subject>[FM]\d\d)(?P<code>AF|AN|DI|HA|NE|SA|SU)(?:FL|HL|S|HR|FR)\b")
CK = Naming("CK+", r"(?P<subject>S\d{3})_\d{3}_\d{8}")
FER2013 = Naming("FER2013 folders", r"(?P<part>Training|PublicTest|PrivateTest)_\d+")


def read_folders(samples: list[Sample], others: dict[str, str], reading: Reading) -> list[Sample]:
    """Fills in labels, subjects and parts. Takes the label files that it uses out of `others`."""
    naming = next((n for n in (JAFFE, KDEF, CK, FER2013) if _mostly(samples, n.read)), None)
    _label_by_folder(samples)
    in_class_folders = any(emotion_named(label) for label in {sample.label for sample in samples})
    reading.layout = naming.layout if naming else "file names" if reading.spec.label else "class folders"
    if naming:
        samples = _follow(naming, samples, in_class_folders, reading)
    if not reading.spec.label:
        if naming is CK and not in_class_folders:
            samples = _label_ck_sequences(samples, others, reading)
        if not any(sample.label for sample in samples):
            raise InputError(
                f"{reading.spec.path}: nothing gives the labels of its {len(samples)} images. Put them in "
                "one folder per class, add a labels.csv with the columns path and label, or give "
                "`data.label`, a regular expression for the file names."
            )
        samples = _keep(samples, lambda sample: sample.label, "not in a class folder", reading)
    if len({sample.part for sample in samples} - {""}) > 1:
        return _keep(samples, lambda sample: sample.part, "not in a train, val or test folder", reading)
    for sample in samples:
        sample.part = ""
    return samples


def _mostly(samples: Sequence[Sample], test: Callable[[Sample], object]) -> bool:
    probes = samples[:: len(samples) // 500 + 1]
    return 2 * sum(bool(test(sample)) for sample in probes) > len(probes)


def _keep(
    samples: list[Sample], test: Callable[[Sample], object], reason: str, reading: Reading
) -> list[Sample]:
    reading.skipped += [(sample.name, reason) for sample in samples if not test(sample)]
    return [sample for sample in samples if test(sample)]


def _label_by_folder(samples: list[Sample]) -> None:
    paths = {folder: folder.split("/") for folder in {sample.name.rpartition("/")[0] for sample in samples}}
    parts = {folder: next(filter(None, map(part_named, steps)), "") for folder, steps in paths.items()}
    paths = {
        folder: [step for step in steps if step and not part_named(step)] for folder, steps in paths.items()
    }
    nested = [steps for steps in paths.values() if steps]

    def emotions_at(level: int) -> int:
        return sum(bool(emotion_named(steps[level])) for steps in nested if level < len(steps))

    # Classes stand at the level that names emotions, or else below the folders that wrap everything.
    level = max([*range(max(map(len, nested), default=0)), *([-1] if nested else [0])], key=emotions_at)
    if not emotions_at(level):
        level = len(list(takewhile(lambda steps: len(set(steps)) == 1, zip(*nested, strict=False))))
    for sample in samples:
        folder = sample.name.rpartition("/")[0]
        sample.part = parts[folder]
        sample.label = "".join(paths[folder][level:][:1])


def _follow(naming: Naming, samples: list[Sample], in_class_folders: bool, reading: Reading) -> list[Sample]:
    kept = []
    for sample in samples:
        found = naming.read(sample)
        if naming is FER2013:
            sample.part = (found and part_named(found["part"])) or sample.part
            sample.label = FER2013_CLASSES.get(sample.label, sample.label)
        elif found:
            sample.subject = found["subject"].upper()
            if "code" in found and not in_class_folders:
                sample.label = _CODES[found["code"].upper()]
        elif not (reading.spec.subject and (reading.spec.label or in_class_folders)):
            reading.skipped.append((sample.name, f"not named the way {naming.layout} names its images"))
            continue
        kept.append(sample)
    return kept


def _label_ck_sequences(samples: list[Sample], others: dict[str, str], reading: Reading) -> list[Sample]:
    """A sequence runs from neutral to its emotion's peak, and one file labels the whole of it."""
    label_files = {found[1].upper(): name for name in others if (found := _CK_LABEL_FILE.search(name))}
    if not label_files:
        if any(sample.label.upper() not in ("", sample.subject) for sample in samples):
            return samples  # class folders under names of the user's own
        raise InputError(
            f"{reading.spec.path} holds CK+ sequences without their labels. Name the folder that holds "
            "both cohn-kanade-images and Emotion."
        )
    emotions = {sequence: _ck_emotion(Path(others.pop(name))) for sequence, name in label_files.items()}
    kept = []
    for sequence, group in groupby(samples, lambda sample: sample.name.rpartition("/")[2][:8].upper()):
        frames = list(group)
        for place, sample in enumerate(frames):
            if sequence not in emotions:
                reading.skipped.append((sample.name, "its sequence has no emotion label"))
            elif place == 0 or place >= len(frames) - CK_PEAK_FRAMES:
                sample.label = "neutral" if place == 0 and len(frames) > 1 else emotions[sequence]
                kept.append(sample)
            else:
                reading.skipped.append(
                    (sample.name, "between the neutral frame and the peak of its sequence")
                )
    return kept


def _ck_emotion(path: Path) -> str:
    try:
        return _CK_CLASSES[int(float(path.read_bytes()))]
    except (OSError, ValueError, KeyError, OverflowError):
        raise InputError(f"{path} should hold one number from 0 to 7, the sequence's emotion.") from None
