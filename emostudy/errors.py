"""The error that users are meant to read."""

import difflib
from collections.abc import Iterable

KeyPath = tuple[str | int, ...]


class InputError(ValueError):
    """Bad input. The command line prints the message alone and exits with 2.

    `key` names the place in the study file that is at fault, such as `("split", "folds")`,
    so that code which never sees the file can still have its line reported.
    """

    def __init__(self, message: str, key: KeyPath = ()) -> None:
        super().__init__(message)
        self.key = key


def did_you_mean(word: object, known: Iterable[str]) -> str:
    """A sentence to append to a message, or nothing where no known word is close."""
    close = difflib.get_close_matches(str(word).lower(), list(known), n=1)
    return f" Did you mean '{close[0]}'?" if close else ""
