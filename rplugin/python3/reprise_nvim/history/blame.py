"""Which turn wrote each line of a file, and which conversations changed it. All of it blocks."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from reprise_nvim.birth import born_ns
from reprise_nvim.model.entries import Changes
from reprise_nvim.model.ids import SessionId
from reprise_nvim.model.lineage import NOBODY, Lane, Lineage, undone
from reprise_nvim.model.outlines import Outline, lines_of, outline_of, telling
from reprise_nvim.model.rows import Row
from reprise_nvim.review.ledger import REVERTED, readable
from reprise_nvim.review.renames import LEAST_LIKENESS
from reprise_nvim.store import deltas, rows, transcripts, turns
from reprise_nvim.store.connection import Connection
from reprise_nvim.store.projects import main_tree, upwards

_TICK = 0.01
"""A file's times can lag the clock by so many seconds."""


@dataclass(frozen=True)
class Origin:
    session: SessionId
    turn: int  # from 1
    prompt: str
    agent: str
    time: int  # when the prompt was sent
    position: int  # of the prompt, in the transcript


@dataclass(frozen=True)
class Conversation:
    row: Row
    turns: list[Origin]  # those that changed the file, in order


def origins(db: Connection, path: str, lines: list[str]) -> list[Origin | None]:
    """One for each line of the file's present text. None where no turn is known to have it."""
    outline = outline_of(lines)
    past = _Past(db, path, outline)
    steps = past.steps
    tree = next((step.root.top for step in steps if step.root.top != step.root.project), "")
    authors = _trace(steps).authors(Lane(tree, past.path), outline)
    found = {author: past.origin(steps[author]) for author in set(authors) - {NOBODY}}
    return list(map(found.get, authors))


def conversations(db: Connection, path: str) -> list[Conversation]:
    """Those that changed the file, also under an earlier name. The latest to do so comes first."""
    past, found = _Past(db, path, outline_of(read_lines(path) or ())), dict[int, set[Origin]]()
    for step in reversed(past.steps):
        if not step.delta.merged and (origin := past.origin(step)):
            found.setdefault(step.listing.session, set()).add(origin)
    return [
        Conversation(past.row(session), sorted(some, key=lambda origin: origin.turn))
        for session, some in found.items()
    ]


def read_lines(path: str) -> list[str] | None:
    """None unless it is a text file that can be read, and small enough to have been recorded."""
    try:
        if not os.path.isfile(path) or os.path.getsize(path) > deltas.MOST_FILE_BYTES:
            return None
        with open(path, "rb") as file:
            return lines_of(file.read())
    except OSError:
        return None


class _Root(NamedTuple):
    """A folder that sessions may have had for the top of their work tree."""

    top: str
    project: str


@dataclass
class _Step:
    listing: deltas.Listing
    delta: deltas.Delta
    root: _Root
    entry: Changes

    @cached_property
    def path(self) -> str:
        return os.path.join(self.root.top, self.delta.path)

    @property
    def source(self) -> str:
        return self.delta.source and os.path.join(self.root.top, self.delta.source)

    @property
    def creates(self) -> bool:
        return not (self.source or undone(self.delta.outline, self.delta.edits))

    @property
    def is_reverted(self) -> bool:
        # The entry's paths begin at the session's folder, so the longest that fits is this one.
        files = [file for file in self.entry.files if self.path.endswith(f"/{file['path']}")]
        listed = max(files, key=lambda file: len(file["path"]), default={})
        return listed.get("state") == REVERTED


def _trace(steps: list[_Step]) -> Lineage:
    """Each step's author is its index."""
    lineage, aside = Lineage(), dict[Lane, Lane]()
    for author, step in enumerate(steps):
        delta, lane = step.delta, Lane(step.listing.tree, step.path)
        source = lane._replace(path=step.source or step.path)
        if step.is_reverted:
            source = aside.get(source, source)
            lane = aside.setdefault(lane, lane._replace(undone=author + 1))
        else:
            aside.pop(lane, None)
        if delta.merged and not step.is_reverted:
            lineage.merge(lane, delta.outline, delta.edits, delta.merged)
        elif delta.own is not None:
            lineage.share(lane, author, delta.outline, delta.own)
        elif not delta.merged:
            lineage.change(lane, author, delta.outline, delta.edits, source, delta.taken)
    return lineage


class _Past:
    """The recorded changes of one file, under each name that it has had, oldest first."""

    def __init__(self, db: Connection, path: str, outline: Outline) -> None:
        self._db, self._rows = db, dict[int, Row]()
        self.path = readable(os.path.realpath(path))
        self._seen = {self.path}
        found = self._follow(self.path, outline) if deltas.exist(db) else []
        # A fork can hold a turn too. The session that made it is the older.
        found.sort(key=lambda step: step.listing.session, reverse=True)
        once = {(step.listing.run, step.path): step for step in found}
        self.steps = sorted(once.values(), key=lambda s: (s.listing.at, not s.source))

    def origin(self, step: _Step) -> Origin | None:
        db, session = self._db, step.listing.session
        if not (prompt := turns.prompt_of(db, session, step.listing.run, step.entry.position)):
            return None
        row, number = self.row(session), turns.number_at(db, session, prompt.position)
        time = int(prompt.at or step.listing.at)
        return Origin(row.id, number, str(prompt.body), row.agent, time, prompt.position)

    def row(self, session: int) -> Row:
        if session not in self._rows:
            query = f"SELECT {rows.COLUMNS} FROM sessions WHERE num = ?"
            self._rows[session] = rows.from_columns(self._db.execute(query, (session,)).fetchone())
        return self._rows[session]

    def _follow(self, path: str, last: Outline, until: float = float("inf")) -> list[_Step]:
        """`last` is the file as it was at `until`, when it lost this name."""
        steps = [step for step in self._steps(path) if step.listing.at <= until]
        earlier = []
        for step in steps:
            if step.source and step.source not in self._seen:
                self._seen.add(step.source)
                earlier += self._follow(step.source, [], step.listing.at)
        first = min(steps, key=lambda step: step.listing.at, default=None)
        if first and not first.source:
            earlier += self._moved_here(path, undone(first.delta.outline, first.delta.edits))
        if not (steps and _are_alike(steps[-1].delta.outline, last)):
            earlier += self._moved_here(path, last)
        return earlier + steps

    def _moved_here(self, path: str, outline: Outline) -> list[_Step]:
        """Nobody sees the user move a file. But it is gone, and its lines are here."""
        lines, found = telling(outline), []
        for root in _roots(path) if lines else ():
            for name in deltas.resembling(self._db, root.project, lines):
                old = os.path.join(root.top, name)
                if old in self._seen or os.path.lexists(old):
                    continue
                steps = self._steps(old)
                if (
                    steps
                    and _is_moved(steps[-1].delta.outline, outline)
                    and self._may_be_at(path, steps)
                ):
                    self._seen.add(old)
                    found += self._follow(old, [])
        return found

    def _may_be_at(self, path: str, steps: list[_Step]) -> bool:
        """Not if an undo took the file away, nor if it began as a copy of the one at `path`."""
        first = steps[0]
        if first.creates and all(step.is_reverted for step in steps):
            return False
        listing = first.listing
        prompt = turns.prompt_of(self._db, listing.session, listing.run, first.entry.position)
        try:
            born = born_ns(Path(path))
        except OSError:
            born = None
        return not (first.creates and prompt and born and born < (prompt.at - _TICK) * 1e9)

    def _steps(self, path: str) -> list[_Step]:
        steps = []
        for root in _roots(path):
            name = os.path.relpath(path, root.top)
            for listing, delta in deltas.of_path(self._db, root.project, name):
                entry = transcripts.load_entry(self._db, listing.session, listing.key)
                if isinstance(entry, Changes) and entry.run == listing.run:
                    steps.append(_Step(listing, delta, root, entry))
        return sorted(steps, key=lambda step: step.listing.at)


def _roots(path: str) -> list[_Root]:
    """Not only the nearest repository: a session covers those inside its own, and needs none."""
    return [_Root(top, main_tree(top) or top) for top in upwards(os.path.dirname(path))]


def _are_alike(one: Outline, other: Outline) -> bool:
    ours, theirs = telling(one), telling(other)
    return len(ours & theirs) >= LEAST_LIKENESS * max(len(ours), len(theirs), 1)


def _is_moved(old: Outline, new: Outline) -> bool:
    """Tiny files are often alike by chance, so they must be the same, and more than a line."""
    shared = len(telling(old) & telling(new))
    return _are_alike(old, new) if shared > 2 else shared == 2 and old == new
