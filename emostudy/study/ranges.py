"""Reads a searched range, such as `{int: [16, 256], log: true}`."""

import math
from typing import Any

from emostudy.errors import InputError, KeyPath
from emostudy.search.space import Dimension

# Each form with the keys that may stand beside it.
RANGES = {"int": ("size", "step", "log"), "float": ("size", "step", "log"), "log": ("size",)}
NOT_SEARCHABLE = "searched values stand only in `pipeline` and `space`. Use `compare`."
MAX_VECTOR = 1_000_000
# Doubles count exactly up to here.
MAX_WHOLE = 2**52


def read_range(node: dict[str, Any], name: str, key: KeyPath) -> Dimension:
    form: Any = next(form for form in RANGES if form in node)
    for other in set(node) - {form, *RANGES[form]}:
        known = ", ".join(f"`{each}`" for each in RANGES[form])
        raise InputError(f"a range takes only {known} beside `{form}`, not '{other}'.", (*key, other))
    is_log = form == "log" or node.get("log", False)
    if type(is_log) is not bool:
        raise InputError(f"beside `{form}`, `log` is true or false, not {is_log!r}.", (*key, "log"))
    low, high = _ends(node[form], form, (*key, form))
    if is_log and low <= 0:
        raise InputError(f"a `log` range must be above zero, and this one starts at {low}.", (*key, form))
    size, step = node.get("size"), node.get("step")
    if size is not None and not (type(size) is int and 1 <= size <= MAX_VECTOR):
        raise InputError(f"`size` is a whole number from 1 to {MAX_VECTOR:,}, not {size!r}.", (*key, form))
    if is_log:
        if step is not None:
            raise InputError("a range has either `step` or `log`.", (*key, "step"))
        return Dimension(name, "log", low, high, size, rounded=form == "int")
    if step is not None:
        _check_step(step, form, high - low, (*key, "step"))
    return Dimension(name, form, low, high, size, step=step)


def _is_number(value: Any, form: str) -> bool:
    if form == "int":
        return type(value) is int and abs(value) < MAX_WHOLE
    return type(value) in (int, float) and abs(value) < math.inf


def _ends(bounds: Any, form: str, key: KeyPath) -> tuple[float, float]:
    if not (isinstance(bounds, list) and len(bounds) == 2 and all(_is_number(end, form) for end in bounds)):
        wanted = "whole numbers" if form == "int" else "finite numbers"
        has_name = isinstance(bounds, list) and any(isinstance(end, str) for end in bounds)
        hint = " To bound one value by another, use `constraints`." if has_name else ""
        raise InputError(f"`{form}` takes two {wanted}, [low, high], not {bounds!r}.{hint}", key)
    low, high = bounds
    if low > high:
        raise InputError(f"the range [{low}, {high}] is reversed. Did you mean [{high}, {low}]?", key)
    return low, high


def _check_step(step: Any, form: str, length: float, key: KeyPath) -> None:
    if not (_is_number(step, form) and step > 0):
        wanted = "a whole number" if form == "int" else "a number"
        raise InputError(f"`step` is {wanted} above zero, not {step!r}.", key)
    if length and step > length and not math.isclose(step, length):
        raise InputError(f"a `step` of {step} is longer than its range.", key)
    if length / step > MAX_WHOLE:
        raise InputError(f"a `step` of {step} is too fine to count. Leave it out.", key)
