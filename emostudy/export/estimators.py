"""A fitted estimator as a file that holds no pickle: ours as NumPy arrays, any other through skops."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from emostudy import components
from emostudy.problems import fitting
from emostudy.study.template import Step


def as_skops(estimator: Any) -> bytes:
    import skops.io

    return skops.io.dumps(estimator)


def save_estimator(estimator: Any, stem: Path) -> None:
    if not components.is_ours(estimator):
        stem.with_suffix(".skops").write_bytes(as_skops(estimator))
        return
    arrays: dict[str, Any] = {}
    fitted = {name: value for name, value in vars(estimator).items() if name.endswith("_")}
    state = json.dumps(_taken_apart(fitted, arrays)).encode()
    np.savez(stem.with_suffix(".npz"), state=np.frombuffer(state, np.uint8), allow_pickle=False, **arrays)


def load_estimator(step: Step, stem: Path) -> Any:
    """Runs what the step names and what its file holds, so the caller has vetted both."""
    if step.name not in components.BUILT_IN and (path := stem.with_suffix(".skops")).exists():
        from emostudy.export.skops_files import read_skops  # skops is slow to import

        if not step.name.startswith("sklearn."):
            components.load(step.name)  # Names a missing library.
        return read_skops(path)
    estimator = fitting.build(step, seed=0)
    with stem.with_suffix(".npz").open("rb") as file, np.load(file, allow_pickle=False) as arrays:
        vars(estimator).update(_put_together(json.loads(arrays["state"].tobytes()), arrays))
    return estimator


def _taken_apart(value: Any, arrays: dict[str, Any]) -> Any:
    """JSON values, in which each array has given way to its name in `arrays`."""
    if isinstance(value, np.ndarray | np.generic):
        arrays[name := str(len(arrays))] = value
        return {"array" if isinstance(value, np.ndarray) else "scalar": name}
    if isinstance(value, dict):
        return {"dict": {name: _taken_apart(item, arrays) for name, item in value.items()}}
    return [_taken_apart(item, arrays) for item in value] if isinstance(value, list | tuple) else value


def _put_together(node: Any, arrays: Any) -> Any:
    match node:
        case {"array": name}:
            return arrays[name]
        case {"scalar": name}:
            return arrays[name][()]
        case {"dict": items}:
            return {name: _put_together(item, arrays) for name, item in items.items()}
        case list():
            return [_put_together(item, arrays) for item in node]
    return node
