"""Installed outside the checkout, with the libraries of this environment."""

import site
import subprocess
import sys
import venv
from pathlib import Path

import pytest

from tests.harness import ROOT

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_init_and_run_work_once_installed(project, tmp_path, source):
    def call(*command):
        subprocess.run(command, check=True, cwd=tmp_path, env=project.env)

    project.env.pop("PYTHONPATH", None)
    if source == "wheel":
        call(sys.executable, "-m", "build", "--outdir", "dist", ROOT)
        (wanted,) = tmp_path.glob("dist/*.whl")
    elif (ROOT / ".git").exists():
        wanted = f"git+file://{ROOT}"
    else:
        pytest.skip("this is not a git checkout")
    venv.create(home := tmp_path / "environment", symlinks=True)
    call(
        sys.executable,
        "-m",
        "pip",
        "--python",
        home / "bin/python",
        "install",
        "--quiet",
        "--no-deps",
        wanted,
    )
    # A path file's folders are searched, but their own path files, which name the checkout, are not.
    next(home.glob("lib/*/site-packages")).joinpath("libraries.pth").write_text(site.getsitepackages()[0])
    where = project.cli(
        "-c", "import emostudy; print(emostudy.__file__)", command=[home / "bin/python"]
    ).stdout
    assert Path(where.strip()).is_relative_to(home)
    project.cli("init", command=[home / "bin/emostudy"])
    project.cli(
        "run",
        "studies/woa_vs_ga.yaml",
        "--set",
        "budget=2",
        "--set",
        "seeds=1",
        command=[home / "bin/emostudy"],
    )
    assert project.table("reports/woa_vs_ga", "runs").status.tolist() == ["done"] * 25


def test_what_the_demo_writes_is_ignored_by_git():
    written = ["mlflow.db", "mlruns/1/x", "reports/woa_vs_ga/report.html", ".venv/installed"]
    ignored = subprocess.run(["git", "check-ignore", *written], cwd=ROOT, capture_output=True, text=True)
    assert ignored.stdout.split() == written
