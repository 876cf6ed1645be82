import contextlib
import itertools
import shutil
import sqlite3

import pytest

from reprise_nvim.model.entries import Entry, to_data
from reprise_nvim.store import backups, files, notes, prompts, rows, transcripts
from reprise_nvim.store.connection import version
from reprise_nvim.store.database import Database, StoreError
from reprise_nvim.store.files import FILE_NAME
from reprise_nvim.store.schema import MIGRATIONS
from store import sample
from store.history import History, attempt, python


@pytest.fixture(params=range(1, len(MIGRATIONS) + 1))
def opened(request, tmp_path):
    path = sample.fixture_path(request.param)
    assert path.exists(), f"Schema version {request.param} has no fixture: see store/sample.py"
    with contextlib.closing(sqlite3.connect(tmp_path / FILE_NAME)) as db:
        db.executescript(path.read_text(encoding="utf-8"))
        assert version(db) == request.param
    with History(tmp_path) as history:
        yield history


def test_a_store_of_each_version_opens_whole(opened):
    db, expected = opened.db, [to_data(entry) for entry in sample.ENTRIES]
    expected[-1]["text"] += sample.APPENDED
    assert rows.get(db, "sample") == sample.ROW
    assert [to_data(entry) for entry in transcripts.load(db, "sample")] == expected
    assert prompts.queued(db, "sample") == [sample.QUEUED]
    assert prompts.recall(db, "draft") == [sample.QUEUED.text]
    assert notes.get_all(db, "sample") == sample.NOTES
    assert [row.title for row in rows.only_listed(db)] == [sample.LISTED.title]
    assert opened.ids("标题 fix parser.py streamed") == ["sample"]
    opened.save("new", "streamed too", updated_at=2000)
    assert opened.ids("streamed") == ["new", "sample"]


def test_a_store_of_each_version_ends_with_the_schema_of_a_new_one(opened, history):
    assert sorted(sample.definitions(opened.db)) == sorted(sample.definitions(history.db))


def test_the_sample_has_every_kind_of_entry():
    kinds = {cls.kind for cls in Entry.__subclasses__()}
    assert {entry.kind for entry in sample.ENTRIES} == kinds


@pytest.fixture
def first_version(data_dir):
    """A connection such as a Neovim with the first release has open."""
    data_dir.mkdir()
    with contextlib.closing(sqlite3.connect(data_dir / FILE_NAME, isolation_level=None)) as db:
        db.executescript(sample.fixture_path(1).read_text(encoding="utf-8"))
        db.executescript("PRAGMA journal_mode = WAL; PRAGMA foreign_keys = ON")
        yield db


def test_a_migration_backs_up_first_and_the_first_release_can_go_on(first_version, data_dir):
    before = list(first_version.execute("SELECT * FROM entries"))
    with History(data_dir) as history:
        (backup,) = backups.newest_first(data_dir)
        with files.open_frozen(backup) as old:
            assert (version(old), list(old.execute("SELECT * FROM entries"))) == (1, before)
        assert first_version.execute("PRAGMA user_version").fetchone() == (1,)  # or it refuses
        first_version.execute("INSERT INTO appends VALUES (NULL, 1, 9, ' and later')")
        assert history.texts("sample")[-1].endswith(" and later")


KILLED = """
import os, pathlib
from reprise_nvim.store import connection
real, left = connection._open, iter(range(int(sys.argv[2])))
def _open(*args):
    db = real(*args)
    db.set_trace_callback(lambda _: next(left, None) is None and os._exit(9))
    return db
connection._open = _open
connection.connect(pathlib.Path(sys.argv[1]))
"""


def test_a_migration_killed_at_any_statement_is_made_by_the_next(first_version, data_dir, tmp_path):
    first_version.close()
    for statements in itertools.count(5, 3):
        folder = shutil.copytree(data_dir, tmp_path / str(statements))
        with python(KILLED, folder / FILE_NAME, str(statements)) as process:
            assert process.stderr.read() == ""
        with History(folder) as history:
            assert (version(history.db), len(history.texts("sample"))) == (len(MIGRATIONS), 9)
            assert len(backups.newest_first(folder)) == 1
        if process.returncode == 0:
            break
    assert statements > 20


def test_with_no_room_for_that_backup_the_store_is_read_and_not_migrated(
    first_version, data_dir, monkeypatch
):
    monkeypatch.setattr(files, "SPARE_BYTES", 2**60)
    db = Database(data_dir)
    assert attempt(db.read, rows.get, "sample") == sample.ROW
    with pytest.raises(StoreError, match="free disk space"):
        attempt(db.write, rows.set_field, ["sample"], "pinned", False)
    assert version(first_version) == 1
