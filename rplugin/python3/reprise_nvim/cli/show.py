"""`reprise show`."""

import argparse
import json
from pathlib import Path

from reprise_nvim.cli import opening
from reprise_nvim.cli.output import Result
from reprise_nvim.model import documents
from reprise_nvim.model.entries import Entry, Prompt
from reprise_nvim.model.errors import RepriseError
from reprise_nvim.model.fields import one_line, scrub
from reprise_nvim.model.rows import Row
from reprise_nvim.store import rows, transcripts
from reprise_nvim.store.connection import Connection

CANDIDATES = 10
ONLY_LISTED = "Only that session's title is stored. :Reprise import fetches its text."


def run(data_dir: Path, given: argparse.Namespace) -> Result:
    with opening.reading(data_dir) as db:
        found = starting_with(db, given.session)
        entries = transcripts.load(db, found[0].id) if len(found) == 1 else []
    if len(found) > 1:
        named = "".join(f"\n  {row.id}  {one_line(row.title, 60)}" for row in found)
        raise RepriseError(f"more than one id starts with {given.session!r}:{named}")
    if not found:
        return _nothing(opening.or_no_store(data_dir, f"no session has the id {given.session}."))
    row = found[0]
    if not row.stored:
        return _nothing(ONLY_LISTED)
    if given.turn:
        first, last = given.turn
        if first > len(starts := _starts(entries)):
            return _nothing(f"that conversation ends with turn {len(starts)}.")
        entries = entries[starts[first - 1] : starts[last] if last < len(starts) else None]
    if given.json:
        return Result(json.loads(documents.to_json(row, entries)), "")
    return Result(None, documents.to_markdown(row, entries))


def starting_with(db: Connection, start: str) -> list[Row]:
    """The session with that id, or else some of those whose ids start so."""
    query = f"SELECT {rows.COLUMNS} FROM sessions WHERE instr(id, ?) = 1 ORDER BY id LIMIT ?"
    found = [rows.from_columns(each) for each in db.execute(query, (scrub(start), CANDIDATES))]
    return [row for row in found if row.id == start] or found


def _starts(entries: list[Entry]) -> list[int]:
    """Where each turn begins. What comes before any prompt goes with the first."""
    return [0, *[n for n, entry in enumerate(entries) if isinstance(entry, Prompt)][1:]]


def _nothing(why: str) -> Result:
    return Result(None, "", found=False, remark=why)
