"""Fair, fast method-comparison studies for facial emotion recognition."""

from typing import TYPE_CHECKING, Any

from emostudy.errors import InputError

if TYPE_CHECKING:
    from emostudy.api import Result, run

__all__ = ["InputError", "Result", "run"]


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that the command line starts quickly.
    if name not in __all__:
        raise AttributeError(f"module 'emostudy' has no attribute '{name}'")
    from importlib import import_module

    return getattr(import_module("emostudy.api"), name)
