"""Reads a video as a stream of frames."""

import math
import os
import struct
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageSequence

from emostudy.errors import InputError

_MP4_SUFFIXES = {".mp4", ".m4v", ".mov"}
VIDEO_SUFFIXES = frozenset({*_MP4_SUFFIXES, ".avi", ".mkv", ".webm", ".gif"})
# Browsers show a GIF frame that states no duration for this long.
_GIF_MILLISECONDS = 100

# A frame is converted to RGB only if it is wanted, and before the stream moves on.
_LazyFrames = Iterator[Callable[[], np.ndarray]]


def _unreadable(path: Path) -> InputError:
    return InputError(f"cannot read the video {path}: it is truncated or damaged, or its codec is unknown")


def _truncated(path: Path, frames: int) -> InputError:
    if not frames:
        return _unreadable(path)
    return InputError(f"the video {path} is truncated or damaged: only its first {frames} frames can be read")


def _existing(path: str | Path) -> Path:
    if not Path(path).is_file():
        raise InputError(f"the video {path} does not exist")
    return Path(path)


def _gif_images(path: Path) -> Iterator[Image.Image]:
    frames = 0
    try:
        with Image.open(path) as gif:
            for image in ImageSequence.Iterator(gif):
                image.load()
                yield image
                frames += 1
    except Image.DecompressionBombError as error:
        raise InputError(f"cannot read the video {path}: {error}") from error
    except (OSError, IndexError, ValueError, struct.error) as error:
        raise _truncated(path, frames) from error


def _gif_frames(path: Path) -> _LazyFrames:
    for image in _gif_images(path):
        yield lambda image=image: np.array(image.convert("RGB"))  # type: ignore[misc]


@contextmanager
def _opened(path: Path) -> Iterator[cv2.VideoCapture]:
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    level = cv2.utils.logging.getLogLevel()
    cv2.utils.logging.setLogLevel(0)
    try:
        # An absolute path cannot be taken for a network address.
        capture = cv2.VideoCapture(str(path.absolute()), cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
    finally:
        cv2.utils.logging.setLogLevel(level)
    try:
        if not capture.isOpened():
            raise _unreadable(path)
        yield capture
    finally:
        capture.release()


def _is_whole_mp4(path: Path) -> bool:
    """Whether the file is as long as its top-level boxes say."""
    end, length = 0, path.stat().st_size
    with path.open("rb") as file:
        while end + 8 <= length:
            file.seek(end)
            size, _, large_size = struct.unpack(">I4sQ", file.read(16).ljust(16))
            end += max(8, large_size if size == 1 else size)
    return end == length


def _ffmpeg_frames(path: Path) -> _LazyFrames:
    with _opened(path) as capture:
        frames, seconds = 0, 0.0
        while capture.grab():
            frames, seconds = frames + 1, capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
            yield lambda: cv2.cvtColor(capture.retrieve()[1], cv2.COLOR_BGR2RGB)
        declared = int(capture.get(cv2.CAP_PROP_FRAME_COUNT))
        if frames >= max(declared, 1):
            return
        # Sound files also fall short of their count: a trimmed MP4 counts the frames that it hides, an AVI
        # those that it dropped, and Matroska only estimates, from a duration that includes the audio.
        if path.suffix.lower() in _MP4_SUFFIXES:
            reached_end = _is_whole_mp4(path)
        else:
            slack = 0 if path.suffix.lower() == ".avi" else 0.5
            reached_end = (seconds + slack) * capture.get(cv2.CAP_PROP_FPS) + 1.5 >= declared
        if not (frames and reached_end) or any(capture.grab() for _ in range(min(declared - frames, 1000))):
            raise _truncated(path, frames)


def frame_rate(path: str | Path) -> float:
    """Frames a second; the mean, where that varies."""
    path = _existing(path)
    if path.suffix.lower() != ".gif":
        with _opened(path) as capture:
            return capture.get(cv2.CAP_PROP_FPS)
    frames = milliseconds = 0
    # Truncation is for `read_frames` to report, after the frames that can be read.
    with suppress(InputError):
        for image in _gif_images(path):
            frames, milliseconds = (
                frames + 1,
                milliseconds + (image.info.get("duration") or _GIF_MILLISECONDS),
            )
    if not frames:
        raise _unreadable(path)
    return 1000 * frames / milliseconds


def read_frames(path: str | Path, rate: float | None = None) -> Iterator[tuple[int, np.ndarray]]:
    """The number, from 0, and the RGB image of every frame, or of `rate` frames a second.

    A truncated video raises `InputError` after its last readable frame.
    """
    path = _existing(path)
    share = 1.0 if rate is None else rate / frame_rate(path)
    last_slot = -1
    for number, decode in enumerate((_gif_frames if path.suffix.lower() == ".gif" else _ffmpeg_frames)(path)):
        slot = math.floor(number * share + 1e-6)
        if slot > last_slot:
            last_slot = slot
            yield number, decode()
