"""Fair, fast method-comparison studies for facial emotion recognition."""

import sys

# Before anything else, since an older Python fails on the first file that it reads.
if sys.version_info < (3, 14):  # noqa: UP036
    raise ImportError("emostudy needs Python 3.14. Install it, then run `make install`.")

from importlib import import_module
from typing import TYPE_CHECKING, Any

from emostudy.errors import InputError
from emostudy.garbage import collecting_rarely
from emostudy.installation import explaining_opencv

if TYPE_CHECKING:
    from emostudy.api import Result, run
    from emostudy.export.predictor import load_model

__all__ = ["InputError", "Result", "load_model", "run"]
_HOMES = {"Result": "emostudy.api", "run": "emostudy.api", "load_model": "emostudy.export.predictor"}


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that the command line starts quickly.
    if name not in _HOMES:
        raise AttributeError(f"module 'emostudy' has no attribute '{name}'")
    with explaining_opencv(), collecting_rarely():
        return getattr(import_module(_HOMES[name]), name)
