"""Sessions follow their folder when it is renamed or moved."""

import contextlib
import functools
import os
from collections.abc import Iterator
from dataclasses import dataclass

import msgpack

from reprise_nvim.model.ids import SessionId
from reprise_nvim.model.rows import Row
from reprise_nvim.store import notes
from reprise_nvim.store.connection import Connection, transaction
from reprise_nvim.store.projects import Place, locate, main_tree, mark_of, upwards

SESSIONS_PER_WRITE = 1000
_FIRST_FOLDER = "first folder of "
UNDER = "({0} = :old OR ({0} >= :old || '/' AND {0} < :old || '0'))"  # "0" sorts after "/"


@dataclass(frozen=True)
class Move:
    old: str
    new: str
    mark: str = ""


@dataclass(frozen=True)
class Project:
    path: str
    sessions: int


def note(db: Connection, session: int) -> None:
    """A session belongs to the folder that has its path now, also if that was made anew."""
    paths = db.execute("SELECT folder, project FROM sessions WHERE num = ?", (session,)).fetchone()
    if os.path.isdir(paths[0]):
        _mark(db, [session], {path: mark_of(path) for path in paths})


def put(db: Connection, session: int, cwd: str, place: Place) -> None:
    """Remember where the agent's session began: not every agent can move one."""
    query = "SELECT cwd, provider_id FROM sessions WHERE num = ?"
    old, provider_id = db.execute(query, (session,)).fetchone()
    if provider_id and old != cwd:
        first = (session, _FIRST_FOLDER + provider_id, msgpack.packb(old))
        db.execute("INSERT OR IGNORE INTO notes VALUES (?, ?, ?)", first)
    update = "UPDATE sessions SET cwd = ?, folder = ?, project = ? WHERE num = ?"
    db.execute(update, (cwd, place.folder, place.project, session))


def first_folder(db: Connection, row: Row) -> str:
    first: str | None = notes.get(db, row.id, f"{_FIRST_FOLDER}{row.provider_id}")
    return first or row.cwd


def _mark(db: Connection, sessions: list[int], marks: dict[str, str]) -> None:
    db.executemany("DELETE FROM homes WHERE session = ?", [(each,) for each in sessions])
    db.executemany(
        "INSERT INTO homes SELECT num, ?, ? FROM sessions WHERE num = ?",
        [(*home, each) for each in sessions for home in marks.items()],
    )


def note_the_rest(db: Connection) -> None:
    """Rows that a listing or an older version made. No lock is held while the disk is asked."""
    by_folder: dict[str, list[int]] = {}
    query = "SELECT folder, num FROM sessions WHERE num NOT IN (SELECT session FROM homes)"
    for folder, session in db.execute(query).fetchall():
        by_folder.setdefault(folder, []).append(session)
    for folder, sessions in by_folder.items():
        if not os.path.isdir(folder):
            continue
        project = locate(folder).project
        marks = {path: mark_of(path) for path in (folder, project)}
        for start in range(0, len(sessions), SESSIONS_PER_WRITE):
            some = sessions[start : start + SESSIONS_PER_WRITE]
            with transaction(db):
                _mark(db, some, marks)
                db.executemany(
                    "UPDATE sessions SET project = ?1 WHERE num = ?2 AND project != ?1",
                    [(project, each) for each in some],
                )


def moves_to(db: Connection, cwd: str) -> list[Move]:
    """What the disk shows to have been moved to this folder, or to one around it."""
    place, moves = locate(cwd), []
    for path in dict.fromkeys([*upwards(place.folder), place.project]):
        mark = mark_of(path)
        for old in _paths(db, mark):
            if (other := mark_of(old)) != mark:
                moves.append(Move(old, path, mark))
                if path in _paths(db, other):  # the two have swapped names
                    moves.append(Move(path, old, other))
        if _is_false_repository(db, path):
            moves.append(Move(path, path, mark))
    return moves


def _paths(db: Connection, mark: str) -> Iterator[str]:
    """One look-up for each path, however many sessions have it."""
    query, path = "SELECT min(path) FROM homes WHERE mark = ? AND path > ?", ""
    while mark and (path := db.execute(query, (mark, path)).fetchone()[0]):
        yield path


def _is_false_repository(db: Connection, path: str) -> bool:
    """Whether sessions are filed under a `.git` that is empty or broken."""
    if not os.path.lexists(os.path.join(path, ".git")) or main_tree(path):
        return False
    query = "SELECT DISTINCT folder FROM sessions WHERE project = ?"
    return any(locate(folder).project != path for (folder,) in db.execute(query, (path,)))


def renamed_in_place(db: Connection, session_id: SessionId) -> list[Move]:
    """Look for a session's folder beside where it, or a folder around it, used to be."""
    query = (
        "SELECT path, mark FROM homes JOIN sessions ON num = session WHERE id = ? AND mark != ''"
    )
    moves = []
    for old, mark in db.execute(query, (session_id,)).fetchall():
        lost = [path for path in upwards(old) if not os.path.isdir(path)] or [old]
        with contextlib.suppress(OSError), os.scandir(os.path.dirname(lost[-1])) as beside:
            paths = (each.path + old.removeprefix(lost[-1]) for each in beside if each.is_dir())
            moves += [
                Move(old, new, mark)
                for path in paths
                if mark_of(path) == mark and (new := locate(path).folder) != old
            ]
    return moves


def apply(db: Connection, moves: list[Move]) -> int:
    """Return how many sessions changed their folder or project."""
    place_of, mark_for, moved = functools.cache(locate), functools.cache(mark_of), set()
    for move in moves:
        for session, cwd, folder, project in _sessions_of(db, move):
            if folder == move.old or folder.startswith(move.old + os.sep):
                folder = move.new + folder.removeprefix(move.old)
            place = place_of(folder)
            if project == move.old != move.new and place.project == place.folder != move.new:
                project = move.new if main_tree(move.new) else place.project  # a cut-off worktree
            elif project == move.old == place.project:  # ours: its record is yet to follow
                project = move.new
            else:
                project = place.project
            cwd = cwd if place_of(cwd).folder == folder else folder  # a symlink may have followed
            put(db, session, cwd, Place(folder, project))
            _mark(db, [session], {path: mark_for(path) for path in (folder, project)})
            moved.add(session)
        if move.old != move.new:  # those of sessions that an older version has moved elsewhere
            db.execute("DELETE FROM homes WHERE mark = ? AND path = ?", (move.mark, move.old))
    return len(moved)


def _sessions_of(db: Connection, move: Move) -> list[tuple[int, str, str, str]]:
    """If another folder has taken the old name, its own sessions stay with it."""
    which = f"({UNDER.format('folder')} OR project = :old)"
    if move.old != move.new and os.path.isdir(move.old):
        which += " AND num IN (SELECT session FROM homes WHERE mark = :mark AND path = :old)"
    query = f"SELECT num, cwd, folder, project FROM sessions WHERE {which}"
    return db.execute(query, {"old": move.old, "mark": move.mark}).fetchall()


def projects(db: Connection) -> list[Project]:
    """Those with stored sessions, most recently used first."""
    query = """SELECT project, count(*) FROM sessions WHERE stored AND project LIKE '/%'
               GROUP BY project ORDER BY max(updated_at) DESC"""
    return [Project(*found) for found in db.execute(query)]


def unrelated(db: Connection, project: str) -> set[str]:
    query = "SELECT gone FROM unrelated WHERE project = ?"
    return {path for (path,) in db.execute(query, (project,))}


def set_unrelated(db: Connection, cwd: str, paths: list[str]) -> None:
    project = locate(cwd).project
    db.executemany("INSERT OR IGNORE INTO unrelated VALUES (?, ?)", [(project, p) for p in paths])
