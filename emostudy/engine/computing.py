"""Computes the runs that a journal lacks, on a Ray that is started only once it is needed."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import cached_property

from emostudy.cluster.attached import is_running
from emostudy.cluster.connection import connect
from emostudy.engine.crew import Crew
from emostudy.engine.editions import Editions
from emostudy.engine.ledger import Ledger
from emostudy.footprint.touches import Touch, present_states
from emostudy.problems.plan import Plan
from emostudy.problems.problem import Run
from emostudy.progress import Progress
from emostudy.store.folder import StudyFolder
from emostudy.store.journal import Journal


class Computation(ExitStack):
    def __init__(
        self,
        plan: Plan,
        folder: StudyFolder,
        journal: Journal,
        progress: Progress,
        workers: int | None,
        address: str | None,
    ) -> None:
        super().__init__()
        self._plan, self._journal, self._progress = plan, journal, progress
        self._workers, self._address = workers, address
        # Those whose resources the cluster must have.
        self._runs = plan.runs
        self.editions = Editions(folder, journal, plan)
        if address or is_running(None):
            plan.witness.ask_nodes = self._states_on_nodes
            self.callback(setattr, plan.witness, "ask_nodes", None)

    @cached_property
    def _crew(self) -> Crew:
        self._progress.stage("Joining the cluster" if self._address else "Starting Ray")
        code = self._plan.study.code
        libraries = {name.partition(".")[0] for reached in code.reach.values() for name in reached}
        environments = "ray" in libraries or any(run.settings.on_tune for run in self._plan.runs)
        return Crew(self.enter_context(connect(self._runs, self._workers, self._address, environments)), code)

    def _states_on_nodes(self, touches: list[Touch]) -> list[list[str]]:
        return self._crew.ask_nodes(present_states, touches, self._plan.study.code.folder)

    def ledger(self, runs: list[Run], progress: Progress | None = None) -> Ledger:
        return Ledger(self._journal, runs, progress or self._progress, self.editions.note)

    def compute(self, ledger: Ledger, meanwhile: Callable[[], object] | None = None) -> None:
        if not ledger.pending:
            return
        if "_crew" not in vars(self):
            self._runs = ledger.pending
        plan, crew = self._plan, self._crew
        if unprepared := [run for run in ledger.pending if set(run.recipe.inputs) - crew.inputs.keys()]:
            # One worker compiles, into the cache, while the others extract features.
            for module in plan.compiled_modules(unprepared):
                crew.import_ahead(module)
            ledger.progress.stage("Extracting features")
            for name, value in plan.data.inputs(unprepared, crew.fanout):
                crew.inputs[name] = crew.cluster.ray.put(value)
        ledger.progress.stage("Running trials")
        if quick := [run for run in ledger.pending if not run.settings.on_tune]:
            from emostudy.engine.run_tasks import perform_as_tasks

            perform_as_tasks(crew, ledger, quick, meanwhile)
        if slow := [run for run in ledger.pending if run.settings.on_tune]:
            from emostudy.engine.tune_trials import perform_on_tune

            perform_on_tune(crew, ledger, slow)
        self._journal.sync()
