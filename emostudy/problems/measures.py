"""What a fitted model costs to keep."""

import math
import pickle
from typing import Any

import numpy as np

from emostudy.components import is_ours


def size_of(estimator: Any) -> float:
    """In bytes: for ours the fitted arrays that export stores, and for others a pickle. NaN without one."""
    if is_ours(estimator):
        return _bytes([value for name, value in vars(estimator).items() if name.endswith("_")])
    try:
        return len(pickle.dumps(estimator, 5))
    except Exception:
        return math.nan


def _bytes(value: Any) -> int:
    if isinstance(value, dict | list | tuple):
        return sum(map(_bytes, value.values() if isinstance(value, dict) else value))
    return value.nbytes if isinstance(value, np.ndarray | np.generic) else 8
