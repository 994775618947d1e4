"""A study's data sets and their folds, each made once, and the inputs that its runs take from them."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

from emostudy.data.dataset import Dataset
from emostudy.data.loading import load
from emostudy.data.splits import Protocol, make_protocol
from emostudy.digests import digest
from emostudy.problems import features
from emostudy.problems.chains import Chain, chains_to_prepare
from emostudy.problems.folds import Part
from emostudy.problems.keys import Declarations
from emostudy.problems.pipeline import TestFold
from emostudy.problems.problem import Fanout, Run
from emostudy.problems.sample_lists import keep_samples
from emostudy.problems.samples import Samples
from emostudy.problems.witness import Witness
from emostudy.store.folder import StudyFolder
from emostudy.study.load import Arm


class StudyData:
    def __init__(self, witness: Witness, declarations: Declarations, fresh: bool) -> None:
        self._witness, self._declarations, self._fresh = witness, declarations, fresh
        self._datasets: dict[str, Dataset] = {}
        self._protocols: dict[str, tuple[Protocol, list[TestFold]]] = {}
        # By input name: the data set, and either the chain to run on it or what `score_by` says.
        self._inputs: dict[str, tuple[Dataset, Chain | str]] = {}

    def dataset_of(self, arm: Arm) -> Dataset:
        assert arm.spec.data
        key = repr((arm.spec.data, arm.spec.split.test))
        if key not in self._datasets:
            self._datasets[key] = load(arm.spec.data, arm.spec.split.test, self._fresh)
        return self._datasets[key]

    def keep_samples(self, folder: StudyFolder) -> None:
        for dataset in self._datasets.values():
            keep_samples(dataset, folder.kept_samples(dataset.digest))

    def protocol_of(self, arm: Arm) -> tuple[Protocol, list[TestFold]]:
        spec, dataset = arm.spec, self.dataset_of(arm)
        key = repr((dataset.digest, spec.split, spec.validation, arm.searches))
        if key not in self._protocols:
            protocol = make_protocol(dataset, spec.split, spec.validation, arm.searches)
            self._protocols[key] = (
                protocol,
                [
                    TestFold(
                        Part(fold.train, fold.test),
                        [Part(*pair) for pair in fold.inner],
                        digest(dataset.sample_digests[fold.train]),
                    )
                    for fold in protocol.folds
                ],
            )
        return self._protocols[key]

    def samples_input(self, arm: Arm) -> str:
        dataset = self.dataset_of(arm)
        self._inputs[name := digest(dataset.digest, arm.spec.score_by)] = dataset, arm.spec.score_by
        return name

    def chain_inputs(self, arm: Arm) -> dict[Chain, str]:
        dataset = self.dataset_of(arm)
        names = {chain: self._chain_key(dataset, chain) for chain in chains_to_prepare(arm.template)}
        self._inputs.update({name: (dataset, chain) for chain, name in names.items()})
        return names

    def inputs(self, runs: Iterable[Run], fanout: Fanout) -> Iterator[tuple[str, Any]]:
        """Computes, or reads from the cache, what these runs need."""
        samples: dict[str, Any] = {}
        wanted = self._chains_wanted(runs, samples)
        yield from samples.items()
        for dataset, names in wanted.items():
            prepared = features.prepare(
                dataset, names, partial(self._chain_key, dataset), fanout, self._witness, self._fresh
            )
            yield from ((name, prepared.pop(chain)) for chain, name in names.items())

    def _chain_key(self, dataset: Dataset, chain: Chain) -> str:
        states = sorted(touch[:3] for touch in self._declarations.of_chain(chain))
        return digest(dataset.content_digest, chain, states)

    def stand_in_inputs(self, runs: Iterable[Run]) -> tuple[dict[str, Any], float]:
        """Inputs of the right size to time trials on, and the seconds that the real ones would take."""
        inputs: dict[str, Any] = {}
        seconds = 0.0
        for dataset, names in self._chains_wanted(runs, inputs).items():
            found, taken = features.stand_ins(dataset, list(names))
            inputs.update(zip(names.values(), found, strict=True))
            seconds += taken
        return inputs, seconds

    def _chains_wanted(self, runs: Iterable[Run], samples: dict[str, Any]) -> dict[Dataset, dict[Chain, str]]:
        """The chains that the runs need, with their input names. Their other inputs go into `samples`."""
        wanted: dict[Dataset, dict[Chain, str]] = {}
        for name in dict.fromkeys(name for run in runs for name in run.recipe.inputs):
            dataset, what = self._inputs[name]
            if isinstance(what, str):
                samples[name] = Samples.of(dataset, what)
            else:
                wanted.setdefault(dataset, {})[what] = name
        return wanted
