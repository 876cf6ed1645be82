"""The rows that a filter and a query select, newest first."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

from reprise_nvim.model import fields, query
from reprise_nvim.model.rows import Row
from reprise_nvim.store import passages, rows
from reprise_nvim.store.database import Connection
from reprise_nvim.store.matching import Matcher
from reprise_nvim.store.projects import locate

SNIPPET_LENGTH = 160
SNIPPET_LEAD = 24
FEW = 1000
"""So few sessions are quicker to sort than to pick out of all that are in order."""
IS_PROMPT = "substr(data, 2, 12) = x'a46b696e64a670726f6d7074'"
"""An entry's msgpack begins with its kind."""


@dataclass(frozen=True)
class Filter:
    query: str = ""
    cwd: str | None = None  # only the project that this folder belongs to
    agent: str | None = None
    pinned: bool = False  # only pinned rows
    archived: bool | None = False  # None: archived or not
    chats: bool = False  # no edit in place, unless it has gone on as a chat
    pinned_first: bool = False
    limit: int | None = None


@dataclass(frozen=True)
class Found:
    """`key` and `position` name the entry with the hit. A hit in the title alone has neither."""

    row: Row
    snippet: str = ""
    key: int | None = None
    position: int | None = None
    turn: int | None = None  # that entry's, from 1


def find(db: Connection, wanted: Filter) -> list[Found]:
    """A query sees only what is indexed: see `search.catch_up`."""
    found = _search(db, wanted) if query.words(wanted.query) else _list(db, wanted)
    if wanted.chats:
        from reprise_nvim.store.edits import is_only_an_edit

        found = (each for each in found if not is_only_an_edit(db, each.row.id))
    return list(itertools.islice(found, wanted.limit))


def _list(db: Connection, wanted: Filter) -> Iterator[Found]:
    return (Found(_row(db, session)) for session in _in_order(db, wanted))


def _search(db: Connection, wanted: Filter) -> Iterator[Found]:
    matcher = Matcher(db, wanted.query)
    for session in _candidates(db, wanted, matcher):
        if passage := matcher.best_passage(session):
            source = passages.read(db, session, passage.key)
            snippet = _snippet(wanted.query, source.passage(passage.part))
            key = None if source.position is None else passage.key
            turn = None if source.position is None else _turn(db, session, source.position)
            yield Found(_row(db, session), snippet, key, source.position, turn)


def _candidates(db: Connection, wanted: Filter, matcher: Matcher) -> Iterator[int]:
    """Goes through all sessions until the matcher has ruled out all but a few."""
    seen = set()
    for session in _in_order(db, wanted) if _few(matcher) is None else ():
        yield session
        seen.add(session)
        if _few(matcher) is not None:
            break
    if few := _few(matcher):
        yield from _in_order(db, wanted, few - seen)


def _few(matcher: Matcher) -> set[int] | None:
    return matcher.sessions if matcher.sessions is None or len(matcher.sessions) <= FEW else None


def _in_order(db: Connection, wanted: Filter, among: set[int] | None = None) -> Iterator[int]:
    """Each choice of mark and project is one run of an index, in order; SQLite merges the runs."""
    fixed: dict[str, list[object]] = {"pinned": [True] if wanted.pinned else [True, False]}
    if wanted.cwd is not None:
        # The folder too: its sessions may be older than the repository around it.
        place = locate(wanted.cwd)
        fixed["project"] = list({place.project, place.folder})
    for name, value in (("agent", wanted.agent), ("archived", wanted.archived)):
        if value is not None:
            fixed[name] = [value]
    if among is None:
        runs = list(itertools.product(*fixed.values()))
        source = "sessions WHERE " + " AND ".join(f"{name} = ?" for name in fixed)
    else:
        runs = [tuple(itertools.chain(*fixed.values()))]
        source = f"sessions NOT INDEXED WHERE num IN ({', '.join(map(str, among))})" + "".join(
            f" AND {name} IN ({', '.join('?' * len(values))})" for name, values in fixed.items()
        )
    select = " UNION ALL ".join([f"SELECT num, pinned, updated_at FROM {source}"] * len(runs))
    order = f"{'pinned DESC, ' if wanted.pinned_first else ''}updated_at DESC, num DESC"
    found = db.execute(f"{select} ORDER BY {order}", list(itertools.chain(*runs)))
    return (session for session, _, _ in found)


def _row(db: Connection, session: int) -> Row:
    select = f"SELECT {rows.COLUMNS} FROM sessions WHERE num = ?"
    return rows.from_columns(db.execute(select, (session,)).fetchone())


def _turn(db: Connection, session: int, position: int) -> int:
    select = f"SELECT count(*) FROM entries WHERE session = ? AND position <= ? AND {IS_PROMPT}"
    prompts: int = db.execute(select, (session, position)).fetchone()[0]
    return max(1, prompts)


def _snippet(wanted: str, text: str) -> str:
    """One line, from just before the first match of the query's longest word that is there."""
    longest_first = sorted(query.words(wanted), key=len, reverse=True)
    hit = next((span[0] for word in longest_first for span in query.spans(word, text)), 0)
    start = min(hit, query.next_word_start(text, max(0, hit - SNIPPET_LEAD)))
    return ("…" if start else "") + fields.one_line(text[start:], SNIPPET_LENGTH)
