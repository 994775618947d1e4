"""A real `mlflow server` on PostgreSQL, started as cluster/compose.yaml starts it."""

import io
import re
from pathlib import Path

import pandas as pd
import pytest
from ruamel.yaml import YAML

from tests.harness import ROOT

pytestmark = pytest.mark.slow

PASSWORD = "correct-horse-7731"
AS_NOBODY = ("setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups")
RUNS = "select r.name, r.status from runs r join experiments e using (experiment_id) where e.name = '{}'"


class Server:
    def __init__(self, host, programs):
        self.host, self._programs = host, programs
        self.uri = f"http://{host.ip}:5000"
        host.write("password", PASSWORD)
        host.sh("chmod a+r /tmp/password; install -d -o nobody /tmp/database")
        options = ("--username=mlflow", "--pwfile=/tmp/password", "--auth=scram-sha-256", "--no-sync")
        host.start(*AS_NOBODY, programs / "initdb", "/tmp/database", *options, folder="/").end()
        host.sh("echo 'host all all samenet scram-sha-256' >> /tmp/database/pg_hba.conf")
        options = ("-D", "/tmp/database", "-h", "*", "-k", "/tmp", "-F")
        host.start(*AS_NOBODY, programs / "postgres", *options, folder="/").until_it_says("ready to accept")
        self._client("createdb", "mlflow")

    def _client(self, name, *arguments):
        options = ("-h", "127.0.0.1", "-U", "mlflow")
        return self.host.start(self._programs / name, *options, *arguments, PGPASSWORD=PASSWORD).end()

    def start(self):
        service = YAML().load(ROOT / "cluster/compose.yaml")["services"]["mlflow"]
        given = {"POSTGRES_PASSWORD": PASSWORD, "MLFLOW_NAME": self.host.ip}
        env = {
            name: re.sub(r"\$\{(\w+)[^}]*\}", lambda match: given[match[1]], value)
            .replace("@database/", "@127.0.0.1/")
            .replace("/artifacts", "/tmp/artifacts")
            for name, value in service["environment"].items()
        }
        self.program = self.host.start(*service["command"], **env).until_it_says(
            "Application startup complete"
        )

    def kill(self):
        for process in self.host.processes("python"):
            process.kill()
        self.program.process.wait()

    def runs(self, study):
        text = self._client("psql", "--csv", "-c", RUNS.format(study) + " and r.lifecycle_stage = 'active'")
        return pd.read_csv(io.StringIO(text), dtype=str)

    def dump(self):
        return self._client("pg_dump")


@pytest.fixture(scope="module")
def server(shared_lab):
    pytest.importorskip("psycopg2")
    if not (found := sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))):
        pytest.skip("PostgreSQL is not installed (Debian: postgresql)")
    server = Server(shared_lab.network.host(), found[-1].parent)
    server.start()
    yield server
    server.host.power_off()


def test_the_server_gets_each_run_once_despite_an_outage(lab, server):
    lab.undisturbed("tasks")
    lab.start_cluster()
    project = lab.project("tasks")
    lab.gate.reset(70)
    study = lab.run(project, "--tracking-uri", server.uri)
    study.until(lambda: lab.gate.waiting() and server.runs("search").name.str.contains(" · seed ").any())
    server.kill()
    # Runs go on ending while the server is down.
    lab.gate.let_through(60)
    study.until(lab.gate.waiting)
    server.start()
    lab.gate.let_through()
    assert "is behind" not in study.end()
    lab.assert_undisturbed("tasks", project, server.runs("search"))
    assert len(list((server.host.disk / "artifacts").rglob("trials.json"))) >= 8
    assert not (lab.driver.disk / project / "mlflow.db").exists()
    assert server.host.attempts_to_call_out() == 0


def test_no_token_or_password_is_written_anywhere(lab, server):
    lab.undisturbed("tasks")
    lab.start_cluster()
    project = lab.project("tasks")

    def run_with(password):
        uri = f"postgresql+psycopg2://mlflow:{password}@{server.host.ip}/mlflow"
        return lab.run(project, "--set", "name=direct", "--tracking-uri", uri).end()

    refused = run_with(f"in{PASSWORD}")
    assert "is behind" in refused
    assert "password authentication failed" in refused
    assert "is behind" not in run_with(PASSWORD)
    lab.assert_undisturbed("tasks", project, server.runs("direct"))

    # The study's folder, Ray's logs on each node, what each command printed, and MLflow's database.
    files = [
        file
        for host in (lab.driver, *lab.members)
        for file in (*host.disk.rglob("*"), *lab.network.folder.glob("*.log"))
        if file.is_file() and file.name != "auth_token"
    ]
    assert {"report.html", "journal.log", "gcs_server.out", "raylet.out"} <= {file.name for file in files}
    dump = server.dump()
    for secret in (PASSWORD, lab.token):
        assert [file for file in files if secret.encode() in file.read_bytes()] == []
        assert secret not in dump
