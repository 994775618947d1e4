"""The Python interface."""

import html
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from emostudy.cluster.attached import is_running
from emostudy.cluster.driver_process import call_in_own_process
from emostudy.engine.driver import run_study
from emostudy.errors import InputError
from emostudy.garbage import collecting_rarely
from emostudy.installation import explaining_opencv
from emostudy.progress import Progress
from emostudy.store.findings import Summary
from emostudy.store.folder import StudyFolder
from emostudy.study.load import Study, load_study
from emostudy.study.user_code import uninstall
from emostudy.tracking.handle import MirrorProcess

if TYPE_CHECKING:
    import pandas as pd

PathLike = str | os.PathLike[str]


@dataclass(frozen=True)
class Result:
    """A study's tables, as pandas frames read on first use. A notebook shows it as the report."""

    folder: Path
    summary: Summary

    def _table(self, name: str) -> pd.DataFrame:
        import pandas as pd

        return pd.read_parquet(self.folder / f"{name}.parquet")

    @cached_property
    def runs(self) -> pd.DataFrame:
        return self._table("runs")

    @cached_property
    def trials(self) -> pd.DataFrame:
        return self._table("trials")

    @cached_property
    def predictions(self) -> pd.DataFrame:
        return self._table("predictions")

    @cached_property
    def comparisons(self) -> pd.DataFrame:
        return self._pairs("comparisons")

    @cached_property
    def search(self) -> pd.DataFrame:
        return self._pairs("search")

    def _pairs(self, name: str) -> pd.DataFrame:
        import pandas as pd

        path = self.folder / "tables" / f"{name}.csv"
        return pd.read_csv(path, dtype={"arm": str, "other": str}, keep_default_na=False, na_values=[""])

    @property
    def complete(self) -> bool:
        """Whether every run is done. A run that failed raises nothing: see `runs.error`."""
        return all(arm.runs_done == arm.runs_planned for arm in self.summary.arms)

    def __repr__(self) -> str:
        return "\n".join(
            [*self.summary.warnings, *self.summary.answer, f"Report: {self.folder / 'report.html'}"]
        )

    def _repr_html_(self) -> str:
        page = html.escape((self.folder / "report.html").read_text(encoding="utf-8"))
        return f'<iframe srcdoc="{page}" style="width: 100%; height: 80vh; border: 0"></iframe>'


def run(
    study: PathLike | Mapping[str, Any],
    *,
    data: PathLike | None = None,
    out: PathLike | None = None,
    workers: int | None = None,
    address: str | None = None,
    tracking_uri: str | None = None,
    set: Mapping[str, Any] | None = None,
    fresh: bool = False,
    quiet: bool = False,
) -> Result:
    """Runs or resumes a study, given as a file or as a dictionary, and writes its report.

    The options are those of `emostudy run`. Bad input raises `emostudy.InputError`.
    """
    if workers is not None and (not isinstance(workers, int) or workers < 1):
        raise InputError(f"`workers` is a whole number from 1, not {workers!r}.")
    if address and not is_running(address):
        with _loaded(study, data, out, set) as (loaded, folder):
            work = partial(_run_loaded, loaded, folder, tracking_uri, workers, address, fresh, quiet)
            return Result(folder.absolute(), call_in_own_process(work))
    return run_here(study, data, out, workers, address, tracking_uri, set, fresh, quiet)


def run_here(
    study: PathLike | Mapping[str, Any],
    data: PathLike | None,
    out: PathLike | None,
    workers: int | None,
    address: str | None,
    tracking_uri: str | None,
    settings: Mapping[str, Any] | None,
    fresh: bool,
    quiet: bool = False,
) -> Result:
    """With this process as the driver."""
    with (
        MirrorProcess(tracking_uri) as mirror,
        _loaded(study, data, out, settings) as (loaded, folder),
        Progress(quiet) as progress,
    ):
        return Result(folder.absolute(), run_study(loaded, folder, progress, mirror, workers, address, fresh))


@contextmanager
def _loaded(
    study: PathLike | Mapping[str, Any],
    data: PathLike | None,
    out: PathLike | None,
    settings: Mapping[str, Any] | None,
) -> Iterator[tuple[Study, Path]]:
    """The study and its folder. Afterwards the caller has its own modules back."""
    try:
        with explaining_opencv(), collecting_rarely():
            loaded = load_study(study, data, settings)
            folder = Path("reports", loaded.name) if out is None else Path(out)
            if out is None:
                StudyFolder(folder).check_owner(loaded.file)
            yield loaded, folder
    finally:
        uninstall()


def _run_loaded(
    study: Study,
    folder: Path,
    tracking_uri: str | None,
    workers: int | None,
    address: str,
    fresh: bool,
    quiet: bool,
) -> Summary:
    study.code.install()
    with MirrorProcess(tracking_uri) as mirror, Progress(quiet) as progress, explaining_opencv():
        return run_study(study, folder, progress, mirror, workers, address, fresh)
