import contextlib
import random
import shutil
import sqlite3

import pytest

from reprise_nvim.model import damage
from reprise_nvim.model.entries import Body, Prompt, to_data
from reprise_nvim.model.prompts import Queued
from reprise_nvim.store import backups, files, notes, prompts, rows, salvage, transcripts
from reprise_nvim.store.database import Database
from reprise_nvim.store.errors import StoreError
from reprise_nvim.store.recovery import recover
from reprise_nvim.store.salvage import PAGE_BYTES
from store import sample
from store.history import History, attempt, python


def overwrite(path, pages, fill=lambda: bytes(PAGE_BYTES)):
    with open(path, "r+b") as file:
        for page in pages:
            file.seek((page - 1) * PAGE_BYTES)
            file.write(fill())


def pages_with(path, text):
    data = path.read_bytes()
    starts = range(0, len(data), PAGE_BYTES)
    return [page for page, at in enumerate(starts, 1) if text in data[at : at + PAGE_BYTES]]


def root_of(history, table):
    query = "SELECT rootpage FROM sqlite_master WHERE name = ?"
    return history.db.execute(query, (table,)).fetchone()[0]


@pytest.fixture
def path(data_dir):
    return data_dir / files.FILE_NAME


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """Sessions from before a backup and from after it, with entries of a line to several pages."""
    rng, folder, said = random.Random(1), tmp_path_factory.mktemp("large"), {}
    words = "".join(f"{number:04} " for number in range(2500))  # repeats take no room in the index
    with History(folder) as history:
        for name in [f"{age}{number}" for age in ("old", "new") for number in range(40)]:
            if name == "new0":
                history.upkeep("back_up", None)
            said[name] = [f"{name} {n} {words[: rng.choice([25, 500, 12500])]}" for n in range(6)]
            history.save(name, *said[name], agent_title=name)
        history.index()
    return folder, said


@pytest.mark.parametrize("seed", range(4))
def test_100_damaged_pages_cost_nothing_that_is_backed_up_and_little_else(
    large, data_dir, path, seed
):
    shutil.copytree(large[0], data_dir)
    rng, said = random.Random(seed), large[1]

    def garbage():
        return rng.choice([bytes(PAGE_BYTES), b"\xff" * PAGE_BYTES, rng.randbytes(PAGE_BYTES)])

    pages = rng.sample(range(2, path.stat().st_size // PAGE_BYTES + 1), 100 - seed % 2)
    overwrite(path, pages + [1] * (seed % 2), garbage)
    damaged = path.read_bytes()

    report = recover(path)
    assert report.set_aside.read_bytes() == damaged
    with History(data_dir) as history:
        backups.check(history.db)
        assert all(history.texts(name) == said[name] for name in said if "old" in name)
        assert history.ids("old7") == ["old7"]
        found = {name: history.texts(name) for name in history.ids()}
    for name, texts in found.items():
        lost = texts.count(damage.LOST)
        assert report.outcome.incomplete.get(name, ("", 0))[1] == lost
        whole = said.get(name) or said[min(set(texts) - {damage.LOST}).split()[0]]
        assert all(text in (was, damage.LOST) for text, was in zip(texts, whole, strict=False))
    newer = [text for texts in found.values() for text in texts if text.startswith("new")]
    assert len(newer) > 40 * 6 * 0.7
    assert recover(path) is None


@pytest.mark.parametrize("table", ["sqlite_master", "entries"])
def test_the_root_of_a_table_takes_nothing_with_it(large, data_dir, path, table):
    shutil.copytree(large[0], data_dir, ignore=shutil.ignore_patterns("backups"))
    with History(data_dir) as history:
        root = 1 if table == "sqlite_master" else root_of(history, table)
    overwrite(path, [root])
    outcome = (report := recover(path)).outcome
    assert report.is_new_file == (root == 1)
    assert (outcome.sessions, outcome.incomplete, outcome.lost) == (80, {}, 0)
    with History(data_dir) as history:
        assert {name: history.texts(name) for name in history.ids()} == large[1]


@pytest.mark.parametrize("backed_up", [False, True])
def test_all_that_a_session_has_comes_back(data_dir, path, backed_up):
    with History(data_dir) as history:
        history.write(sample.fill)
        if backed_up:
            history.upkeep("back_up", None)
    overwrite(path, range(1, path.stat().st_size // PAGE_BYTES + 1) if backed_up else [1])
    recover(path)
    with History(data_dir) as history:
        db = history.db
        assert rows.get(db, "sample") == sample.ROW
        assert list(map(to_data, transcripts.load(db, "sample"))) == list(
            map(to_data, sample.ENTRIES)
        )
        assert prompts.queued(db, "sample") == [sample.QUEUED]
        assert prompts.recall(db, "draft") == [sample.QUEUED.text]
        assert notes.get_all(db, "sample") == sample.NOTES
        assert [row.title for row in rows.only_listed(db)] == [sample.LISTED.title]


def test_every_table_is_salvaged_or_makes_itself_again(history):
    derived = {"stale", "stale_work", "version", "unwiped", "search", "search_merges"}
    derived.add("unrecorded")
    tables = {name for name, kind, _ in sample.definitions(history.db) if kind == "table"}
    assert tables - derived == {*salvage.TABLES, *salvage.KEY_TABLES}


def test_text_whose_row_is_lost_finds_it_in_the_backup_or_gets_a_new_one(data_dir, path):
    with History(data_dir) as history:
        history.save("known", "before", agent_title="Known")
        history.upkeep("back_up", None)
        history.save("known", "before", "after")
        history.save("unknown", Prompt(body=Body("Why?"), run="run"), "Because")
        history.write(prompts.remember, "run", "unknown", "Why?")
        root = root_of(history, "sessions")
    overwrite(path, [root])
    outcome = recover(path).outcome
    assert (outcome.filled_in, outcome.nameless) == (["Known"], ["Recovered: Why?"])
    with History(data_dir) as history:
        assert history.texts("known") == ["before", "after"]
        assert history.texts("unknown") == ["Why?", "Because"]


def test_lost_entries_are_marked_and_counted_also_at_the_end(data_dir, path):
    with History(data_dir) as history:
        history.save(
            "one", *(f"{word}!" * 1000 for word in ["AB", "CD", "EF", "GH"]), agent_title="T"
        )
        history.save("two", "IJ!" * 1000)
        history.index()
    overwrite(path, [page for word in (b"CD!", b"GH!", b"IJ!") for page in pages_with(path, word)])
    assert recover(path).outcome.incomplete == {"one": ("T", 2), "two": ("", 1)}
    with History(data_dir) as history:
        lost = damage.LOST
        assert history.texts("one") == ["AB!" * 1000, lost, "EF!" * 1000, lost]


def test_nothing_deleted_or_sent_since_the_backup_comes_back(history, path):
    history.save("doomed", "text")
    history.save("kept", "first")
    history.write(prompts.enqueue, rows.get(history.db, "kept"), Queued("second", run="run"))
    history.upkeep("back_up", None)
    history.write(prompts.dequeue, "run")
    history.save("kept", "first", Prompt(body=Body("second"), run="run"))
    history.db.executescript(
        """INSERT INTO deleted VALUES ('doomed'); DELETE FROM sessions WHERE id = 'doomed';
           UPDATE entries SET data = x'c1' WHERE position = 0"""
    )
    with python(RECOVER, path) as process:
        assert process.stderr.read() == ""
    assert (history.ids(), history.texts("kept")) == (["kept"], ["first", "second"])
    assert prompts.queued(history.db, "kept") == []


RECOVER = """
import os, pathlib
from reprise_nvim.store import rebuild, recovery
real = rebuild.rebuild
def paused(*args):
    if sys.argv[2:]:
        print(flush=True)
        sys.stdin.read()
    return real(*args)
rebuild.rebuild = paused
recovery.recover(pathlib.Path(sys.argv[1]))
"""


@pytest.mark.parametrize("killed", [False, True])
def test_an_open_connection_waits_for_a_recovery_and_then_goes_on(history, path, killed):
    history.save("one", "first", "only in the log")
    history.db.execute("UPDATE entries SET data = x'c1' WHERE position = 0")
    with python(RECOVER, path, "pause") as process:
        process.stdout.readline()
        history.db.execute("PRAGMA busy_timeout = 0")
        with pytest.raises(sqlite3.OperationalError, match="locked"):
            history.db.execute("BEGIN IMMEDIATE")
        if killed:
            process.kill()
    history.save("two", "later")
    with History(history.folder) as other:
        mark = damage.DAMAGED if killed else damage.LOST
        assert (other.texts("one"), other.texts("two")) == ([mark, "only in the log"], ["later"])


@pytest.mark.parametrize("length", [None, 0, 100, 3 * PAGE_BYTES + 7])
def test_a_store_that_is_gone_or_cut_short_comes_from_the_newest_sound_backup(
    data_dir, path, length
):
    with History(data_dir) as history:
        history.save("one", "text")
        history.upkeep("back_up", None).rename(data_dir / "backups/2001-01-01.db")
    (data_dir / "backups/2001-01-02.db").write_bytes(b"junk" * 5000)
    path.unlink() if length is None else path.write_bytes(path.read_bytes()[:length])
    assert recover(path).newest_backup == "2001-01-01"
    with History(data_dir) as history:
        assert history.texts("one") == ["text"]


def test_a_store_from_a_newer_version_is_not_taken_for_a_damaged_one(data_dir, path):
    with History(data_dir) as history, contextlib.closing(history.db):
        history.db.execute("PRAGMA user_version = 99")
    with pytest.raises(StoreError, match="newer version"):
        recover(path)


@pytest.mark.parametrize("since", [[], ["later"]])
def test_text_that_damage_has_turned_into_other_text_comes_from_the_backup(data_dir, path, since):
    with History(data_dir) as history:
        history.save("one", "quince")
        history.upkeep("back_up", None)
        for text in since:
            history.save("one", "quince", text)
    spoilt = path.read_bytes().replace(b"quince", b"qu\0\0ce")
    path.write_bytes(spoilt.replace(b"entry_grew", b"entry_\xe7rew", 1))
    with pytest.raises(StoreError, match=":Reprise recover"):
        attempt(Database(data_dir).read, rows.get, "one")
    recover(path)
    with History(data_dir) as history:
        assert history.texts("one") == ["quince", *since]
