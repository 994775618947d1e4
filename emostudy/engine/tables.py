"""Writes the three Parquet tables and the manifest from the store, and has the report built."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from emostudy.digests import digest, source_digest
from emostudy.engine.folder import RunId, StoredPlan, StudyFolder, write_text
from emostudy.engine.journal import Journal
from emostudy.engine.records import TrialRow
from emostudy.files import replacing
from emostudy.manifest import MANIFEST_FILE, Manifest
from emostudy.report.summary import Summary

ROWS_PER_GROUP = 100_000
TABLES = ("runs.parquet", "trials.parquet", "predictions.parquet")

_TEXT, _WHOLE, _REAL = pa.string(), pa.int64(), pa.float64()
_RUN_ID = {"arm": _TEXT, "seed": _WHOLE, "fold": _WHOLE}
_RUNS = {
    "status": _TEXT,
    "trials": _WHOLE,
    "distinct_trials": _WHOLE,
    "failed_trials": _WHOLE,
    "pruned_trials": _WHOLE,
    "best_params": _TEXT,
    "validation_score": _REAL,
    "test_score": _REAL,
    "seconds": _REAL,
    "error": _TEXT,
    "features_kept": _WHOLE,
    "features_total": _WHOLE,
}
_TRIALS = {
    "trial": _WHOLE,
    "params": _TEXT,
    "score": _REAL,
    "status": _TEXT,
    "seconds": _REAL,
    "error": _TEXT,
}
_PREDICTIONS = dict.fromkeys(("sample", "subject", "cluster", "label", "predicted"), _TEXT)

Columns = Mapping[str, Sequence[Any]]


def _write(path: Path, types: dict[str, pa.DataType], parts: Iterable[tuple[RunId, Columns]]) -> None:
    """Streams the runs' rows to disk, so that memory does not grow with the study."""
    schema = pa.schema({**_RUN_ID, **types})
    held: dict[str, list[Any]] = {name: [] for name in schema.names}
    with replacing(path) as scratch, pq.ParquetWriter(scratch, schema, compression="zstd") as writer:
        for run, columns in parts:
            count = len(next(iter(columns.values()), ()))
            for name, values in held.items():
                values += columns[name] if name in columns else [getattr(run, name, None)] * count
            if len(held["arm"]) >= ROWS_PER_GROUP:
                writer.write_table(pa.table(held, schema))
                held = {name: [] for name in schema.names}
        writer.write_table(pa.table(held, schema))


def trial_columns(journal: Journal, key: str) -> Columns:
    columns = dict(zip(TrialRow._fields, zip(*journal.trials(key), strict=True), strict=False))
    return {name: columns.get(name, ()) for name in _TRIALS}


def _write_tables(folder: Path, plan: StoredPlan, journal: Journal, finished: list[RunId]) -> Manifest:
    notes: dict[str, dict[str, int]] = {arm.name: {} for arm in plan.manifest.arms}

    def run_rows() -> Iterator[tuple[RunId, Columns]]:
        for run in finished:
            row = journal.run(run.key)
            for note, count in row.get("notes", {}).items():
                notes[run.arm][note] = max(count, notes[run.arm].get(note, 0))
            yield run, {name: [row.get(name)] for name in _RUNS}

    classes = dict.fromkeys(name for arm in plan.manifest.arms if arm.data for name in arm.data.classes)
    scores = {f"p_{name}": pa.float32() for name in classes}
    predictions = ((run, journal.final(run.key).get("predictions", {})) for run in finished)
    _write(folder / "runs.parquet", _RUNS, run_rows())
    _write(folder / "trials.parquet", _TRIALS, ((run, trial_columns(journal, run.key)) for run in finished))
    _write(folder / "predictions.parquet", {**_PREDICTIONS, **scores}, predictions)
    return replace(plan.manifest, arms=[replace(arm, notes=notes[arm.name]) for arm in plan.manifest.arms])


def load_report_builder() -> Callable[[Path], Summary]:
    """Its libraries take a while to load, and a study that is up to date does without them."""
    from emostudy.report.build import build_report

    return build_report


def publish(folder: StudyFolder, plan: StoredPlan, journal: Journal, again: bool = False) -> Summary:
    """Brings the tables and the report up to date with the store. `again` rebuilds them regardless."""
    finished = sorted((run for run in plan.runs if journal.entry(run.key).run), key=_in_table_order(plan))
    places = [(*run, journal.entry(run.key).run) for run in finished]
    stamp, stamp_file = (
        digest(plan.manifest.to_json(), places, source_digest("report")),
        folder.store / "published",
    )
    with folder.publishing():
        if not again and (summary := _published(folder.path, stamp_file, stamp)):
            return summary
        stamp_file.unlink(missing_ok=True)
        write_text(folder.path / MANIFEST_FILE, _write_tables(folder.path, plan, journal, finished).to_json())
        summary = load_report_builder()(folder.path)
        write_text(stamp_file, digest(stamp, _sizes(folder.path, summary)))
        return summary


def _in_table_order(plan: StoredPlan) -> Any:
    position = {arm.name: at for at, arm in enumerate(plan.manifest.arms)}
    return lambda run: (position[run.arm], run.seed, run.fold)


def _sizes(folder: Path, summary: Summary) -> list[int]:
    return [(folder / name).stat().st_size for name in (MANIFEST_FILE, *TABLES, *summary.files)]


def _published(folder: Path, stamp_file: Path, stamp: str) -> Summary | None:
    """The summary, if it and every file with it are whole and of these very runs."""
    try:
        summary = Summary.read(folder)
        return summary if stamp_file.read_text() == digest(stamp, _sizes(folder, summary)) else None
    except (OSError, ValueError, TypeError):
        return None
