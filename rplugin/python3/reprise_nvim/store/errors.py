"""How the store fails."""

import contextlib
import sqlite3
from collections.abc import Iterator
from pathlib import Path

from reprise_nvim.model.errors import RepriseError

UNREADABLE = (sqlite3.DatabaseError, UnicodeDecodeError)
"""Python raises the second when SQLite's complaint quotes damaged bytes."""
FAILURES = (sqlite3.Error, OSError, UnicodeDecodeError)


class StoreError(RepriseError):
    """The store cannot be read or written."""


def is_damage(error: BaseException) -> bool:
    """Every other cause has a subclass of its own."""
    return type(error) in UNREADABLE


@contextlib.contextmanager
def explained(path: Path, failure: str = "cannot be used") -> Iterator[None]:
    try:
        yield
    except FAILURES as error:
        # The remedy comes first: a notifier may show only the start.
        start = "Run :Reprise recover. The" if is_damage(error) else "The"
        raise StoreError(f"{start} history store {path} {failure}: {error}") from error
