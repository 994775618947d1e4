"""What a model remembers of its training images: enough to know them again, and too little to show them."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from emostudy.data.dataset import Dataset
from emostudy.data.marks import BITS, MOST_DIFFERENT, differing_bits, signs, whole_marks
from emostudy.data.near_copies.neighbours import batches
from emostudy.data.patch_marks import KEPT, shows_training_face, training_patches
from emostudy.digests import digest, source_digest
from emostudy.errors import InputError
from emostudy.files import cache_folder, replacing

RECORD_FILE = "training.npz"
RECORD_IN_WORDS = (
    f"`{RECORD_FILE}` has hashes, which tell whoever has an image or a subject's id whether it was trained "
    "on. Predicting does not need it."
)
_BATCH = 128


@dataclass(frozen=True)
class TrainingRecord:
    """Each array is sorted, so that nothing ties a mark to a subject or a label."""

    digests: np.ndarray
    marks: np.ndarray
    subjects: np.ndarray
    patches: np.ndarray

    @classmethod
    def of(cls, dataset: Dataset) -> TrainingRecord:
        assert dataset.images is not None
        parts = [whole_marks(dataset.images, rows) for rows in batches(np.arange(len(dataset)), _BATCH)]
        marks, telling, blank = map(np.concatenate, zip(*parts, strict=True))
        photographs = np.flatnonzero(telling & (not _is_drawn(dataset)))
        return cls(
            np.unique(dataset.sample_digests[~blank]),
            np.unique(marks[telling, 0], axis=0),
            np.unique(_subjects_of(dataset)),
            training_patches(dataset.images, photographs),
        )

    @classmethod
    def read(cls, path: Path) -> TrainingRecord | None:
        """None without a record that can rule out a leak."""
        if not path.exists():
            return None
        try:
            with path.open("rb") as file, np.load(file, allow_pickle=False) as stored:
                if "patches" not in stored:
                    return None
                marks, patches = stored["marks"], stored["patches"]
                return cls(
                    stored["digests"],
                    marks.reshape(-1, BITS // 8),
                    stored["subjects"],
                    patches.reshape(-1, KEPT, BITS // 8),
                )
        except Exception as error:  # zip and NumPy each have their own
            raise InputError(f"{path} is damaged: {error}. Export the model again.") from error

    def write(self, path: Path) -> None:
        np.savez(path, allow_pickle=False, **vars(self))

    def seen_images(self, dataset: Dataset) -> np.ndarray:
        """Whether each sample is a training image: the same, or resized, mirrored, cropped or tilted."""
        code = source_digest("data", "vision")
        cached = cache_folder("copies") / f"{digest(dataset.content_digest, self, code)}.npy"
        with suppress(Exception):
            return np.asarray(np.load(cached))
        seen = self._sought(dataset)
        with suppress(OSError), replacing(cached) as scratch:
            np.save(scratch, seen)
        return seen

    def _sought(self, dataset: Dataset) -> np.ndarray:
        assert dataset.images is not None
        seen, known = np.isin(dataset.sample_digests, self.digests), signs(self.marks)
        telling = np.zeros_like(seen)
        for rows in batches(np.flatnonzero(~seen), _BATCH):
            marks, telling[rows], _ = whole_marks(dataset.images, rows)
            apart = differing_bits(signs(marks).reshape(-1, BITS), known).reshape(len(rows), -1)
            seen[rows] = telling[rows] & (apart <= MOST_DIFFERENT).any(axis=1)
        if len(self.patches):
            rows = np.flatnonzero(telling & ~seen)
            seen[rows] = shows_training_face(dataset.images, rows, self.patches)
        return seen

    def seen_subjects(self, dataset: Dataset) -> np.ndarray:
        """Whether each sample's subject was trained on, as a subject of a data set of the same name."""
        subjects = _subjects_of(dataset)
        return np.isin(subjects, self.subjects) if len(subjects) else np.zeros(len(dataset), bool)


def _is_drawn(dataset: Dataset) -> bool:
    """Each seed of the demo draws other people, from the same parts and under the same ids."""
    return dataset.synthetic and not dataset.joined_from


def _subjects_of(dataset: Dataset) -> np.ndarray:
    if dataset.subjects is None or _is_drawn(dataset):
        return np.empty(0, "S32")
    ids, rows = np.unique(dataset.subjects, return_inverse=True)
    named = [(dataset.name, each) for each in ids.tolist()]
    if sides := dataset.joined_from:
        named = [(sides[side], own) for side, _, own in (each.partition(":") for each in ids.tolist())]
    return np.array([digest(*each) for each in named], "S32")[rows]
