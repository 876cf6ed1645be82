"""The reverts that redo can take back, and what the agent is told about both."""

import asyncio
import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass

from reprise_nvim.checkpoints.values import Announce, Moves, RestoreResult, Version, path_to_hex
from reprise_nvim.model.errors import RepriseError
from reprise_nvim.sessions import handoff
from reprise_nvim.sessions.checkpointing import call
from reprise_nvim.sessions.hub import Hub
from reprise_nvim.sessions.review_entries import readable
from reprise_nvim.sessions.session import Session
from reprise_nvim.store.database import StoreError

MOST_REVERTS = 100
MOST_NAMED_FILES = 100

_NOTE = "reverts"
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
    return [Revert(**data) for data in session.notes.get(_NOTE, ())]


def versions_of(restored: Mapping[str, Sequence[Version]]) -> dict[str, Sequence[Version]]:
    return {path_to_hex(path): pair for path, pair in restored.items()}


async def record(
    hub: Hub,
    session: Session,
    describe: Callable[[Moves], Revert],
    restore: Callable[[Announce], RestoreResult],
) -> RestoreResult:
    """Run a restore. Its record is committed before any file is touched, so that redo survives a
    quit or a kill in the middle, and is then corrected for the files that failed."""
    loop, earlier = asyncio.get_running_loop(), reverts(session)
    context = session.notes.get("context", [])

    def note(moves: Moves) -> None:
        session.set_note("context", context)
        added = [describe(moves)] if moves else []
        keep(session, earlier + added)
        for revert in added:
            _tell(session, _REVERTED + revert.subject, _PUT_BACK + revert.subject)

    async def commit(moves: Moves) -> None:
        note(moves)
        try:
            await hub.saver.flush(session)
        except StoreError as error:
            note({})
            raise RepriseError(f"Nothing was reverted, as redo would be lost: {error}") from error

    def announce(moves: Moves) -> None:
        asyncio.run_coroutine_threadsafe(commit(moves), loop).result()

    result = await call(lambda: restore(announce))
    if result.failed:
        note(result.restored)
    return result


def keep(session: Session, log: Sequence[Revert]) -> None:
    session.set_note(_NOTE, [asdict(revert) for revert in log if revert.versions][-MOST_REVERTS:])


def tell_put_back(session: Session, subject: str) -> None:
    _tell(session, _PUT_BACK + subject, _REVERTED + subject)


def descendants(log: Sequence[Revert], path: str, version: Version) -> set[Version]:
    """The version, and all that our own reverts made of it: those are nobody's later work."""
    found, key = {version}, path_to_hex(path)
    for revert in log:
        if key in revert.versions and revert.versions[key][0] in found:
            found.add(revert.versions[key][1])
    return found


def name_files(paths: Iterable[str]) -> str:
    names = sorted(map(readable, paths))
    rest = [f"and {len(names) - MOST_NAMED_FILES} more"] if len(names) > MOST_NAMED_FILES else []
    return "".join(f"\n- {name}" for name in names[:MOST_NAMED_FILES] + rest)


def _tell(session: Session, news: str, opposite: str) -> None:
    """All that the next prompt has to tell is one attachment. News cancels its untold opposite."""
    context = session.notes.get("context", ())
    text = next((text for label, text in context if label == handoff.REVERTED), _INTRO)
    text = text.removesuffix(opposite) if text.endswith(opposite) else text + news
    others = [item for item in context if item[0] != handoff.REVERTED]
    session.set_note("context", others + [[handoff.REVERTED, text]] * (text != _INTRO))
