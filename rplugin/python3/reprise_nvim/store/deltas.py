"""What each turn did to each file, kept here so that it outlasts the snapshots."""

import struct
import zlib
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import msgpack

from reprise_nvim.model.ids import SessionId
from reprise_nvim.model.lineage import Edit
from reprise_nvim.model.outlines import Outline, alike, telling
from reprise_nvim.store import rows
from reprise_nvim.store.connection import Connection, version

FIRST_VERSION = 3
MOST_FILE_BYTES = 2 * 2**20
SAMPLED_LINES = 8
LONGEST_CHAIN = 50
"""Each outline is packed against the session's one before. Damage costs at most this many."""


@dataclass
class Delta:
    path: str
    """From the top of the work tree, so that it holds in every worktree and after a move."""
    outline: Outline
    """The file as the turn left it."""
    edits: list[Edit] = field(default_factory=list)
    source: str = ""
    """The path that the turn moved it from."""
    own: list[int] | None = None
    """If others may have had a hand in it, the only lines that are known to be the turn's."""
    merged: str = ""
    """The worktree that a merge took the added lines from. They are no turn's of this run."""
    taken: list[int] = field(default_factory=list)
    """Those of the added lines that the turn only moved here."""
    text: str = ""
    """The lines added and removed, each after its sign and a space, for search. `of_path`
    does not read it."""


class Listing(NamedTuple):
    """A `Changes` entry, and when and where its changes were made."""

    session: int
    run: str
    key: int
    at: float
    tree: str  # The top of a linked worktree. Empty for the project's own folder.


def exist(db: Connection) -> bool:
    """A store that can only be read may be older than the table."""
    return version(db) >= FIRST_VERSION


def changed_text(db: Connection, session_num: int, run: str) -> str:
    """The lines that a `Changes` entry's run added and removed. Recording has capped them."""
    return "\n".join(changed_by_file(db, session_num, run).values())


def changed_by_file(db: Connection, session_num: int, run: str) -> dict[str, str]:
    if not exist(db):
        return {}
    query = "SELECT path, text FROM deltas WHERE session = ? AND run = ? ORDER BY path"
    texts = ((path, _inflate(text)) for path, text in db.execute(query, (session_num, run)))
    return {path: text.decode(errors="replace") for path, text in texts if text}


def behind(db: Connection) -> bool:
    return exist(db) and db.execute("SELECT 1 FROM unrecorded LIMIT 1").fetchone() is not None


def has_run(db: Connection, session: int, run: str) -> bool:
    query = "SELECT 1 FROM deltas WHERE session = ? AND run = ?"
    return db.execute(query, (session, run)).fetchone() is not None


def settle(db: Connection, session: int, key: int) -> bool:
    """Take an entry off the list. False if another Neovim, or a delete, has done so."""
    query = "DELETE FROM unrecorded WHERE session = ? AND key = ?"
    return db.execute(query, (session, key)).rowcount > 0


def put(db: Connection, listing: Listing, deltas: Sequence[Delta]) -> None:
    """Store a run's deltas, and have its entry indexed again."""
    for delta in deltas:
        base, earlier = _base(db, listing, delta.path)
        packer = zlib.compressobj(zdict=earlier)
        outline = packer.compress(_pack(delta.outline)) + packer.flush()
        edits = [(edit.start, edit.length, _pack(edit.removed)) for edit in delta.edits]
        how = msgpack.packb([edits, delta.own, delta.merged, delta.taken])
        db.execute(
            f"INSERT OR IGNORE INTO deltas VALUES (NULL{', ?' * 12})",
            (
                *(*listing, delta.path, delta.source),
                _pack(sorted(telling(delta.outline))[:SAMPLED_LINES]),
                *(base, outline, zlib.compress(how)),
                zlib.compress(delta.text.encode(errors="replace")),
            ),
        )
    db.execute(
        """INSERT OR REPLACE INTO stale
           SELECT session, key, 0 FROM entries WHERE session = ? AND key = ?""",
        (listing.session, listing.key),
    )


def of_path(db: Connection, project: str, path: str) -> Iterator[tuple[Listing, Delta]]:
    """Those that can be read, oldest first."""
    found = db.execute(
        """SELECT session, run, key, at, tree, source, base, outline, edits
           FROM deltas CROSS JOIN sessions ON sessions.num = session
           WHERE path = ? AND project = ? AND id NOT IN deleted ORDER BY at, deltas.num""",
        (path, project),
    )
    outlines: dict[tuple[int, str], bytes] = {}
    last, lines = b"", Outline()
    for session, run, key, at, tree, source, base, packed, edits in found.fetchall():
        outline = _inflate(packed, outlines.get((session, base), b""))
        if outline is None or not (edits := _inflate(edits)):
            continue
        outlines[session, run] = outline
        last, lines = outline, _unpack_like(outline, last, lines)
        spans, *rest = msgpack.unpackb(edits)
        edits = [Edit(start, length, _unpack(removed)) for start, length, removed in spans]
        yield (
            Listing(session, run, key, at, tree),
            Delta(path, lines, edits, source, *rest),
        )


def resembling(db: Connection, project: str, lines: Collection[int]) -> list[str]:
    """The project's files that were last seen with many of these telling lines, by a sample."""
    last_seen = db.execute(
        """SELECT path, sample, max(at) FROM sessions CROSS JOIN deltas ON sessions.num = session
           WHERE project = ? GROUP BY path""",
        (project,),
    )
    samples = ((path, _unpack(sample)) for path, sample, _ in last_seen)
    return [path for path, some in samples if 0 < len(some) <= 4 * sum(n in lines for n in some)]


def divide(
    db: Connection, session_id: SessionId, copy_id: SessionId, kept: Collection[str]
) -> None:
    """The session's turns have been copied, and it goes on with those of the runs `kept`."""
    session, copy = rows.number(db, session_id), rows.number(db, copy_id)
    columns = "run, key, at, tree, path, source, sample, base, outline, edits, text"
    db.execute(
        f"INSERT INTO deltas SELECT NULL, ?, {columns} FROM deltas WHERE session = ? ORDER BY num",
        (copy, session),
    )
    runs = db.execute("SELECT DISTINCT run FROM deltas WHERE session = ?", (session,)).fetchall()
    gone = [(session, run) for (run,) in runs if run not in kept]
    db.executemany("DELETE FROM deltas WHERE session = ? AND run = ?", gone)


def is_sound(edits: bytes, text: bytes) -> bool:
    """SQLite does not notice damage inside a value, but zlib has a checksum."""
    return _inflate(edits) is not None and _inflate(text) is not None


def _base(db: Connection, listing: Listing, path: str) -> tuple[str, bytes]:
    """The session's last run that changed the file, and the outline that it left."""
    chain = db.execute(
        """SELECT run, base, outline FROM deltas WHERE path = ? AND session = ? AND at <= ?
           ORDER BY at DESC, num DESC LIMIT ?""",
        (path, listing.session, listing.at, LONGEST_CHAIN - 1),
    ).fetchall()
    outlines = {"": b""}
    for run, base, packed in reversed(chain):
        if base in outlines and (outline := _inflate(packed, outlines[base])) is not None:
            outlines[run] = outline
    last = chain[0][0] if chain and chain[0][0] in outlines else ""
    return last, outlines[last]


def _inflate(packed: bytes, dictionary: bytes = b"") -> bytes | None:
    unpacker = zlib.decompressobj(zdict=dictionary)
    try:
        data = unpacker.decompress(packed)
    except (zlib.error, TypeError):
        return None
    return data if unpacker.eof else None


def _pack(lines: Outline) -> bytes:
    return struct.pack(f"<{len(lines)}I", *lines)


def _unpack(data: bytes) -> Outline:
    return list(struct.unpack_from(f"<{len(data) // 4}I", data))


def _unpack_like(data: bytes, other: bytes, unpacked: Outline) -> Outline:
    """Shares the numbers at both ends with another version's. Those cost nothing to make, to
    compare or to free.
    """
    head = alike(data, other) // 4
    tail = alike(data[4 * head :][::-1], other[4 * head :][::-1]) // 4
    lines = unpacked.copy()
    lines[head : len(lines) - tail] = _unpack(data[4 * head : len(data) - 4 * tail])
    return lines
