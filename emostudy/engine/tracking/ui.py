"""Serves MLflow's pages on loopback."""

import os
import sys
from pathlib import Path
from typing import NoReturn

from emostudy.engine.tracking.settings import environment
from emostudy.errors import InputError


def serve(uri: str, port: int) -> NoReturn:
    """Replaces this process with the server, so that Ctrl-C and `kill` reach it."""
    if uri.startswith("sqlite:///") and not Path(uri.removeprefix("sqlite:///").partition("?")[0]).exists():
        raise InputError(
            f"there is no MLflow store at {uri}. Run a study here first, or give `--tracking-uri`."
        )
    settings = {
        **environment(uri),
        "MLFLOW_BACKEND_STORE_URI": uri,
        # With one worker and no job runner the server takes 2 processes instead of 16.
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
        "MLFLOW_LOGGING_LEVEL": "ERROR",
    }
    options = [
        "--host",
        "127.0.0.1",
        "--port",
        str(port),
        "--workers",
        "1",
        "--uvicorn-opts",
        "--log-level error",
    ]
    print(f"MLflow is starting at http://127.0.0.1:{port} (Ctrl-C stops it)", flush=True)
    os.execve(sys.executable, [sys.executable, "-P", "-m", "mlflow", "server", *options], settings)
