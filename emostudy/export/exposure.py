"""What a fitted pipeline keeps of its training samples."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from emostudy import components
from emostudy.components import is_ours
from emostudy.export.estimators import as_skops
from emostudy.problems.chains import Chain, ImageWork
from emostudy.study.template import Step
from emostudy.vision.arrays import resample, to_grey

# Principal components that keep this share of the pixels' variance give the images back.
FAITHFUL_SHARE = 0.95
PROBED_ROWS = 32
# Fewer values than this make no picture.
SMALLEST_PICTURE = 64


@dataclass
class Exposure:
    """Follows the training samples through the fitted steps."""

    # The share of the images' variance that the features still hold as pixels. 0 for other features.
    pixel_share: float
    # Steps that store features of the training samples, each with that share.
    keepers: list[tuple[str, float]] = field(default_factory=list)

    @classmethod
    def of(cls, image: np.ndarray | None, chains: list[Chain]) -> Exposure:
        """`image` is one of the training images, where there are any."""
        if image is None:
            return cls(0.0)
        work = ImageWork(image, {})
        return cls(float(any(_gives_picture(work, chain) for chain in chains)))

    def observe(
        self, step: Step, estimator: Any, given: np.ndarray, result: np.ndarray | None = None
    ) -> None:
        if _keeps_rows(estimator, given):
            # A network's features are its own, whatever it was given.
            self.keepers.append((step.name, 0.0 if step.trains_by_epochs else self.pixel_share))
        if not self.pixel_share or result is None:
            return
        if hasattr(estimator, "explained_variance_ratio_"):
            # Its output may be whitened, which hides how much it keeps.
            self.pixel_share *= float(np.sum(estimator.explained_variance_ratio_))
        elif components.abilities(step.name).width_parameter:
            self.pixel_share *= float(result.var(axis=0).sum() / (given.var(axis=0).sum() or 1))

    @property
    def image_keeper(self) -> str | None:
        return next((name for name, share in self.keepers if share >= FAITHFUL_SHARE), None)

    def in_words(self) -> list[str]:
        """For the card."""
        kept = list(dict.fromkeys(f"`{name}` keeps {_kept(share)}." for name, share in self.keepers))
        return kept if self.image_keeper else ["No training image.", *kept]


def _kept(pixel_share: float) -> str:
    if pixel_share >= FAITHFUL_SHARE:
        return (
            "training images, since its features are their pixels. Share the model only as you may the data"
        )
    if pixel_share:
        return "training features: principal components of pixels, from which blurred faces can be rebuilt"
    return "training features, in `steps/`"


def _gives_picture(work: ImageWork, chain: Chain) -> bool:
    """Whether the chain's result is the last image in it, at any scale, whatever step lists the pixels."""
    outputs = [work.output(chain[:length])[0] for length in range(len(chain) + 1)]
    picture = next(each for each in reversed(outputs) if each.ndim >= 2 and each.dtype == np.uint8)
    values = outputs[-1].ravel().astype(float)
    if len(values) < SMALLEST_PICTURE or not values.std():
        return False
    for image, bands in ((to_grey(picture), 1), (picture, picture[0, 0].size)):
        height = max(1, round(np.sqrt(len(values) / bands * image.shape[0] / image.shape[1])))
        scaled = resample(image, max(1, len(values) // bands // height), height).ravel()
        if len(scaled) == len(values) and scaled.std() and abs(np.corrcoef(scaled, values)[0, 1]) > 0.8:
            return True
    return False


def _keeps_rows(estimator: Any, rows: np.ndarray) -> bool:
    """Ours say so. Any other estimator is searched for some of the rows that it was given."""
    if getattr(estimator, "keeps_training_features", False) or hasattr(estimator, "support_vectors_"):
        return True
    if is_ours(estimator):
        return False
    stored = as_skops(estimator)
    probes = [row for row in rows[:: max(1, len(rows) // PROBED_ROWS)] if len(np.unique(row)) > 2]
    return any(row.astype(kind).tobytes() in stored for row in probes for kind in (np.float32, np.float64))
