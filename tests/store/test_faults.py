import contextlib
import os
import tempfile
from pathlib import Path

import pytest

from reprise_nvim.model import damage
from reprise_nvim.model.prompts import Queued
from reprise_nvim.store import listing, notes, prompts, rows, transcripts
from reprise_nvim.store.database import Database, StoreError
from reprise_nvim.store.files import FILE_NAME
from store.history import History, attempt, batch, new_row, python

NOBODY = 65534


def make_store(folder):
    with History(folder) as history:
        history.save("kept", "precious text")
        history.index()
    return folder / FILE_NAME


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
    ("spoil", "cause"),
    [
        (lambda data: b"something else entirely" * 100, "not a database"),
        (lambda data: data[: len(data) // 2], "malformed"),
        (lambda data: data[:4096] + b"\xff" * (len(data) - 4096), "malformed"),
        (lambda data: data[:60] + (999).to_bytes(4, "big") + data[64:], "newer version.*999"),
    ],
    ids=["foreign", "truncated", "overwritten", "newer"],
)
def test_an_unusable_store_is_named_and_left_alone(data_dir, spoil, cause):
    path = make_store(data_dir)
    path.write_bytes(damaged := spoil(path.read_bytes()))
    db = Database(data_dir)
    for use in (save_another, ids):
        with pytest.raises(StoreError, match=rf"history\.db .*{cause}"):
            use(db)
    assert (path.read_bytes(), os.listdir(data_dir)) == (damaged, [FILE_NAME])


@pytest.mark.parametrize(
    "change",
    [
        "substr(data, 1, 20) || substr(data, 22)",
        "CAST(substr(data, 1, 20) || substr(data, 22) AS BLOB)",
        "CAST(data || x'00' AS BLOB)",
        "x'c1'",
        "x''",
        "x'01'",
        "7",
        "x'82a46b696e64a6616e73776572a47465787490'",  # its text is a list
    ],
)
def test_a_damaged_entry_is_marked_and_costs_no_other(history, change):
    history.save("one", "first", "second answer", "third")
    history.db.execute(f"UPDATE entries SET data = {change} WHERE position = 1")
    assert history.texts("one") == ["first", damage.DAMAGED, "third"]
    assert history.ids("third") == ["one"]


def test_damage_to_what_else_a_session_has_does_not_keep_it_shut(history):
    history.save("one", "text")
    history.append("one", " more")
    history.write(notes.put, "one", "settings", {"mode": "ask"})
    history.write(prompts.enqueue, rows.get(history.db, "one"), Queued("waiting"))
    history.db.executescript(
        """UPDATE appends SET text = text || CAST(x'ff' AS TEXT);
           UPDATE notes SET value = substr(value, 2); UPDATE queue SET data = substr(data, 2)"""
    )
    assert history.texts("one") == ["text more\ufffd"]
    assert notes.get_all(history.db, "one") == {}
    assert [prompt.text for prompt in prompts.queued(history.db, "one")] == ["waiting"]


def test_a_store_on_a_disk_with_no_room_for_its_side_files_is_still_read(data_dir):
    make_store(data_dir)
    code = """
import pathlib, resource
from reprise_nvim.store import transcripts
from reprise_nvim.store.database import Database
from store.history import attempt
resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))
print(attempt(Database(pathlib.Path(sys.argv[1])).read, transcripts.load, "kept")[0].body)"""
    assert python(code, data_dir).communicate() == ("precious text\n", "")


def test_a_file_where_the_folder_should_be_is_named(data_dir):
    data_dir.write_text("mine")
    with pytest.raises(StoreError, match="File exists"):
        ids(Database(data_dir))
    assert data_dir.read_text() == "mine"
