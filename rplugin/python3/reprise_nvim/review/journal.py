"""The reverts that redo can take back, and what the agent is told about both."""

import asyncio
import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass

from reprise_nvim.checkpoints.values import (
    Announce,
    Moves,
    RestoreResult,
    Version,
    path_from_hex,
    path_to_hex,
)
from reprise_nvim.model.errors import RepriseError
from reprise_nvim.model.fields import Json
from reprise_nvim.model.prompts import Attachment
from reprise_nvim.review import lists
from reprise_nvim.review.recording import Recorder, call
from reprise_nvim.sessions.queue import REVERTED
from reprise_nvim.sessions.record import Note
from reprise_nvim.sessions.session import Session
from reprise_nvim.store.database import StoreError

MOST_REVERTS = 100
MOST_NAMED_FILES = 100

_NOTE = Note[Sequence[Json]]("reverts", ())
_INTRO = "The user has changed files since your last turn. Read them again before you edit them."
_REVERTED, _PUT_BACK = "\n\nReverted: ", "\n\nPut back, after reverting it earlier: "


@dataclass
class Revert:
    """Plain data, as a note holds it. Paths are in hex."""

    title: str  # For the user.
    subject: str  # For the agent.
    backup: str
    versions: dict[str, Sequence[Version]]  # What each path was, and what it became.
    states: list[tuple[str, int, str]]  # A turn, a row of its list, and that row's former state.
    turns: int = 0  # How many turns had changed files by then.


def new_backup() -> str:
    return f"{uuid.uuid4().hex}-backup"


def reverts(session: Session) -> list[Revert]:
    return [Revert(**data) for data in session.record.get(_NOTE)]


def versions_of(restored: Mapping[str, Sequence[Version]]) -> dict[str, Sequence[Version]]:
    return {path_to_hex(path): pair for path, pair in restored.items()}


async def record(
    session: Session,
    describe: Callable[[Moves], Revert],
    restore: Callable[[Announce], RestoreResult],
) -> RestoreResult:
    """Run a restore. Its record is committed before any file is touched, so that redo survives a
    quit or a kill in the middle, and is then corrected for the files that failed."""
    loop, earlier = asyncio.get_running_loop(), reverts(session)
    context = session.queue.context

    def note(moves: Moves) -> None:
        session.queue.context = context
        added = [describe(moves)] if moves else []
        _keep(session, earlier + added)
        for revert in added:
            _tell(session, _REVERTED + revert.subject, _PUT_BACK + revert.subject)

    async def commit(moves: Moves) -> None:
        note(moves)
        try:
            await session.record.flush()
        except StoreError as error:
            note({})
            raise RepriseError(f"Nothing was reverted, as redo would be lost: {error}") from error

    def announce(moves: Moves) -> None:
        asyncio.run_coroutine_threadsafe(commit(moves), loop).result()

    result = await call(lambda: restore(announce))
    if result.failed:
        note(result.restored)
    return result


def _keep(session: Session, log: Sequence[Revert]) -> None:
    session.record.put(_NOTE, [asdict(revert) for revert in log if revert.versions][-MOST_REVERTS:])


def _tell_put_back(session: Session, subject: str) -> None:
    _tell(session, _PUT_BACK + subject, _REVERTED + subject)


async def find_returned(recorder: Recorder, session: Session) -> None:
    """Note reverted changes that are back on disk by hand, as with `u` and `:write`."""
    if not (log := reverts(session)):
        return
    history: dict[str, list[int]] = {}
    for index, revert in reversed(list(enumerate(log))):
        for key in revert.versions:
            history.setdefault(path_from_hex(key), []).append(index)
    on_disk = await call(lambda: recorder.of(session).versions(list(history)))
    last_turn = {
        file["path"]: number
        for number, turn in enumerate(lists.all_changes(session), 1)
        for file in turn.files
    }
    back: dict[int, set[str]] = {}
    for path, version in on_disk.items():
        key, changed_in = path_to_hex(path), last_turn.get(lists.readable(path), 0)
        indexes = [index for index in history[path] if log[index].turns >= changed_in]
        moves = [log[index].versions[key] for index in indexes]
        before = [was for was, _ in moves]
        if version in before and version != moves[0][1]:
            for index in indexes[: before.index(version) + 1]:
                back.setdefault(index, set()).add(path)
    note_returned(session, log, back)


def note_returned(session: Session, log: Sequence[Revert], back: Mapping[int, set[str]]) -> None:
    """`back` has the paths by place in the log. A revert stays there for its other paths."""
    for index in sorted(back, reverse=True):
        if back[index]:
            _strike(session, log[index], back[index])
    if back:
        _keep(session, log)


def _strike(session: Session, revert: Revert, paths: set[str]) -> None:
    for path in paths:
        del revert.versions[path_to_hex(path)]
    rest = list(map(path_from_hex, revert.versions))
    if rest:
        _tell_put_back(session, f"your changes to{name_files(paths)}")
        revert.subject = f"your changes to{name_files(rest)}"
    else:
        _tell_put_back(session, revert.subject)
    turns = {turn.run: turn for turn in lists.all_changes(session)}
    names, states, revert.states = set(map(lists.readable, rest)), revert.states, []
    for run, row, state in states:
        if turns[run].files[row]["path"] in names:
            revert.states.append((run, row, state))
        else:
            lists.set_state(session, turns[run], row, state)


def descendants(log: Sequence[Revert], path: str, version: Version) -> set[Version]:
    """The version, and all that our own reverts made of it: those are nobody's later work."""
    found, key = {version}, path_to_hex(path)
    for revert in log:
        if key in revert.versions and revert.versions[key][0] in found:
            found.add(revert.versions[key][1])
    return found


def name_files(paths: Iterable[str]) -> str:
    names = sorted(map(lists.readable, paths))
    rest = [f"and {len(names) - MOST_NAMED_FILES} more"] if len(names) > MOST_NAMED_FILES else []
    return "".join(f"\n- {name}" for name in names[:MOST_NAMED_FILES] + rest)


def _tell(session: Session, news: str, opposite: str) -> None:
    """All that the next prompt has to tell is one attachment. News cancels its untold opposite."""
    context = session.queue.context
    text = next((each.text for each in context if each.label == REVERTED), None) or _INTRO
    text = text.removesuffix(opposite) if text.endswith(opposite) else text + news
    others = [each for each in context if each.label != REVERTED]
    session.queue.context = others + [Attachment(REVERTED, text=text)] * (text != _INTRO)
