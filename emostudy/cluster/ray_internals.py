"""Every private name of Ray's that emostudy uses, each beside the promise that needs it.

They are why Ray's minor version is pinned. Ray reads its environment at import, so each function imports it.
"""

import logging
import os
import shlex
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any
from unittest.mock import patch


def _nothing(*arguments: Any, **options: Any) -> None:
    return None


REPLACED = {
    # It asks cloud metadata addresses who hosts it, and posts a usage report, even with statistics off.
    "ray._private.node.Node.start_api_server": _nothing,
    # The autoscaler opens a port that no token guards.
    "ray._private.node.Node.start_monitor": _nothing,
    # It would send all that trials print to the head, for any driver of the cluster to read.
    "ray._private.node.Node.start_log_monitor": _nothing,
    # Otherwise Ray listens on every address, and looks its own up by way of a public DNS server's.
    "ray._private.ray_constants.ENABLE_RAY_CLUSTER": False,
    # Ray would record our command line, with any password in it.
    "ray._private.utils.get_entrypoint_name": lambda: "emostudy",
    # It prints each lost worker into the study's output, although the study deals with that itself.
    "ray._private.worker.listen_error_messages": _nothing,
}


@contextmanager
def private_ray() -> Iterator[None]:
    """A Ray that starts inside calls nobody, and reads its token and settings from the environment."""
    from ray._raylet import AuthenticationTokenLoader, Config

    # In a notebook, Ray may have been imported long ago.
    Config.initialize("")
    AuthenticationTokenLoader.instance().reset_cache()
    with ExitStack() as patches:
        for name, replacement in REPLACED.items():
            patches.enter_context(patch(name, replacement))
        yield


# The raylet waits for these ports, and ends with its agents. They end with it, since it holds their input.
ABSENT_AGENTS = {
    "--dashboard_agent_command": ("metrics_agent", "metrics_export", "dashboard_agent_listen"),
    "--runtime_env_agent_command": ("runtime_env_agent",),
}
# Ctrl-C reaches them too. If one ended, Ray would end the driver before it could close.
NO_PORTS = (
    "trap '' INT TERM; "
    'for name; do file=$folder/${name}_port_$node; printf %s -1 >"$file.new"; mv "$file.new" "$file"; done; '
    "exec cat"
)


@contextmanager
def without_agents(keep_environments: bool) -> Iterator[None]:
    """Each agent takes a second to load Ray, and every worker waits for them. Ours would stay idle."""
    from ray._private.services import start_ray_process

    def absent(argument: str) -> str:
        flag, _, command = argument.partition("=")
        if flag not in ABSENT_AGENTS or (keep_environments and "runtime_env" in flag):
            return argument
        given = dict(word.partition("=")[::2] for word in shlex.split(command))
        places = f"folder={given['--session-dir']}", f"node={given['--node-id']}"
        return f"{flag}={shlex.join(['env', *places, 'sh', '-c', NO_PORTS, 'agent', *ABSENT_AGENTS[flag]])}"

    def start(command: list[str], *arguments: Any, **options: Any) -> Any:
        return start_ray_process(list(map(absent, command)), *arguments, **options)

    with (
        patch("ray._private.services.start_ray_process", start),
        # It loads a web server, only to choose a flag for the agent.
        patch("ray._private.utils.get_dashboard_dependency_error", _nothing),
    ):
        yield


def init_in(scratch: str | None, **options: Any) -> None:
    """`ray.init`, with its files in a folder that we can remove."""
    import ray

    ray.init(_temp_dir=scratch, **options)


@contextmanager
def tune_workers_with(environment: dict[str, str]) -> Iterator[None]:
    """Tune takes no runtime environment for its trials."""
    from ray.tune.execution.class_cache import DEFAULT_ENV_VARS

    with patch.dict(DEFAULT_ENV_VARS, environment):
        yield


def addresses_on_this_machine() -> list[str]:
    """Of the clusters that have a node here. Ray's own `auto` would pick one of several in silence."""
    from ray._private.services import find_gcs_addresses

    find_gcs_addresses.cache_clear()
    return sorted(set(find_gcs_addresses()))


class HeadClient:
    """Asks a head before joining it. `ray.init` would try a wrong token or port for minutes."""

    def __init__(self, address: str) -> None:
        from ray._raylet import GcsClient

        self._gcs = GcsClient(address=address)

    def labels(self) -> dict[str, str] | None:
        """None until the head's own node is listed."""
        heads = (node for node in self._gcs.get_all_node_info().values() if node.is_head_node)
        return next((dict(node.labels) for node in heads), None)

    def versions(self) -> dict[str, str]:
        from ray._common.usage.usage_lib import get_cluster_metadata

        found = get_cluster_metadata(self._gcs)
        return {"Python": found["python_version"], "Ray": found["ray_version"]} if found else {}

    def has_node_here(self) -> bool:
        from ray._private.services import find_node_ids

        here = find_node_ids()
        return any(
            identity.hex() in here
            and node.state == node.ALIVE
            and os.access(node.raylet_socket_name, os.W_OK)
            for identity, node in self._gcs.get_all_node_info().items()
        )


class LocalNode:
    """A node that joins `head`, or else is one. `ray start` would run the API server, and outlive us."""

    def __init__(self, ip: str, head: str | None, scratch: str, **options: Any) -> None:
        from ray._private.node import Node
        from ray._private.parameter import RayParams

        logging.getLogger("ray").setLevel(logging.ERROR)
        settings = RayParams(
            node_ip_address=ip, gcs_address=head, temp_dir=scratch, include_dashboard=False, **options
        )
        self._node = Node(settings, head=head is None, shutdown_at_exit=False)
        offered = self._node.get_resource_and_label_spec()
        self.cpus, self.gpus = offered.num_cpus, offered.num_gpus
        self.ip, self.scratch, self.logs = self._node.node_ip_address, scratch, self._node.get_logs_dir_path()

    def process_ids(self) -> list[int]:
        return [process.pid for _, process in self._node.live_processes()]

    def stopped_service(self) -> str | None:
        return next((name for name, _ in self._node.dead_processes()), None)

    def stop(self, gently: bool) -> None:
        self._node.kill_all_processes(check_alive=False, allow_graceful=gently)
