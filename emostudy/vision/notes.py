"""Lets a step count an event, such as "no face found", and stay a plain function of one image."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_collector: ContextVar[list[str] | None] = ContextVar("notes", default=None)


def note(text: str) -> None:
    """Hand `text` to the innermost collector, if there is one."""
    texts = _collector.get()
    if texts is not None:
        texts.append(text)


@contextmanager
def collecting() -> Iterator[list[str]]:
    """Yield the list of texts noted inside the block."""
    texts: list[str] = []
    token = _collector.set(texts)
    try:
        yield texts
    finally:
        _collector.reset(token)
