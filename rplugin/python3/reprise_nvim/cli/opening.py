"""The store for one question, beside any Neovims that write to it."""

import contextlib
import math
import os
import sqlite3
import time
from collections.abc import Iterator
from pathlib import Path

from reprise_nvim.cli import output
from reprise_nvim.store import files, homes, search
from reprise_nvim.store.connection import (
    Connection,
    connect,
    connect_read_only,
    transaction,
    version,
)
from reprise_nvim.store.errors import FAILURES, explained
from reprise_nvim.store.schema import MIGRATIONS

SILENT_SECONDS = 1.0


@contextlib.contextmanager
def reading(data_dir: Path, cwd: str | None = None, index_for: float = 0) -> Iterator[Connection]:
    """One view of the store, after the upkeep that a Neovim would do first.

    That is to update its tables, to bring `cwd` the sessions that it had under another name, and
    to index for at most `index_for` seconds.
    """
    path = data_dir / files.FILE_NAME
    with explained(path), contextlib.ExitStack() as stack:

        def kept_up(db: Connection) -> Connection:
            stack.callback(db.close)
            if cwd and homes.moves_to(db, cwd):
                with transaction(db):
                    homes.apply(db, homes.moves_to(db, cwd))
            _index(db, index_for)
            return db

        try:
            db = kept_up(_writable(path))
        except FAILURES:  # What cannot be written, as in an agent's sandbox, may still be read.
            stack.close()
            db = kept_up(_read_only(path, cwd, searching=index_for > 0))
        with transaction(db, "BEGIN"):
            yield db


def or_no_store(data_dir: Path, message: str) -> str:
    """Why nothing was found."""
    if files.size(data_dir / files.FILE_NAME):
        return message
    return f"{data_dir} holds no history. If you have set `data_dir`, name it with --data-dir."


def _writable(path: Path) -> Connection:
    """Where there is no store, an empty one in memory."""
    try:
        is_empty = path.stat().st_size == 0
    except FileNotFoundError:
        is_empty = True
    if is_empty:
        return _in_memory(path, None)
    if not (os.access(path, os.W_OK) and os.access(path.parent, os.W_OK)):
        raise PermissionError(path)  # SQLite would leave side files that are read-only too
    return connect(path)


def _read_only(path: Path, cwd: str | None, *, searching: bool) -> Connection:
    """Or a copy in memory, if it needs upkeep."""
    db = connect_read_only(path)
    is_old = version(db) < len(MIGRATIONS)
    if is_old or (searching and search.behind(db)) or (cwd and homes.moves_to(db, cwd)):
        with contextlib.closing(db):
            return _in_memory(path, db)
    return db


def _in_memory(path: Path, source: Connection | None) -> Connection:
    db = sqlite3.connect(":memory:", isolation_level=None, factory=Connection)
    db.path = path
    if source:
        source.backup(db)
    for step in MIGRATIONS[version(db) :]:
        for statement in step:
            db.execute(statement)
    return db


def _index(db: Connection, seconds: float) -> None:
    started, told = time.monotonic(), False
    while (spent := time.monotonic() - started) < seconds and search.behind(db):
        if seconds == math.inf and spent > SILENT_SECONDS and not told:
            output.tell("bringing the search index up to date")
            told = True
        with transaction(db):
            search.catch_up(db)
