"""Brings a study folder's runs in MLflow into line with its store, from whatever state they are in."""

import math
import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from emostudy.digests import digest
from emostudy.store.findings import Summary
from emostudy.store.folder import RunId, StudyFolder
from emostudy.store.journal import Journal
from emostudy.tracking import views
from emostudy.tracking.api_writer import now
from emostudy.tracking.bulletins import PREFIX, Bulletin
from emostudy.tracking.claims import OWNER, claim, user_name
from emostudy.tracking.database import open_client, sqlite_file
from emostudy.tracking.experiments import experiment_for
from emostudy.tracking.mirrored_runs import (
    MirroredRun,
    as_text,
    kind_of_arm,
    mean_curve,
    mean_curve_name,
    of_arm,
    of_run,
    scores_of,
)
from emostudy.tracking.sql_writer import writer_for

# Not `emostudy.key`: a teammate's 0.1.0 takes every run with that tag for its own.
KEY, RESULT, PARENT = "emostudy.run", "emostudy.result", "mlflow.parentRunId"
HOLDS_REPORT, DESCRIPTION = "emostudy.report", "mlflow.note.content"
# The report is the same for every arm, and a study may have hundreds. The others link to it.
ARMS_WITH_REPORT = 10
BULLETIN_SECONDS = 2.0


class LoggedRun(NamedTuple):
    identity: str  # MLflow's
    result: str | None = None  # a digest of what it shows
    # Only of an arm:
    metrics: tuple[str, ...] = ()
    started: int = 0
    kind: str = ""
    holds_report: bool = False


class Mirror:
    def __init__(self, uri: str, folder: StudyFolder, journal: Journal) -> None:
        self._client, database = open_client(uri), sqlite_file(uri)
        self._folder, self._journal = folder, journal
        self._logged: dict[str, LoggedRun] = {}  # by key
        self._children: dict[str, list[str]] = {}
        self._open: set[str] = set()
        self._settled: set[RunId] = set()
        self._read_plan()
        experiment = experiment_for(self._client, self._manifest)
        self._experiment, self._experiment_tags = experiment.experiment_id, experiment.tags
        self._own = {OWNER: claim(self._client, experiment, folder, database), "mlflow.user": user_name()}
        self._writer = writer_for(self._client, self._experiment)
        self._bulletin, self._posted = experiment.tags.get(PREFIX + self._own[OWNER]), -math.inf
        self._adopt_existing()

    def _stamp_of_plan(self) -> tuple[int, ...]:
        state = (self._folder.store / "plan.json").stat()
        return state.st_ino, state.st_mtime_ns, state.st_size

    def _read_plan(self) -> None:
        self._plan_stamp, plan = self._stamp_of_plan(), self._folder.read_plan()
        self._manifest, self._runs = plan.manifest, plan.runs
        self._arms = {arm.name: arm for arm in plan.manifest.arms}
        # An arm keeps its parent when seeds are added, and gets another when it is edited.
        first = {run.arm: run.key for run in plan.runs if run.seed == run.fold == 0}
        self._arm_keys = {name: digest(name, arm.axes, first[name]) for name, arm in self._arms.items()}
        self._waiting = [run for run in plan.runs if run not in self._settled]

    def _existing(self) -> Iterator[Any]:
        token, ours = None, f"tags.`{OWNER}` = '{self._own[OWNER]}'"
        while True:
            page = self._client.search_runs([self._experiment], ours, page_token=token)
            yield from page
            if not (token := page.token):
                return

    def _adopt_existing(self) -> None:
        locations, spoilt, planned = {}, [], set(self._arm_keys.values())
        for run in self._existing():
            tags, identity, running = run.data.tags, run.info.run_id, run.info.status == "RUNNING"
            locations[identity] = run.info.artifact_uri
            if PARENT in tags:
                self._children.setdefault(tags[PARENT], []).append(identity)
            # Half logged, or revived by hand beside the run that replaced it.
            if (running and (PARENT in tags or not run.data.params)) or tags[KEY] in self._logged:
                spoilt.append(identity)
                continue
            result = tags.get(RESULT) if run.info.status != "KILLED" else None
            of_an_arm = (*run.data.metrics,), run.info.start_time, tags.get(views.KIND), HOLDS_REPORT in tags
            self._logged[tags[KEY]] = LoggedRun(identity, result, *(() if PARENT in tags else of_an_arm))
            if running and tags[KEY] in planned:
                self._open.add(identity)
            elif running:
                self._client.set_terminated(identity, "KILLED")
        self._writer.bring_files_home(locations)
        # Deleting a run in MLflow may leave its children.
        spoilt += [
            child for parent, own in self._children.items() if parent not in locations for child in own
        ]
        for identity in spoilt:
            self._delete(identity)

    def _delete(self, identity: str) -> None:
        for child in self._children.pop(identity, []):
            self._delete(child)
        self._client.delete_run(identity)

    def _parent_of(self, arm: str) -> LoggedRun:
        key = self._arm_keys[arm]
        if key not in self._logged:
            started = now()
            identity = self._writer.add(of_arm(self._arms[arm]).ready({KEY: key, **self._own}), started)
            self._logged[key] = LoggedRun(identity, started=started)
            self._open.add(identity)
        return self._logged[key]

    def _log_whole(self, mirrored: MirroredRun, tags: dict[str, str]) -> str:
        ended = now()
        identity = self._writer.add(
            mirrored.ready({**tags, **self._own}), ended - int(mirrored.seconds * 1000)
        )
        for child in mirrored.children:
            self._log_whole(child, {KEY: digest(identity, child.name), PARENT: identity})
        self._writer.conclude(identity, "FAILED" if mirrored.failed else "FINISHED", [], {}, ended)
        return identity

    def log_finished_runs(self, stop: Callable[[], bool]) -> None:
        # `seeds: auto` adds runs to the plan in mid-study.
        if self._stamp_of_plan() != self._plan_stamp:
            self._read_plan()
        self._journal.catch_up()
        for run in self._waiting:
            if self._journal.entry(run.key).run and not stop():
                self._log_run(run)
                self._settled.add(run)
        self._waiting = [run for run in self._waiting if run not in self._settled]
        self._writer.flush()
        if time.monotonic() - self._posted > BULLETIN_SECONDS:
            self._post("running")

    def _post(self, state: Any, **conclusion: Any) -> None:
        entries = [self._journal.entry(run.key) for run in self._runs]
        bulletin = Bulletin(
            user_name(),
            state,
            runs_done=sum(bool(each.run) and not each.failed for each in entries),
            runs_failed=sum(each.failed for each in entries),
            runs=len(entries),
            trials=sum(each.trial_count for each in entries),
            has_leaky_arms=views.LEAKY_ARM in map(kind_of_arm, self._arms.values()),
            **conclusion,
        ).as_tag()
        if bulletin != self._bulletin:
            self._client.set_experiment_tag(self._experiment, PREFIX + self._own[OWNER], bulletin)
        self._bulletin, self._posted = bulletin, time.monotonic()

    def _log_run(self, run: RunId) -> None:
        parent = self._parent_of(run.arm).identity
        key = digest(parent, run.key, run.seed)
        result = digest({**self._journal.run(run.key), "seconds": None})
        if (before := self._logged.get(key)) and before.result == result:
            return
        if parent not in self._open:  # Its score no longer describes its children.
            self._client.update_run(parent, "RUNNING")
            self._open.add(parent)
        if before:
            self._delete(before.identity)
        mirrored = of_run(self._arms[run.arm], run, self._journal)
        identity = self._log_whole(mirrored, {KEY: key, RESULT: result, PARENT: parent})
        self._logged[key] = LoggedRun(identity, result)

    def finish(self, stop: Callable[[], bool]) -> None:
        """Logs what is left, then each arm's score and the report."""
        if self._client.get_experiment(self._experiment).lifecycle_stage != "active":
            raise LookupError("the experiment was deleted while the study ran")
        self._read_plan()
        self.log_finished_runs(stop)
        if not stop():
            self._log_summary(Summary.read(self._folder.path))

    def _log_summary(self, summary: Summary) -> None:
        runs: dict[str, list[RunId]] = {name: [] for name in self._arms}
        for run in self._runs:
            runs[run.arm].append(run)
        first, report = self._parent_of(summary.arms[0].name).identity, self._folder.path / views.REPORT
        edition = digest(report.read_bytes())
        for position, arm in enumerate(summary.arms, 1):
            parent, record = self._parent_of(arm.name), self._arms[arm.name]
            # A copy that is there already must not go stale.
            holds_report = position <= ARMS_WITH_REPORT or parent.holds_report
            result = digest(arm, position, first, holds_report and edition)
            if parent.result == result and parent.identity not in self._open:
                continue
            link = f"[The study's report]({views.report_page(self._experiment, first)})"
            for name, view in views.children_view(parent.identity, record.maximize).items():
                if name not in self._experiment_tags:
                    self._writer.tag_experiment(name, view)
            own_runs = views.children_page(self._experiment, parent.identity)
            tags = {
                RESULT: result,
                views.KIND: kind_of_arm(record),
                "verdict": as_text(arm.verdict),
                DESCRIPTION: f"[This arm's runs]({own_runs}) · {link}",
            }
            if holds_report:
                tags[HOLDS_REPORT] = "true"
                self._log_files(parent.identity, summary.files if position == 1 else [])
            else:
                self._writer.attach(parent.identity, "report.md", link)
            is_whole, points = arm.runs_done == arm.runs_planned, scores_of(arm, position, parent.metrics)
            if is_whole and record.searches and mean_curve_name(record) not in parent.metrics:
                points += mean_curve(record, runs[arm.name], self._journal)
            # So that its duration is its cost.
            seconds = sum(self._journal.run(run.key).get("seconds", 0) for run in runs[arm.name])
            ended = parent.started + int(seconds * 1000)
            self._writer.conclude(parent.identity, "FINISHED" if is_whole else "FAILED", points, tags, ended)
        self._writer.flush()
        self._open.clear()
        self._set_aside_earlier_arms()
        self._post("finished", answer=summary.answer, report=first)

    def _log_files(self, identity: str, others: list[str]) -> None:
        self._writer.flush()
        for name in [views.REPORT, *(each for each in others if "/" in each and not each.endswith(".png"))]:
            self._client.log_artifact(
                identity, str(self._folder.path / name), name.rpartition("/")[0] or None
            )

    def _set_aside_earlier_arms(self) -> None:
        """Their ranks are of another study."""
        planned = set(self._arm_keys.values())
        for key, logged in self._logged.items():
            if logged.kind in (views.ARM, views.LEAKY_ARM) and key not in planned:
                self._client.set_tag(logged.identity, RESULT, views.EARLIER_ARM)
                self._client.set_tag(logged.identity, views.KIND, views.EARLIER_ARM)

    def close_unfinished(self) -> None:
        for identity in self._open:
            self._client.set_terminated(identity, "KILLED")
        self._post("stopped")
