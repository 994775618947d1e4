import shutil

import pytest

from tests.cluster.hosts import Network, why_no_namespaces
from tests.cluster.lab import Lab
from tests.harness import ROOT


@pytest.fixture(scope="session")
def shared_lab(tmp_path_factory):
    if reason := why_no_namespaces():
        pytest.skip(reason)
    folder = tmp_path_factory.mktemp("hosts")
    # A copy, since an edit to the source while the tests run would change every run's key.
    shutil.copytree(ROOT / "emostudy", folder / "package/emostudy")
    network = Network(folder, folder / "package")
    try:
        yield Lab(network)
    finally:
        network.close()


@pytest.fixture
def lab(shared_lab):
    yield shared_lab
    # After a failure, a study that waits at the gate must not hold up the next test.
    for process in shared_lab.driver.processes("emostudy run "):
        process.kill()
    shared_lab.gate.reset()
