"""Checks for the optional extras."""

from importlib.util import find_spec

from emostudy.errors import InputError


def require_extra(extra: str, module: str) -> None:
    if find_spec(module) is None:
        raise InputError(
            f"{extra} needs {module}, which is not installed. "
            f'In a clone of emostudy, run: pip install ".[{extra}]"'
        )
