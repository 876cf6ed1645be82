"""What an agent may learn of the history: one project's, in pages, without its own conversation."""

import contextlib
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from reprise_nvim.cli import opening, show, withholding
from reprise_nvim.cli.output import day
from reprise_nvim.history import blame
from reprise_nvim.model import recall
from reprise_nvim.model.errors import RepriseError
from reprise_nvim.model.fields import one_line, scrub
from reprise_nvim.model.ids import SessionId
from reprise_nvim.model.rows import Row
from reprise_nvim.store import families, listing, notes, rows, search, transcripts
from reprise_nvim.store.connection import Connection
from reprise_nvim.store.projects import locate

ROWS_PER_PAGE = 10
PAGE_LENGTH = 16_000
"""Characters. Agents cut a much longer result short."""
TURNS_NAMED = 30
INDEX_SECONDS = 5.0
"""Agents give up on a slow tool, and the next search goes on where this one stopped."""

_REWOUND = (
    "The user rewound this conversation. Its other branches hold the turns that were taken back, "
    "so they are left out."
)


@dataclass(frozen=True)
class Recall:
    data_dir: Path
    folder: str
    asker: SessionId | None

    def search(self, query: str, page: int) -> str:
        with self._reading(INDEX_SECONDS) as db:
            # Not filtered afterwards: the asker has every word, and would displace partial hits.
            wanted = listing.Filter(
                scrub(query),
                cwd=self.folder,
                archived=None,
                limit=page * ROWS_PER_PAGE + 1,
                without=self._hidden(db),
            )
            found, unfinished = listing.find(db, wanted, withholding.reader()), search.behind(db)
        text = _page(list(map(_hit, found)), page, "No other conversation in this project matches.")
        if any(each.partial for each in found):
            text = f"These may have only some of the words. The best come first.\n{text}"
        return text + "\nSome text is not indexed yet. Search again for more." * unfinished

    def read(self, session: str, first: int, last: int | None, page: int) -> str:
        with self._reading() as db:
            found = [row for row in show.starting_with(db, session) if self._is_ours(db, row)]
            if len(found) != 1:
                raise RepriseError("No session of this project has that id. Use search_history.")
            row = found[0]
            if row.id in self._hidden(db):
                raise RepriseError(
                    "That is this conversation." if row.id == self.asker else _REWOUND
                )
            if not row.stored:
                raise RepriseError(show.ONLY_LISTED)
            pages = recall.pages(row, transcripts.load(db, row.id), first, last, PAGE_LENGTH)
        if page > len(pages):
            raise RepriseError(f"There is no page {page}: the last is {len(pages)}.")
        return pages[page - 1] + _more(page) * (page < len(pages))

    def for_file(self, path: str, page: int) -> str:
        if not path or "\0" in path:
            raise RepriseError("`path` must name a file.")
        with self._reading() as db:
            hidden = self._hidden(db)
            changers = [
                _cited(each.row, [origin.turn for origin in each.turns])
                for each in blame.conversations(db, os.path.join(self.folder, scrub(path)))
                if each.row.id not in hidden and self._is_ours(db, each.row)
            ]
        return _page(changers, page, "No other conversation in this project changed that file.")

    @contextlib.contextmanager
    def _reading(self, index_for: float = 0) -> Iterator[Connection]:
        """Anew for each call: the store is one whole file only while nobody has it open."""
        with opening.reading(self.data_dir, self.folder, index_for) as db:
            yield db

    def _is_ours(self, db: Connection, row: Row) -> bool:
        place = locate(self.folder)
        (project,) = db.execute("SELECT project FROM sessions WHERE id = ?", (row.id,)).fetchone()
        return project in (place.project, place.folder)

    def _hidden(self, db: Connection) -> tuple[SessionId, ...]:
        """The asker; after a rewind also its kin, any of which may hold what was cut."""
        if self.asker is None:
            return ()
        line = [self.asker]
        while (row := rows.get(db, line[-1])) and row.parent and row.parent not in line:
            line.append(row.parent)
        # The note also names those that a deleted session was the only link to.
        cut = {ancestor for each in line for ancestor in notes.get(db, each, "ancestors") or ()}
        return (self.asker, *{kin.id for each in cut for kin in families.of(db, each)})


def _hit(found: listing.Found) -> str:
    cited = _cited(found.row, [found.turn] if found.turn else [])
    where = "In its changes to " * bool(found.file)
    return f"{cited}\n  {where}{found.excerpt}" if found.turn else cited


def _cited(row: Row, turns: list[int]) -> str:
    named = ", ".join(["…"] * (len(turns) > TURNS_NAMED) + list(map(str, turns[-TURNS_NAMED:])))
    where = f", turn{'s' * (len(turns) > 1)} {named}" if turns else ""
    about = f"{one_line(row.agent, 80)}, {day(row.updated_at)}" + ", title only" * (not row.stored)
    return f"Session {row.id}{where} ({about}): {one_line(row.title)}"


def _page(items: list[str], page: int, none: str) -> str:
    start, stop = (page - 1) * ROWS_PER_PAGE, page * ROWS_PER_PAGE
    if len(items) <= start:
        return f"There is no page {page}." if items else none
    return recall.as_data("\n\n".join(items[start:stop])) + _more(page) * (len(items) > stop)


def _more(page: int) -> str:
    return f"There is more: call again with page={page + 1}."
