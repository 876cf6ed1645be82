"""The store's files are copied, moved and replaced while it is in use."""

import asyncio
import os
import shutil
import subprocess

import pytest

from reprise_nvim.store import database, transcripts
from reprise_nvim.store.database import Database
from reprise_nvim.store.files import FILE_NAME
from reprise_nvim.store.locks import try_lock
from store.history import History, attempt, batch, new_row


def save(db, name):
    attempt(db.write, transcripts.save, batch(new_row(name), "text"))


def stored(folder):
    with History(folder) as history:
        return sorted(history.ids("text"))


@pytest.mark.parametrize(
    ("command", "left"),
    [
        ("cp -a data copy && rm -r data && mv copy data", ["before"]),
        ("cp -a data copy && mv data old && ln -s copy data", ["before"]),
        ("rm -r data", []),
        ("rm data/history.db", []),
        ("rm data/history.db-wal data/history.db-shm", ["before"]),
        ("mv other/history.db data", ["other"]),
    ],
)
def test_later_saves_go_to_the_file_that_has_the_name(data_dir, tmp_path, command, left):
    with History(tmp_path / "other") as other:
        other.save("other", "text", "padding " * 20_000)
    db = Database(data_dir)
    save(db, "before")
    subprocess.run(command, shell=True, cwd=tmp_path, check=True)
    save(db, "after")
    db.write_at_exit(lambda _: None)
    assert stored(data_dir) == ["after", *left]


def test_at_rest_the_store_is_one_whole_file(data_dir, tmp_path, monkeypatch):
    async def save_and_rest():
        db.on_rest = (rested := asyncio.Event()).set
        await db.write(transcripts.save, batch(new_row("one"), "text"))
        await rested.wait()

    monkeypatch.setattr(database, "REST_SECONDS", 0)
    db = Database(data_dir)
    asyncio.run(save_and_rest())
    db._thread.shutdown()
    assert os.listdir(data_dir) == [FILE_NAME]
    assert stored(shutil.copytree(data_dir, tmp_path / "copy")) == ["one"]


def test_a_lock_in_a_folder_that_was_replaced_is_void_and_frees_no_other(data_dir, tmp_path):
    old = try_lock(data_dir, "one")
    shutil.copytree(data_dir.rename(tmp_path / "old"), data_dir)
    new = try_lock(data_dir, "one")
    assert (old.holds(), new.holds()) == (False, True)
    old.release()
    assert try_lock(data_dir, "one") is None
    new.release()
