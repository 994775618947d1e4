"""Every fault, in mid-study, ends in the undisturbed study's tables and one MLflow run per run."""

import random
import signal
import time

import pytest

from emostudy.tracking.stamp import STAMP_FILE
from tests.harness import wait_until

pytestmark = pytest.mark.slow
BOTH_PATHS = pytest.mark.parametrize("path", ["tasks", "tune"])


def start(lab, path, passing=6, run=None):
    """A study that has got some way, and whose next trials wait at the gate."""
    lab.undisturbed(path)
    lab.start_cluster()
    project = lab.project(path)
    lab.gate.reset(passing)
    study = (run or lab.run)(project)
    study.until(lab.gate.waiting)
    return project, study


def trial_waiting_on(lab, study, host):
    return study.until(lambda: [each for each in lab.gate.waiting() if each.host == host.ip])[-1]


@BOTH_PATHS
def test_workers_and_nodes_come_and_go(lab, path):
    project, study = start(lab, path)
    first, second = lab.members

    lost = trial_waiting_on(lab, study, first)
    first.sh(f"kill -KILL {lost.pid}")
    study.until(lambda: any(each != lost and each.host == first.ip for each in lab.gate.waiting()))

    # As a scheduler ends a job: every process gets SIGTERM, the worker in the middle of its trial.
    lost = trial_waiting_on(lab, study, first)
    first.sh(f"kill -TERM {lost.pid}")
    lab.members[first].signal(signal.SIGTERM)
    lab.members[first].end()
    lab.remove(first)

    trial_waiting_on(lab, study, second)
    lab.remove(second)
    study.until_it_says("No node can run a trial")

    lab.gate.let_through(0)
    lab.start_cluster()
    for newcomer in lab.members:
        trial_waiting_on(lab, study, newcomer)
    lab.gate.let_through()
    study.end()
    lab.assert_undisturbed(path, project)


@BOTH_PATHS
def test_work_moves_off_a_node_that_is_cut_off(lab, path):
    project, study = start(lab, path)
    host = next(iter(lab.members))
    lost = trial_waiting_on(lab, study, host)
    host.cut_off()
    cut = time.monotonic()
    lab.gate.let_through()
    # With Ray's default settings this takes minutes.
    study.until(
        lambda: any(each.trial == lost.trial and each.host != host.ip for each in lab.gate.arrivals()), 30
    )
    print(f"The work moved after {time.monotonic() - cut:.1f} s")
    study.end()
    lab.assert_undisturbed(path, project)
    assert "Error:" in lab.members[host].end(1)
    lab.remove(host)


def test_the_driver_is_killed_twenty_times(lab):
    lab.undisturbed("tasks")
    lab.start_cluster()
    project, moments = lab.project("tasks"), random.Random(8)
    # The line after which each kill falls, and the most seconds after it.
    stages = [("Reading the study", 1.5)] * 3 + [("Running trials", 1.2)] * 13
    moments.shuffle(stages)
    for line, latest in stages:
        lab.gate.reset(moments.randrange(4, 12))
        study = lab.run(project).until_it_says(line)
        time.sleep(moments.uniform(0, latest))
        study.signal(signal.SIGKILL)
        study.end(-signal.SIGKILL)
    lab.gate.reset()
    for line, latest in [("Writing the report", 1.0), ("Logging to MLflow", 1.0)] * 2:
        # A kill may come too late, and a study that is stamped as logged is not logged again.
        for stamp in (lab.driver.disk / project).rglob(STAMP_FILE):
            stamp.unlink()
        study = lab.run(project).until_it_says(line)
        time.sleep(moments.uniform(0, latest))
        study.signal(signal.SIGKILL)
        study.process.wait()
    lab.run(project).end()
    lab.assert_undisturbed("tasks", project)


@BOTH_PATHS
def test_the_disk_fills_and_is_freed(lab, path):
    lab.undisturbed(path)
    lab.start_cluster()
    source = lab.project(path)
    project = f"{source}-small"
    lab.driver.sh(f"mkdir /tmp/{project}; mount -t tmpfs -o size=32m tmpfs /tmp/{project}")
    lab.driver.sh(f"cp /tmp/{source}/* /tmp/{project}")
    lab.gate.reset(6)
    study = lab.run(project)
    study.until(lab.gate.waiting)
    lab.driver.sh(f"cat /dev/zero > /tmp/{project}/ballast || true")
    lab.gate.let_through()
    assert "the disk is full" in study.end(1)
    lab.driver.sh(f"rm /tmp/{project}/ballast")
    lab.run(project).end()
    lab.driver.sh(f"cp -r /tmp/{project}/. /tmp/{source}; umount --lazy /tmp/{project}")
    lab.assert_undisturbed(path, source)


NOTEBOOK = """
import os, sys, ray, emostudy
from emostudy.cluster.embedded import embedded_ray

with embedded_ray(1):
    del os.environ["RAY_AUTH_TOKEN"]  # Of this Ray. The cluster's is in its file.
    try:
        emostudy.run("study.yaml", out="out", address=sys.argv[1])
    except ConnectionError as error:
        print(f"Caught: {error}", ray.get(ray.remote(lambda: "Its own Ray goes on.").remote()))
"""


@pytest.mark.parametrize("caller", ["command", "notebook"])
def test_the_head_is_killed_and_the_study_resumed(lab, caller):
    def in_notebook(project):
        return lab.driver.start("python", "-c", NOTEBOOK, lab.driver.ip, folder=f"/tmp/{project}")

    run = lab.run if caller == "command" else in_notebook
    project, study = start(lab, "tune", passing=20, run=run)
    assert {each.host for each in lab.gate.arrivals()} <= {host.ip for host in lab.members}
    lab.head.signal(signal.SIGKILL)
    lab.gate.let_through()
    said = study.end(1 if caller == "command" else 0)
    assert "has stopped answering. Finished trials are kept" in said
    assert ("Its own Ray goes on" in said) == (caller == "notebook")
    for host, node in list(lab.members.items()):
        assert "the head has stopped answering" in node.end(1)
        lab.remove(host)
    wait_until(lambda: not lab.driver.processes("gcs_server"), 60)
    lab.start_cluster()
    lab.gate.reset()
    run(project).end()
    computed = len(lab.gate.arrivals())
    lab.assert_undisturbed("tune", project)
    assert 0 < computed <= 48 - 15
