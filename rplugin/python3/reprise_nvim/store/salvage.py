"""Reads what is left of a damaged store, one page at a time.

A table's pages form a tree, so one bad page hides all below it, and a bad first page hides every
table. Here each page in turn is made the whole of a table that fits any row. SQLite reads it, and
the types of a row's values tell which table it is from.
"""

import contextlib
import os
import shutil
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from reprise_nvim.store import files
from reprise_nvim.store.errors import UNREADABLE

PAGE_BYTES = 4096
TABLE_LEAF = 0x0D
MOST_COLUMNS = 30
_PAGE_COUNT = slice(28, 32)
_TYPES: dict[str, tuple[type, ...]] = {
    "INTEGER": (int,),
    "REAL": (int, float),
    "TEXT": (str,),
    "BLOB": (bytes,),
}

TABLES = (
    "sessions",
    "entries",
    "appends",
    "notes",
    "queue",
    "prompts",
    "homes",
    "passages",
    "deltas",
)
KEY_TABLES = ("deleted", "unlisted", "unrelated")
"""These are kept as indexes, whose pages all look alike. They are read in the ordinary way."""

Values = tuple[Any, ...]


class _Shape:
    """The types of a table's columns."""

    def __init__(self, db: sqlite3.Connection, table: str) -> None:
        columns = db.execute(f"PRAGMA table_info({table})").fetchall()
        self._numbered = columns[0][1] == "num"  # SQLite keeps that outside the row
        self._types = [
            _TYPES[kind] + (() if required else (type(None),))
            for _, _, kind, required, *_ in columns
        ]

    def fit(self, rowid: int, values: Values) -> Values | None:
        row, rest = values[: len(self._types)], values[len(self._types) :]
        if self._numbered != (row[0] is None) or rest.count(None) != len(rest):
            return None
        row = (rowid, *row[1:]) if self._numbered else row
        return row if all(map(isinstance, row, self._types)) else None


def read(damaged: Path, scratch: Path, schema: sqlite3.Connection) -> Iterator[tuple[str, Values]]:
    """Each row that can be read, with its table's name. `damaged` is not changed."""
    copy, shapes = scratch / "pages", {table: _Shape(schema, table) for table in TABLES}
    first_page = _first_page(scratch / "first page")
    shutil.copyfile(damaged, copy)
    if files.log_of(damaged).exists():
        shutil.copyfile(files.log_of(damaged), files.log_of(copy))
    if not _settle(copy):
        _begin_with(copy, first_page)
        _settle(copy)
    for table in KEY_TABLES:
        with contextlib.suppress(*UNREADABLE), files.open_frozen(copy) as db:
            yield from ((table, row) for row in db.execute(f"SELECT * FROM {table}"))
    _begin_with(copy, first_page)
    with open(copy, "r+b", buffering=0) as file, files.open_frozen(copy) as db:
        for offset in range(PAGE_BYTES, files.size(copy), PAGE_BYTES):
            if (page := os.pread(file.fileno(), PAGE_BYTES, offset))[0] == TABLE_LEAF:
                os.pwrite(file.fileno(), page, PAGE_BYTES)
                for rowid, values in _rows_of_page_2(db):
                    for table, shape in shapes.items():
                        if row := shape.fit(rowid, values):
                            yield table, row
                            break


def _first_page(path: Path) -> bytes:
    """That of a file whose one table is page 2, and whose length is whatever the file's is."""
    with files.open_own(path) as db:
        db.execute(f"PRAGMA page_size = {PAGE_BYTES}")
        db.execute(f"CREATE TABLE page ({', '.join(f'c{n}' for n in range(MOST_COLUMNS))})")
    page = bytearray(path.read_bytes()[:PAGE_BYTES])
    page[_PAGE_COUNT] = bytes(4)
    return bytes(page)


def _settle(copy: Path) -> bool:
    """Have SQLite move the log, which has the newest text, into the file."""
    log = files.log_of(copy)
    kept = log.read_bytes() if log.exists() else b""
    with contextlib.suppress(*UNREADABLE), files.open_own(copy) as db:
        db.execute("PRAGMA user_version")
        return True
    log.write_bytes(kept)
    return False


def _begin_with(path: Path, page: bytes) -> None:
    with open(path, "r+b") as file:
        file.write(page)


def _rows_of_page_2(db: sqlite3.Connection) -> Iterator[tuple[int, Values]]:
    db.execute("PRAGMA shrink_memory")  # so that it forgets what the page was before
    with contextlib.suppress(*UNREADABLE):
        for (rowid,) in db.execute("SELECT rowid FROM page").fetchall():
            # A long row goes on in other pages, which may be the damaged ones.
            with contextlib.suppress(*UNREADABLE):
                if found := db.execute("SELECT * FROM page WHERE rowid = ?", (rowid,)).fetchone():
                    yield rowid, found
