"""What the readers of all layouts share: a sample, and the record of one reading."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from emostudy.data.spec import DataSpec


@dataclass(slots=True)
class Sample:
    name: str
    source: Path | bytes | np.ndarray  # a file, its bytes, uint8 pixels or float32 features
    label: str = ""
    subject: str = ""
    part: str = ""
    span: tuple[float, float] | None = None  # the seconds of a video that the label is for
    clip: str = ""
    video: str = ""
    track: int = -1
    frame: int = -1


@dataclass
class Reading:
    spec: DataSpec
    layout: str = ""
    # Both hold (path, reason). What is unreadable stops a study unless it says to skip that too.
    skipped: list[tuple[str, str]] = field(default_factory=list)
    unreadable: list[tuple[str, str]] = field(default_factory=list)
    # The files that a table points to, with their state before they were read.
    watched: dict[str, str] = field(default_factory=dict)

    def watch(self, path: Path) -> Path:
        self.watched.setdefault(str(path), file_state(str(path)))
        return path

    def matching(self, samples: Iterable[Sample]) -> Iterator[Sample]:
        """The samples that the `subject` and `label` patterns match, with what they found."""
        patterns = {
            key: re.compile(text) for key in ("label", "subject") if (text := getattr(self.spec, key))
        }
        for sample in samples:
            for key, pattern in patterns.items():
                found = pattern.search(sample.name)
                if not found or not found[1]:
                    self.skipped.append((sample.name, f"does not match the `{key}` pattern"))
                    break
                setattr(sample, key, found[1])
            else:
                yield sample


def file_state(path: str) -> str:
    """Changes with any edit: the change time moves even where a tool restores the modification time."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return "missing"
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"
