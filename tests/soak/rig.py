"""A throwaway home with one store, the soak's agent, and what both have on record."""

import contextlib
import json
import sqlite3
import sys
from dataclasses import dataclass, field
from pathlib import Path

from reprise_nvim.model.entries import Answer, Notice, Prompt
from reprise_nvim.store import prompts, transcripts
from support import processes
from support.editor import Editor
from support.waiting import wait_for

END_SECONDS = 5


def words(prompt):
    """The whole answer to a prompt."""
    name, count = prompt.split()
    return [f"{name}.{number}" for number in range(int(count))]


@dataclass
class Turn:
    prompt: str
    outcome: str
    words: list = field(default_factory=list)
    cut_off_marks: int = 0


class Rig:
    def __init__(self, folder):
        self.folder, self.editors, self.violations = Path(folder), [], []
        self.home, self.project, self.agent = (self.folder / n for n in ("home", "work", "agent"))
        for path in (self.home, self.project, self.agent):
            path.mkdir()

    def check(self, holds, violation):
        if not holds:
            self.violations.append(violation)
            print(f"  VIOLATION: {violation}"[:3000], flush=True)

    def start(self, **options):
        cmd = [sys.executable, "-IS", str(Path(__file__).with_name("agent.py")), str(self.agent)]
        options |= {"agent": "soak", "agents": {"soak": {"cmd": cmd}}}
        self.editors.append(Editor(self.home, self.project, options))
        return self.editors[-1]

    def check_no_errors(self, editor):
        stderr = editor.lua("return require('reprise.host').start().stderr")
        errors = [*editor.errors(), *filter(None, [stderr])]
        self.check(not errors, f"unhandled: {errors}")
        editor.lua("vim.v.errmsg, _G.notices = '', {}")

    def check_ended(self, find, seconds=END_SECONDS):
        """`find` returns the processes that should be gone by now, or soon."""
        with contextlib.suppress(AssertionError):
            wait_for(lambda: not find(), seconds=seconds)
        self.check(not (left := find()), f"still running after {seconds} s: {left}")

    def strays(self):
        """Agents and their helpers: their command lines name our folder."""
        everyone = processes.table().items()
        return {pid: command for pid, (_, command) in everyone if str(self.agent) in command}

    def records(self, pattern):
        texts = (path.read_text() for path in self.agent.glob(pattern))
        return [json.loads(line) for text in texts for line in text.split("\n")[:-1]]

    @contextlib.contextmanager
    def store(self):
        path = self.editors[0].data_dir / "history.db"
        with contextlib.closing(sqlite3.connect(f"{path.as_uri()}?mode=rw", 30, uri=True)) as db:
            yield db

    def stored(self, session):
        """The session's turns and queued prompts, as of one moment."""
        turns = []
        with self.store() as db:
            db.execute("BEGIN")
            for entry in transcripts.load(db, session):
                if isinstance(entry, Prompt):
                    turns.append(Turn(str(entry.body), entry.outcome))
                elif isinstance(entry, Answer):
                    turns[-1].words += str(entry.body).split()
                elif isinstance(entry, Notice) and "cut off" in str(entry.body):
                    turns[-1].cut_off_marks += 1
            return turns, [queued.text for queued in prompts.queued(db, session)]

    def check_store(self, editor, sessions):
        rows = [row["id"] for row in editor.sessions(refresh=True)]
        odd = set(rows) ^ set(sessions)
        self.check(sorted(rows) == sorted(sessions), f"rows missing or doubled: {odd}")
        with self.store() as db:
            found = db.execute("PRAGMA integrity_check").fetchall()
            found += db.execute("PRAGMA foreign_key_check").fetchall()
        self.check(found == [("ok",)], f"the database is damaged: {found}")
