"""Saving a session into a store that is not as we left it: replaced, restored or recovered."""

from dataclasses import replace

from reprise_nvim.model import damage
from reprise_nvim.model.entries import Changes, Entry, Prompt
from reprise_nvim.model.ids import RunId, new_session_id
from reprise_nvim.model.rows import Row
from reprise_nvim.store import deltas, rows, transcripts
from reprise_nvim.store.connection import Connection


def rewrite(db: Connection, row: Row, written: list[tuple[int, int, bytes]]) -> str | None:
    """Make these the session's entries. Where we have only a mark, the store's entry stays.

    If the store has prompts that we lack, its version becomes a row of its own. Return its title.
    """
    stored = transcripts.load(db, row.id)
    by_key, ours = {entry.key: entry for entry in stored}, []
    for key, position, data in written:
        entry = transcripts.unpack(data, key, position)
        ours.append(by_key.get(key, entry) if damage.is_mark(entry) else entry)
    title = None
    if _prompts(stored) - _prompts(ours):
        title = f"{row.title} (other copy)"
        copy = replace(row, id=new_session_id(), provider_id=None, parent=row.id, user_title=title)
        transcripts.save(db, transcripts.Batch(copy, len(stored), transcripts.packed(stored)))
        deltas.divide(db, row.id, copy.id, {each.run for each in ours if isinstance(each, Changes)})
    db.execute("DELETE FROM entries WHERE session = ?", (rows.number(db, row.id),))
    sent = [run for run, _ in _prompts(ours)]
    transcripts.save(db, transcripts.Batch(row, len(ours), transcripts.packed(ours), dequeued=sent))
    return title


def _prompts(entries: list[Entry]) -> set[tuple[RunId, str]]:
    return {(RunId(each.run), str(each.body)) for each in entries if isinstance(each, Prompt)}
