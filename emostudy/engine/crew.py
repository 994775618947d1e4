"""A cluster at work on one study: the code and inputs that its workers hold, and plain calls on them."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from importlib import import_module
from typing import Any

from emostudy.cluster.connection import GLIMPSE_OF_A_GPU, Cluster
from emostudy.engine import worker
from emostudy.study.user_code import UserCode


class Crew:
    def __init__(self, cluster: Cluster, code: UserCode) -> None:
        self.cluster = cluster
        self.own_code, self.code = code, cluster.ray.put(code)
        # Each input once in the object store, for all the runs that need it.
        self.inputs: dict[str, Any] = {}

    def import_ahead(self, module: str) -> None:
        """On some worker. Nobody waits for it."""
        self.cluster.remote(worker.call, max_retries=0).remote(self.code, _load, module)

    def fanout(self, function: Callable[..., Any], calls: Iterable[tuple[Any, ...]]) -> Iterator[Any]:
        ray, most = self.cluster.ray, self.cluster.tasks_at_once()
        remote = self.cluster.remote(worker.call, max_retries=5)
        running: deque[Any] = deque()
        for arguments in calls:
            if len(running) >= most:
                yield ray.get(running.popleft())
            running.append(remote.remote(self.code, function, *arguments))
        while running:
            yield ray.get(running.popleft())

    def ask_nodes(self, function: Callable[..., Any], *arguments: Any) -> list[Any]:
        """The answer of a worker on each node that runs trials. It sees the node's GPU."""
        from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

        ray, answers = self.cluster.ray, []
        questions = [
            self.cluster.remote(
                function,
                num_cpus=0,
                num_gpus=GLIMPSE_OF_A_GPU if node["Resources"].get("GPU") else 0,
                max_retries=0,
                scheduling_strategy=NodeAffinitySchedulingStrategy(node["NodeID"], soft=False),
            ).remote(*arguments)
            for node in ray.nodes()
            if node["Alive"] and node["Resources"].get("CPU")
        ]
        for question in questions:
            with suppress(ray.exceptions.RayError):  # The node has just left.
                answers.append(ray.get(question))
        return answers


def _load(module: str) -> None:
    import_module(module)
