"""How the store fails."""

import contextlib
import sqlite3
from collections.abc import Iterator
from pathlib import Path

from reprise_nvim.model.errors import RepriseError


class StoreError(RepriseError):
    """The store cannot be read or written."""


def is_damage(error: BaseException) -> bool:
    """Every other cause has a subclass of its own."""
    return type(error) is sqlite3.DatabaseError


@contextlib.contextmanager
def explained(path: Path, failure: str = "cannot be used") -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, OSError) as error:
        remedy = ". Run :Reprise recover" if is_damage(error) else ""
        raise StoreError(f"The history store {path} {failure}: {error}{remedy}") from error
