"""A store, used the way the sessions layer uses it."""

import asyncio
import contextlib
import itertools
import subprocess
import sys
from pathlib import Path

import reprise_nvim
from reprise_nvim.model.entries import Answer, Body
from reprise_nvim.model.rows import Row
from reprise_nvim.store import deleting, listing, rows, search, transcripts
from reprise_nvim.store.connection import connect, transaction
from reprise_nvim.store.files import FILE_NAME
from reprise_nvim.store.upkeep import Upkeep

_clock = itertools.count(1)


def new_row(name, **fields):
    defaults = {"agent": "demo", "history": "demo", "cwd": "/nowhere", "stored": True}
    return Row(id=name, **{**defaults, "updated_at": next(_clock), **fields})


def batch(row, *entries):
    """A string stands for an answer. Keys count from 1."""
    entries = [Answer(body=Body(each)) if isinstance(each, str) else each for each in entries]
    written = [(index + 1, index, transcripts.pack(entry)) for index, entry in enumerate(entries)]
    return transcripts.Batch(row, len(entries), written)


def attempt(method, *args):
    async def run():
        return await method(*args)

    return asyncio.run(run())


def python(code, *args):
    """Start a process that can import the plugin and the tests."""
    paths = [str(Path(reprise_nvim.__file__).parents[1]), str(Path(__file__).parents[1])]
    command = [sys.executable, "-c", f"import sys; sys.path[:0] = {paths!r}\n{code}"]
    pipe = subprocess.PIPE
    return subprocess.Popen([*command, *args], stdin=pipe, stdout=pipe, stderr=pipe, text=True)


class History(contextlib.AbstractContextManager):
    def __init__(self, folder):
        self.folder = Path(folder)
        self.db = connect(self.folder / FILE_NAME)

    def __exit__(self, *_):
        self.db.close()

    def write(self, job, *args):
        with transaction(self.db):
            return job(self.db, *args)

    def save(self, name, *entries, **fields):
        row = rows.get(self.db, name) or new_row(name, **fields)
        self.write(transcripts.save, batch(row, *entries))

    def append(self, name, text):
        """To a session's only entry."""
        row = rows.get(self.db, name)
        self.write(transcripts.save, transcripts.Batch(row, 1, appended=[(1, text)]))

    def delete(self, name):
        self.write(deleting.begin, [rows.get(self.db, name)])
        self.upkeep("wipe")

    def upkeep(self, chore, *args):
        return attempt(getattr(Upkeep(self.db.path), chore), *args)

    def texts(self, name):
        return [str(entry.body) for entry in transcripts.load(self.db, name)]

    def index_a_slice(self):
        return self.write(search.catch_up)

    def index(self):
        while self.index_a_slice():
            pass

    def find(self, query="", **wanted):
        self.index()
        return listing.find(self.db, listing.Filter(query, **{"partial": False, **wanted}))

    def ids(self, query="", **wanted):
        return [found.row.id for found in self.find(query, **wanted)]

    def bytes(self):
        """Of the store and its backups. Another process reads them, so that our locks stay."""
        paths = sorted(path for path in self.folder.rglob("*") if path.is_file())
        return subprocess.run(["cat", *paths], capture_output=True, check=True).stdout
