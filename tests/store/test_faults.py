import asyncio
import contextlib
import os
import tempfile
from pathlib import Path

import pytest

from reprise_nvim.store import listing, transcripts
from reprise_nvim.store.database import FILE_NAME, Database, StoreError
from store.history import History, batch, new_row

NOBODY = 65534


def make_store(folder):
    with History(folder) as history:
        history.save("kept", "precious text")
        history.index()
    return folder / FILE_NAME


def attempt(method, *args):
    async def run():
        return await method(*args)

    return asyncio.run(run())


def save_another(db, text="more"):
    attempt(db.write, transcripts.save, batch(new_row("another"), text))


def ids(db, query=""):
    return [found.row.id for found in attempt(db.read, listing.find, listing.Filter(query))]


@pytest.fixture
def unprivileged_folder():
    """File modes do not bind root, so as root the test gives up its rights for a while."""
    with contextlib.ExitStack() as stack:
        if os.geteuid() == 0:
            os.setresuid(NOBODY, NOBODY, 0)
            stack.callback(os.setresuid, 0, 0, 0)
        yield Path(stack.enter_context(tempfile.TemporaryDirectory(dir="/tmp")))


def test_a_full_store_says_so_and_takes_the_write_once_there_is_room(data_dir):
    make_store(data_dir)
    db = Database(data_dir)
    attempt(db.read, lambda connection: connection.execute("PRAGMA max_page_count = 1").fetchall())
    with pytest.raises(StoreError, match=r"history\.db .*disk is full"):
        save_another(db, "long " * 10_000)
    assert ids(db) == ["kept"]
    save_another(db, "long " * 10_000)
    assert ids(db) == ["another", "kept"]


@pytest.mark.parametrize("locked", [FILE_NAME, "."])
def test_a_read_only_store_is_searched_and_written_once_it_can_be(unprivileged_folder, locked):
    folder = unprivileged_folder / "odd ?#% name"
    path = make_store(folder)
    before, db = path.read_bytes(), Database(folder)
    (folder / locked).chmod(0o500)
    with pytest.raises(StoreError, match=r"history\.db .*readonly"):
        save_another(db)
    assert ids(db, "precious") == ["kept"]
    assert (path.read_bytes(), os.listdir(folder)) == (before, [FILE_NAME])
    (folder / locked).chmod(0o700)
    save_another(db)
    assert ids(db) == ["another", "kept"]


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: b"something else entirely" * 100, "not a database"),
        (lambda data: data[: len(data) // 2], "malformed"),
        (lambda data: data[:4096] + b"\xff" * (len(data) - 4096), "malformed"),
        (lambda data: data[:60] + (999).to_bytes(4, "big") + data[64:], "newer version.*999"),
    ],
    ids=["foreign", "truncated", "overwritten", "newer"],
)
def test_an_unusable_store_is_named_and_left_alone(data_dir, damage, cause):
    path = make_store(data_dir)
    path.write_bytes(damaged := damage(path.read_bytes()))
    db = Database(data_dir)
    for use in (save_another, ids):
        with pytest.raises(StoreError, match=rf"history\.db .*{cause}"):
            use(db)
    assert (path.read_bytes(), os.listdir(data_dir)) == (damaged, [FILE_NAME])


def test_a_damaged_entry_is_named_and_the_rest_is_still_searched(history, data_dir):
    history.save("damaged", "text")
    history.db.execute("UPDATE entries SET data = x'c1'")
    history.save("sound", "text")
    assert history.ids("text") == ["sound"]
    with pytest.raises(StoreError, match="entry 1 of this session is damaged"):
        attempt(Database(data_dir).read, transcripts.load, "damaged")


def test_a_file_where_the_folder_should_be_is_named(data_dir):
    data_dir.write_text("mine")
    with pytest.raises(StoreError, match="File exists"):
        ids(Database(data_dir))
    assert data_dir.read_text() == "mine"
