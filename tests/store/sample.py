"""The content of the schema fixtures. After adding a schema version, write its fixture with

PYTHONPATH=rplugin/python3:tests .venv/bin/python -m store.sample
"""

import tempfile
from pathlib import Path

from reprise_nvim.model import entries
from reprise_nvim.model.entries import Body
from reprise_nvim.model.prompts import Attachment, Queued
from reprise_nvim.model.rows import Listed
from reprise_nvim.store import notes, prompts, rows, transcripts
from reprise_nvim.store.schema import FORMAT, MIGRATIONS
from store.history import History, batch, new_row

ROW = new_row(
    "sample",
    provider_id="provider-1",
    agent_title="Agent's title",
    user_title="Renamed 标题",
    updated_at=1000.5,
    heard=True,
    pinned=True,
    parent="earlier",
)
ENTRIES = [
    entries.Prompt(body=Body("Fix it"), run="run-1", attachments=["a.py"], outcome="end_turn"),
    entries.Thought(body=Body("Thinking")),
    entries.ToolCall(
        ref="call-1",
        title="Edit parser",
        status="completed",
        diffs=[{"path": "/src/parser.py", "old": None, "new": "pass\n"}],
        exit_code=0,
    ),
    entries.Plan(steps=[{"status": "completed", "text": "Read"}]),
    entries.Notice(severity="warn", body=Body("Careful")),
    entries.Activity(title="Compacting", status="completed"),
    entries.Changes(files=[{"path": "parser.py", "status": "A", "added": 1, "removed": 0}]),
    entries.Unknown(name="novel", body=Body("{}")),
    entries.Answer(body=Body("Done")),
]
APPENDED = ", and streamed"
QUEUED = Queued("Next", [Attachment("a.py", "file:///a.py", "text")], "run-2", "user")
NOTES = {"unsent": {"text": "half typed"}}
LISTED = Listed("provider-2", "/elsewhere", "Only listed", 500)


def fixture_path(version):
    return Path(__file__).parent / "fixtures" / f"version_{version}.sql"


def fill(db):
    transcripts.save(db, batch(ROW, *ENTRIES))
    prompts.enqueue(db, ROW, QUEUED)
    for name, value in NOTES.items():
        notes.put(db, ROW.id, name, value)
    rows.merge_listing(db, "demo", "demo", [LISTED])


def definitions(db):
    """Name, type and SQL of all that we create, without what SQLite adds for the index."""
    return db.execute(
        """SELECT name, type, sql FROM sqlite_master
           WHERE name NOT LIKE 'sqlite%' AND sql NOT LIKE 'CREATE TABLE ''%' ORDER BY rowid"""
    ).fetchall()


def dump(db):
    """Triggers come after the rows, so that loading the rows does not set them off."""
    for name, kind, sql in sorted(definitions(db), key=lambda each: each[1] == "trigger"):
        yield sql
        if sql.startswith("CREATE VIRTUAL"):
            yield f"INSERT INTO {name} ({name}) VALUES ('rebuild')"
        elif kind == "table":
            columns = [f"quote({each[1]})" for each in db.execute(f"PRAGMA table_info({name})")]
            for values in db.execute(f"SELECT {', '.join(columns)} FROM {name}"):
                yield f"INSERT INTO {name} VALUES ({', '.join(values)})"
    yield f"PRAGMA user_version = {FORMAT}"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, History(folder) as history:
        history.write(fill)
        history.index()
        growth = transcripts.Batch(ROW, len(ENTRIES), appended=[(len(ENTRIES), APPENDED)])
        history.write(transcripts.save, growth)
        text = "".join(f"{statement};\n" for statement in dump(history.db))
    fixture_path(len(MIGRATIONS)).write_text(text, encoding="utf-8")
