"""The rows that a filter and a query select, in order."""

import itertools
import os
from collections.abc import Iterator
from dataclasses import dataclass

from reprise_nvim.model import query
from reprise_nvim.model.fields import one_line
from reprise_nvim.model.ids import SessionId
from reprise_nvim.model.rows import Row
from reprise_nvim.store import families, hits, passages, rows
from reprise_nvim.store.connection import Connection
from reprise_nvim.store.matching import Lexicon, Matcher, Passage
from reprise_nvim.store.passages import Tier
from reprise_nvim.store.projects import locate

MOST_PARTIAL = 20
RANKED = 40
"""How many sessions are read to choose those."""
FEW = 1000
"""So few sessions are quicker to sort than to pick out of all that are in order."""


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
    without: tuple[str, ...] = ()  # the ids of sessions to leave out
    partial: bool = True  # for a question, or if none has every word: those that have some


@dataclass(frozen=True)
class Found:
    """`key` and `position` name the entry with the hit. A hit in the title alone has neither."""

    row: Row
    snippet: str = ""
    key: int | None = None
    position: int | None = None
    turn: int | None = None  # that entry's, from 1
    file: str | None = None  # if the hit is in its changed lines
    partial: str = ""  # if it was ranked by some of the words: those that were looked for

    @property
    def excerpt(self) -> str:
        """The snippet, with the whole path in place of a file's name."""
        if not self.file:
            return self.snippet
        name = one_line(os.path.basename(self.file))
        return one_line(self.file) + self.snippet.removeprefix(name)


def find(db: Connection, wanted: Filter, read: passages.Reader = passages.read) -> list[Found]:
    """Newest first, but those that match only with their work come after those that match in what
    was said, and partial matches come best first. A query sees only what `search.catch_up` has.
    """
    found = _search(db, wanted, read) if query.words(wanted.query) else _list(db, wanted)
    if wanted.chats:
        from reprise_nvim.store.edits import is_only_an_edit

        found = (each for each in found if not is_only_an_edit(db, each.row.id))
    return list(itertools.islice(found, wanted.limit))


def _list(db: Connection, wanted: Filter) -> Iterator[Found]:
    return (Found(_row(db, session)) for session in _in_order(db, wanted))


def _search(db: Connection, wanted: Filter, read: passages.Reader) -> Iterator[Found]:
    from reprise_nvim.model.keywords import is_question

    lexicon, seen = Lexicon(db, read), set[int]()
    asks = wanted.partial and is_question(wanted.query)
    # Any long session has each word of a question somewhere. Those are ranked with the rest.
    scattered: dict[int, Passage] = {}
    weights = {word: float(len(word)) for word in query.words(wanted.query)}

    def found_at(session: int, passage: Passage) -> Found:
        return _found(db, session, hits.find(db, session, passage, weights, read))

    for tiers in ([Tier.SAID], list(Tier)):
        matcher = Matcher([lexicon.word(word, tiers) for word in weights])
        for session in _candidates(db, wanted, matcher):
            if session in seen or not (passage := matcher.best_passage(session)):
                continue
            if _has_parent(db, session) and _is_inherited(db, found := found_at(session, passage)):
                if own := _own_passage(db, found.row, matcher):
                    passage = own
                elif any(map(matcher.best_passage, _elders(db, wanted, found))):
                    continue
            seen.add(session)
            if asks and not matcher.has_all(passage):
                scattered[session] = passage
            else:
                yield found_at(session, passage)
    if asks or (wanted.partial and not seen):
        given = seen - scattered.keys()
        for session, found in _ranked(db, wanted, lexicon, given):
            scattered.pop(session, None)
            yield found
    yield from itertools.starmap(found_at, scattered.items())


def _has_parent(db: Connection, session: int) -> bool:
    return bool(db.execute("SELECT parent FROM sessions WHERE num = ?", (session,)).fetchone()[0])


def _is_inherited(db: Connection, found: Found) -> bool:
    return found.key is not None and found.key <= families.inherited_until(db, found.row)


def _own_passage(db: Connection, branch: Row, matcher: Matcher) -> Passage | None:
    session, until = rows.number(db, branch.id) or 0, families.inherited_until(db, branch)
    return next((each for each in matcher.passages_in(session) if each.key > until), None)


def _elders(db: Connection, wanted: Filter, found: Found) -> list[int]:
    """Those that could be listed for an inherited hit, in place of each branch that has it."""
    if families.is_named_by(found.row, wanted.query):
        return []
    elders = set(families.elders_with(db, found.row, found.turn or 1))
    return list(_in_order(db, wanted, elders))


def _ranked(
    db: Connection, wanted: Filter, lexicon: Lexicon, given: set[int]
) -> Iterator[tuple[int, Found]]:
    from reprise_nvim.model.keywords import keywords
    from reprise_nvim.store.ranking import Ranker

    words = keywords(wanted.query)
    ranker = Ranker(db, lexicon, words)
    likely = _allowed(db, wanted, ranker.roughly())
    others = () if ranker.knows_all else _in_order(db, wanted)
    rest = (each for each in itertools.chain(likely, others) if each not in given)
    chosen = set(itertools.islice(rest, RANKED))
    # The sorts are stable, so of equal sessions the newest stays first.
    read = [(*it, each) for each in _in_order(db, wanted, chosen) if (it := ranker.read(each))]
    best = sorted(read, key=lambda each: -each[0])[:MOST_PARTIAL]
    shown = [(score, *ranker.hit(session, passage), session) for score, passage, session in best]
    for _, _, hit, session in sorted(shown, key=lambda each: -each[0] - each[1]):
        found = _found(db, session, hit, " ".join(words))
        elders = _elders(db, wanted, found) if _is_inherited(db, found) else []
        if not any(each in elders and hit.snippet == its.snippet for _, _, its, each in shown):
            yield session, found


def _allowed(db: Connection, wanted: Filter, sessions: list[int]) -> Iterator[int]:
    for start in range(0, len(sessions), FEW):
        some = sessions[start : start + FEW]
        yield from filter(set(_in_order(db, wanted, set(some))).__contains__, some)


def _found(db: Connection, session: int, hit: hits.Hit, partial: str = "") -> Found:
    return Found(_row(db, session), hit.snippet, hit.key, hit.position, hit.turn, hit.file, partial)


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
    left_out = {rows.number(db, SessionId(each)) for each in wanted.without}
    return (session for session, _, _ in found if session not in left_out)


def _row(db: Connection, session: int) -> Row:
    select = f"SELECT {rows.COLUMNS} FROM sessions WHERE num = ?"
    return rows.from_columns(db.execute(select, (session,)).fetchone())
