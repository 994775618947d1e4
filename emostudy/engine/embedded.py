"""A Ray of our own on this machine: on loopback, behind a token, silent, and gone when we are."""

import logging
import os
import secrets
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from unittest.mock import patch

import psutil

QUIET = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_AUTH_MODE": "token",
    # Without this, two agents outlive a killed driver by a minute.
    "RAY_enable_pipe_based_agent_to_parent_health_check": "1",
    "RAY_enable_metrics_collection": "0",
    "RAY_task_events_report_interval_ms": "0",
    "RAY_worker_niceness": "0",
}
LOOPBACK_ONLY = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "no_grpc_proxy": "*",
    "RAY_grpc_enable_http_proxy": "0",
}
# The API server is the process that asks cloud metadata addresses who hosts it and posts usage reports,
# even with statistics off. A study needs none of these three, and starts sooner without them.
UNUSED_SERVICES = ("start_api_server", "start_monitor", "start_log_monitor")

_TOKEN = secrets.token_hex(32)


@contextmanager
def without_unused_services() -> Iterator[None]:
    from ray._private.node import Node

    with ExitStack() as patches:
        for name in UNUSED_SERVICES:
            patches.enter_context(patch.object(Node, name, lambda *arguments, **options: None))
        # This thread prints the raylet's account of each lost worker, which the study deals with itself.
        patches.enter_context(patch("ray._private.worker.listen_error_messages", lambda *arguments: None))
        yield


def reload_settings() -> None:
    """Ray reads its environment at import, which in a notebook may have been long ago."""
    from ray._raylet import AuthenticationTokenLoader, Config

    Config.initialize("")
    AuthenticationTokenLoader.instance().reset_cache()


@contextmanager
def embedded_ray(cpus: int | None) -> Iterator[None]:
    # Not the default temporary folder: on macOS its path is too long for a socket.
    scratch = tempfile.mkdtemp(prefix="emostudy-", dir=os.environ.get("RAY_TMPDIR", "/tmp"))
    earlier = set(psutil.Process().children())
    with patch.dict(os.environ, {**QUIET, **LOOPBACK_ONLY, "RAY_AUTH_TOKEN": _TOKEN}):
        import ray

        try:
            reload_settings()
            with without_unused_services(), patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False):
                ray.init(
                    address="local",
                    num_cpus=cpus,
                    include_dashboard=False,
                    log_to_driver=False,
                    logging_level=logging.CRITICAL,
                    _temp_dir=scratch,
                )
                yield
        finally:
            ours = _descendants(earlier, scratch)
            ray.shutdown()
            for process in ours:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            shutil.rmtree(scratch, ignore_errors=True)


def _descendants(earlier: set[psutil.Process], scratch: str) -> list[psutil.Process]:
    """The processes that this Ray started, and theirs."""
    found = []
    for child in set(psutil.Process().children()) - earlier:
        with suppress(psutil.Error):
            if any(scratch in argument for argument in child.cmdline()):
                found += [child, *child.children(recursive=True)]
    return found
