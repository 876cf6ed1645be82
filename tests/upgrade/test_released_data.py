"""A data folder that version 0.1.0 wrote opens whole. write_data_folder.py has what is in it.

The fixture stands for users' files: when the format changes, migrate it on opening, as theirs are.
"""

import contextlib
import hashlib
import json
import os
import sqlite3
import subprocess
from pathlib import Path

import msgpack
import pytest

from support.protocol import options_set, select
from support.reviewing import run, told, wait_at

FIXTURE = Path(__file__).with_name("fixtures") / "d195761"

AT_FIRST = {
    "notes.txt": b"attached\n",
    "crlf.txt": b"1\r\n2\r\n",
    "picture": b"\0\xffold",
    "旧/gone.txt": b"caf\xe9",
}
AFTER_ONE_EDIT = {
    "notes.txt": b"attached\n",
    "crlf.txt": b"one\r\n2\r\n",
    "picture": b"\0\xffnew",
    "run.sh": b"true\n",
}
AFTER_TWO_EDITS = {**AFTER_ONE_EDIT, "crlf.txt": b"one\r\n2\r\nthree", "later.txt": b"later\n"}


def relocate(data_dir, old, new):
    """Make the folder as it would be had it been written under `new`, in its own format."""

    def moved(value):
        if isinstance(value, dict):
            return {key: moved(item) for key, item in value.items()}
        if isinstance(value, list):
            return list(map(moved, value))
        return value.replace(old, new) if isinstance(value, str) else value

    def repacked(data):
        return msgpack.packb(moved(msgpack.unpackb(data)))

    def repository(root):
        key = hashlib.sha256(os.fsencode(f"{root}/project")).hexdigest()[:20]
        return data_dir / "checkpoints" / f"{key}.git"

    with contextlib.closing(sqlite3.connect(data_dir / "history.db")) as db, db:
        db.create_function("moved", 1, moved)
        db.create_function("repacked", 1, repacked)
        db.execute("UPDATE sessions SET cwd = moved(cwd), folder = moved(folder)")
        db.execute("UPDATE sessions SET project = moved(project)")
        # Only where it must: a change to an entry has it indexed anew.
        for table, column in (("entries", "data"), ("queue", "data"), ("notes", "value")):
            holds_path = f"instr({column}, CAST(? AS BLOB))"
            db.execute(
                f"UPDATE {table} SET {column} = repacked({column}) WHERE {holds_path}", [old]
            )
    for file in data_dir.glob("outbox/*"):
        file.write_bytes(repacked(file.read_bytes()))
    repository(old).rename(repository(new))


@pytest.fixture
def released(tmp_path, home, project, agent):
    """Unpack the fixture, and return the `rows` and `entries` that its own version found in it."""
    subprocess.run(["tar", "-xpzf", f"{FIXTURE}.tar.gz", "-C", tmp_path], check=True)
    seen = Path(f"{FIXTURE}.json").read_text()
    old, new = json.loads(seen)["root"], str(tmp_path.resolve())
    relocate(home / ".local/share/nvim/reprise", old, new)
    for file in (agent.folder / "sessions").iterdir():
        times = file.stat()
        file.write_text(file.read_text().replace(old, new))
        os.utime(file, ns=(times.st_atime_ns, times.st_mtime_ns))  # it lists them with this time
    return json.loads(seen.replace(old, new))


@pytest.fixture
def editor(released, start):
    return start(checkpoints={"keep_days": 100_000})  # the snapshots get older every day


@pytest.fixture
def show(released, editor):
    def show(title):
        [row] = (row for row in released["rows"] if row["title"] == title)
        editor.call("open", row["id"])
        editor.wait_state("stored")
        return row

    return show


def as_far_as(expected, found):
    """What was found, less the fields that later versions have added."""
    if isinstance(expected, dict) and isinstance(found, dict):
        return {name: as_far_as(value, found.get(name)) for name, value in expected.items()}
    if isinstance(expected, list) and isinstance(found, list) and len(expected) == len(found):
        return list(map(as_far_as, expected, found))
    return found


def files(project):
    paths = filter(Path.is_file, project.rglob("*"))
    return {str(path.relative_to(project)): path.read_bytes() for path in paths}


def test_every_row_and_entry_is_there_and_is_found(released, editor, show, home):
    rows = {row["title"]: dict(row) for row in released["rows"]}
    del rows["first of a draft"]["updated_at"]  # it becomes a row when the outbox is read
    for refresh in (False, True):
        found = editor.sessions(scope="project", refresh=refresh)
        assert len(found) == len(rows) == 7
        assert as_far_as(rows, {row["title"]: row for row in found}) == rows
    assert rows["first edit"]["pinned"] and rows["about otters"]["archived"]
    assert rows["carried over"]["parent"] == rows["about otters"]["id"]

    for query, title in {
        "walrus": "Renamed 标题",
        "世界": "Renamed 标题",
        "标": "Renamed 标题",
        "make check notes.txt": "Renamed 标题",
        "edited again": "first edit",
        "half an answer": "cut off",
        "elsewhere": "asked elsewhere",
    }.items():
        assert [row["title"] for row in editor.sessions(query=query)] == [title], query

    for title, entries in released["entries"].items():
        file = home / f"{show(title)['id']}.json"
        editor.command(f"Reprise export {file}")
        editor.wait_notice(file.name)
        assert as_far_as(entries, json.loads(file.read_text())["entries"]) == entries, title
    kinds = {entry["kind"] for entries in released["entries"].values() for entry in entries}
    assert kinds == {
        *("prompt", "answer", "thought", "tool", "plan"),
        *("notice", "activity", "changes", "unknown"),
    }

    show("Renamed 标题")
    for text in ("read it all", "make check", "Nearly out", "你好世界 🦭", "Out of order"):
        assert text in editor.text()


def test_what_was_typed_or_queued_comes_back_and_is_sent_only_when_asked(editor, show, agent):
    show("carried over")
    editor.wait_text("last words", "reprise-prompt")
    show("first of a draft")
    assert "Kept, not sent\n  first of a draft" in editor.text()
    assert list((editor.data_dir / "outbox").iterdir()) == []
    assert "typed in a draft" in editor.stored("SELECT text FROM prompts")

    show("cut off")
    assert (editor.status()["queued"], agent.prompts()) == (2, [])
    editor.command("Reprise resume")
    editor.wait_text("Answer 3. Earlier: 2")
    assert agent.prompts() == ["kept in the queue", "kept in the outbox"]
    assert agent.sent("session/prompt")[0]["prompt"][1]["resource"]["text"] == "attached\n"
    assert editor.text().count("Half an answer") == editor.text().count("was cut off") == 1


def test_a_session_goes_on_by_its_provider_id_with_its_settings_and_unsent_text(
    editor, show, agent, project
):
    choices = (
        select("mode", "write", "read-only", "write"),
        select("model", "small", "small", "large"),
    )
    agent.configure(settings={"configOptions": choices})
    row, before = show("Renamed 标题"), editor.said()
    status = editor.status()
    assert (status["mode"], status["model"], status["usage"]["used"]) == ("Read-Only", "Large", 50)
    editor.wait_text("half a thought\non two lines", "reprise-prompt")

    editor.command("Reprise send")
    editor.wait_text("Answer 4. Earlier: 3")

    [load], [prompt] = agent.sent("session/load"), agent.sent("session/prompt")
    assert load["sessionId"] == prompt["sessionId"] == row["provider_session_id"]
    assert (load["cwd"], agent.sent("session/new")) == (str(project), [])
    assert sorted(options_set(agent)) == [("mode", "read-only"), ("model", "large")]
    assert prompt["prompt"][1]["resource"]["text"] == "attached\n"
    added = ["half a thought", "on two lines", "+ notes.txt", "Answer 4. Earlier: 3"]
    assert editor.said() == before + added


def test_review_undo_and_redo_work_from_the_old_snapshots(editor, show, agent, project):
    show("first edit")
    assert files(project) == AFTER_ONE_EDIT
    editor.ask("go on")
    assert "Reverted: what you changed for “second edit”" in told(agent)

    assert "put back 2 files" in run(editor, "redo")
    assert files(project) == AFTER_TWO_EDITS

    editor.command("Reprise review session")
    wait_at(editor, "crlf.txt", "one")
    sides = [w.buffer[:] for w in editor.nvim.current.tabpage.windows if w.options["diff"]]
    assert sides == [["1", "2"], ["one", "2", "three"]]
    editor.keys("q")

    for subcommand, expected in (
        ("undo", AFTER_ONE_EDIT),
        ("undo", AT_FIRST),
        ("redo", AFTER_ONE_EDIT),
    ):
        run(editor, subcommand)
        assert files(project) == expected
    assert (project / "run.sh").stat().st_mode & 0o777 == 0o755
