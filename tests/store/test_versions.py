import contextlib
import sqlite3

import pytest

from reprise_nvim.model.entries import Entry, to_data
from reprise_nvim.store import notes, prompts, rows, transcripts
from reprise_nvim.store.database import FILE_NAME
from reprise_nvim.store.schema import MIGRATIONS
from store import sample
from store.history import History


@pytest.fixture(params=range(1, len(MIGRATIONS) + 1))
def opened(request, tmp_path):
    path = sample.fixture_path(request.param)
    assert path.exists(), f"Schema version {request.param} has no fixture: see store/sample.py"
    with contextlib.closing(sqlite3.connect(tmp_path / FILE_NAME)) as db:
        db.executescript(path.read_text(encoding="utf-8"))
        assert db.execute("PRAGMA user_version").fetchone() == (request.param,)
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
