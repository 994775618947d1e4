"""`benchmarks.no_reuse.woa` is `woa`, and so on. A worker that loads one computes every repeat again."""

from itertools import count

from emostudy import components
from emostudy.engine.loop import RunLoop

_keyed, _numbers = RunLoop._trial, count()


def _as_new(loop: RunLoop, params: dict) -> tuple:
    key, trial = _keyed(loop, params)
    return f"{key}{next(_numbers)}", trial


def __getattr__(name: str) -> type:
    if name not in components.REGISTRY["optimizer"]:
        raise AttributeError(name)
    RunLoop._trial = _as_new
    return components.load(name)
