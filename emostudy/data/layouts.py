"""Tells which layout a path has, and reads its samples in their canonical order."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from emostudy.data.fer2013 import PIXEL_FILES, VOTES_FILE
from emostudy.data.folders import read_folders
from emostudy.data.images import IMAGE_SUFFIXES, has_image_header
from emostudy.data.manifests import read_table
from emostudy.data.names import part_named
from emostudy.data.reading import Reading, Sample
from emostudy.data.tables import TABLE_SUFFIXES, open_table
from emostudy.data.tree import NEEDS_FACES, is_video, suffix_of
from emostudy.errors import InputError

MANIFEST_STEMS = ("labels", "manifest")
# Beside images, these count only with the columns of a manifest.
_MAYBE_MANIFEST = re.compile(r"metadata|(train|val|dev|test)[a-z]*([_-]labels|-\d+-of-.*)?", re.IGNORECASE)
_ARCHIVE_SUFFIXES = frozenset({".zip", ".tar", ".gz", ".tgz", ".rar", ".7z"})
_NEVER_IMAGES = TABLE_SUFFIXES | _ARCHIVE_SUFFIXES | {".txt", ".md", ".json", ".pdf"}


def read_samples(reading: Reading, files: dict[str, str]) -> Iterator[Sample]:
    """`files` is the listing of the data's folder, if it is one."""
    spec, path = reading.spec, Path(reading.spec.path)
    if spec.path == "demo":
        from emostudy.data.demo import demo_faces

        reading.layout = "demo"
        faces = demo_faces(spec.people, spec.shots, spec.seed)
        return reading.matching(Sample(face.name, face.image, face.label, face.subject) for face in faces)
    if spec.path == "demo_video":
        from emostudy.data.footage import track_demo_clips

        reading.layout = "demo video"
        return reading.matching(track_demo_clips(reading))
    samples = reading.matching(_read_folder(reading, files) if path.is_dir() else _read_file(path, reading))
    if spec.faces:
        from emostudy.data.footage import track_files

        return track_files(samples, reading)
    return samples


def _read_file(path: Path, reading: Reading) -> Iterator[Sample]:
    suffix = suffix_of(path.name)
    if suffix in TABLE_SUFFIXES or suffix == ".txt":
        return read_table(path, reading)
    advice = "Name a folder, or a CSV, Parquet or .npz table."
    if suffix in _ARCHIVE_SUFFIXES:
        advice = "Unpack it and name the folder."
    elif suffix in (".xls", ".xlsx", ".ods"):
        advice = "Save it as 'CSV UTF-8'."
    raise InputError(f"{path} is not a data set that can be read. {advice}")


def _read_folder(reading: Reading, files: dict[str, str]) -> Iterator[Sample]:
    videos = {name for name in files if is_video(name)}
    media = {name: path for name, path in files.items() if _is_image(name, path)}
    if reading.spec.faces:
        media = {name: path for name, path in files.items() if name in media or name in videos}
    tables = _tables_among(files, bool(media or videos), reading)
    others = {name: path for name, path in files.items() if name not in media and name not in tables}
    if tables:
        yield from _read_tables(tables, reading)
        used = {os.path.normpath(path) for path in reading.watched}
        others = {name: path for name, path in others.items() if path not in used}
        reason = f"not listed in {', '.join(tables)}"
        reading.skipped += [(name, reason) for name, path in media.items() if path not in used]
    elif media:
        yield from read_folders([Sample(name, Path(path)) for name, path in media.items()], others, reading)
    else:
        advice = " To read its videos, set `faces: all` under `data`." if videos else ""
        raise InputError(f"{reading.spec.path} holds no images and no table.{advice}")
    reading.skipped += [(name, _why_unused(name)) for name in others]


def _why_unused(name: str) -> str:
    if suffix_of(name) in TABLE_SUFFIXES:
        return "a table, which is read only where it is named as the data"
    return NEEDS_FACES if is_video(name) else "not an image"


def _is_manifest(path: str) -> bool:
    try:
        return {"path", "label"} <= set(open_table(Path(path)).columns)
    except InputError:
        return False


def _is_image(name: str, path: str) -> bool:
    suffix = suffix_of(name)
    return suffix in IMAGE_SUFFIXES or (suffix not in _NEVER_IMAGES and has_image_header(Path(path)))


def _table_part(name: str) -> str:
    """The part in a name such as `test.csv`, `train/metadata.csv` or `data/train-00000-of-00002.parquet`."""
    return next(filter(None, map(part_named, reversed(re.split(r"[/._ -]", name)))), "")


def _tables_among(files: dict[str, str], has_media: bool, reading: Reading) -> dict[str, str]:
    """The tables that describe the folder. None, where names label its images."""
    tables = [name for name in files if suffix_of(name) in TABLE_SUFFIXES]
    for standard in (VOTES_FILE, *PIXEL_FILES):
        if found := [name for name in tables if Path(name).name.lower() == standard]:
            return {found[0]: files[found[0]]}
    chosen = [name for name in tables if Path(name).stem.lower() in MANIFEST_STEMS]
    if not chosen and has_media:
        chosen = [
            name
            for name in tables
            if _MAYBE_MANIFEST.fullmatch(Path(name).stem) and _is_manifest(files[name])
        ]
    elif not chosen:
        chosen = [name for name in tables if _table_part(name)] or tables
    places = {
        (Path(name).parent, _table_part(name), "".join(re.findall(r"\d+-of-\d+", name))) for name in chosen
    }
    if len(places) < len(chosen):
        raise InputError(f"{reading.spec.path} holds several tables: {', '.join(chosen[:10])}. Name one.")
    return {name: files[name] for name in chosen}


def _read_tables(tables: dict[str, str], reading: Reading) -> Iterator[Sample]:
    for name, path in tables.items():
        part = _table_part(name) if len(tables) > 1 else ""
        yield from read_table(Path(path), reading, name.removesuffix(Path(name).name), part)
