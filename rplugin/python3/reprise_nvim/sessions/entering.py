"""Getting a session's worktree ready before its agent comes: made, or made again, and set up."""

import asyncio
import os
from collections.abc import Sequence

from reprise_nvim import worktrees as engine
from reprise_nvim.agent.process import Spawner
from reprise_nvim.model.entries import Body, Notice
from reprise_nvim.model.errors import RepriseError
from reprise_nvim.model.fields import scrub
from reprise_nvim.model.prompts import Attachment
from reprise_nvim.model.questions import Choice, Question, yes_or_no
from reprise_nvim.sessions import worktree_setup
from reprise_nvim.sessions.queue import IN_WORKTREE
from reprise_nvim.sessions.record import Note
from reprise_nvim.sessions.session import Session
from reprise_nvim.sessions.worktrees import WORKTREE, Worktrees, blocking
from reprise_nvim.store import rows
from reprise_nvim.worktrees.worktree import Worktree, is_under, short, update

_SETUP_FAILED = Note("setup_failed", False)
_WITHOUT_GIT = Note("without_git", False)
_LINKS_TOLD = Note[Sequence[str]]("links_told", [])
_MAKING = "Making the worktree "
_LINKS_NAMED = 10


async def enter(session: Session, worktrees: Worktrees) -> bool:
    """Return False if its worktree cannot be worked in, and the session is only being read."""
    if (worktree := await worktrees.current(session)) is None:
        return True
    worktree = await worktrees.hold(worktree, session.id)
    is_tied = await worktrees.has_repository(worktree, session.id)
    if worktree.exists and not is_tied and session.record.get(_WITHOUT_GIT):
        return True
    if worktree.gone or not is_tied:
        if not (session.record.draft or session.queue.next or session.options.wanted):
            return False
        if not await _ask_how_to_go_on(session, worktree, worktrees, is_tied=is_tied):
            return True
    async with worktrees.changing(worktree):
        worktree = await _make(session, worktree.again(), worktrees)
        await _tell_of_links(session, worktree, worktrees)
        if worktree.stage == "made" and not session.forgotten:
            await _set_up(session, worktree, worktrees)
    return True


async def _ask_how_to_go_on(
    session: Session, worktree: Worktree, worktrees: Worktrees, *, is_tied: bool
) -> bool:
    """Return whether to make it again. If not, the session has a folder to go on in."""
    folder = worktree.outside(session.row.cwd)
    if not os.path.isdir(folder):
        folder = await worktrees.editors.ask(session.id).cwd()
    ways = {"again": "Make it again"} if is_tied else {}
    if worktree.exists:
        ways["here"] = "Continue in its folder, without git"
    if not is_under(folder, worktree.top):
        ways["elsewhere"] = f"Continue in {short(folder)} instead"
    choices = [Choice(*way, "" if n else "allow_once") for n, way in enumerate(ways.items())]
    choices.append(Choice("no", "Not now", "reject_once"))
    title, detail = _what_happened(worktree) if is_tied else _what_it_lost(worktree)
    choice = await session.questions.ask(Question(title, choices, detail))
    if choice is None or choice.id == "no":
        session.queue.hold("failure")  # so that the next prompt takes these along
        session.options.wanted.clear()
        raise asyncio.CancelledError
    if choice.id == "here":
        session.record.put(_WITHOUT_GIT, True)
    elif choice.id == "elsewhere":
        await _leave(session, worktree, worktrees, folder)
    return choice.id == "again"


def _what_happened(worktree: Worktree) -> tuple[str, str]:
    discarded = worktree.stage in ("leaving", "discarded")
    title = f"The worktree {worktree.name} {'was discarded' if discarded else 'is gone'}."
    return title, f"Its files and commits were saved{'' if discarded else ' after its last turn'}."


def _what_it_lost(worktree: Worktree) -> tuple[str, str]:
    files = f" The worktree's files stay in {short(worktree.top)}." * worktree.exists
    return (
        f"{worktree.name} has lost its repository.",
        f"The one that was in {short(worktree.main)} had the worktree's commits and saved state. "
        f"If it has moved, run :Reprise relocate in its new place.{files}",
    )


async def _leave(session: Session, worktree: Worktree, worktrees: Worktrees, folder: str) -> None:
    await worktrees.storage.db.write(rows.move, session.id, folder)
    session.row.cwd = folder
    session.record.put(WORKTREE, None)
    files = f" Its files stay in {short(worktree.top)}." if worktree.exists else ""
    session.transcript.note(
        "info", f"Left the worktree {worktree.name} for {short(folder)}.{files}"
    )
    worktrees.release(session.id)


async def _make(session: Session, worktree: Worktree, worktrees: Worktrees) -> Worktree:
    how = (
        "again, as it was saved" if worktree.bases else f"from {short(worktree.main)} as it is now"
    )
    transcript, name = session.transcript, worktree.name
    notice = transcript.last(Notice)
    if not (notice and str(notice.body).startswith(_MAKING)):  # else a kill has left it
        notice = None if worktree.exists else transcript.note("info", f"{_MAKING}{name} {how}…")
    try:
        worktree = await worktrees.make(worktree, session.id)
    finally:
        if notice:
            made = f"Made the worktree {name} {how}." if worktree.again().exists else ""
            notice.body = Body(made or f"The worktree {name} was not made.")
            transcript.touch(notice)
    await blocking(os.makedirs, session.row.cwd, exist_ok=True)  # git has no empty folders
    if session.record.get(WORKTREE) != worktree.to_data():
        session.record.put(WORKTREE, worktree.to_data())
    return worktree


async def _tell_of_links(session: Session, worktree: Worktree, worktrees: Worktrees) -> None:
    """The user and the agent, each once."""
    git = worktrees.git(worktree.main, session.id)
    links = list(map(scrub, await blocking(engine.links.into_main, worktree, git)))
    if not (new := sorted(set(links) - set(session.record.get(_LINKS_TOLD)))):
        return
    session.record.put(_LINKS_TOLD, links)
    more = f" and {len(new) - _LINKS_NAMED} more" if len(new) > _LINKS_NAMED else ""
    names = ", ".join(new[:_LINKS_NAMED]) + more
    session.transcript.note(
        "warning",
        f"A write through {names} lands in the main folder, where undo does not reach: "
        f"{'they are symlinks' if new[1:] else 'it is a symlink'} to there. The agent is told.",
    )
    text = (
        f"You work in {worktree.top}, a git worktree of {worktree.main}. These symlinks in it "
        f"lead back to {worktree.main}: {names}. Write nothing through them. Change the "
        "counterpart of their target in the worktree instead."
    )
    session.queue.context = [*session.queue.context, Attachment(IN_WORKTREE, text=scrub(text))]


async def _set_up(session: Session, worktree: Worktree, worktrees: Worktrees) -> None:
    git = worktrees.git(worktree.main, session.id)
    if command := worktrees.config.worktree_setup:
        environment = worktrees.workspaces.at(worktree.top, session.id).environment
        spawner = Spawner(worktrees.pool.children, environment)
        before, ended = await blocking(engine.unused.before_setup, worktree, git), False
        try:
            failure = await worktree_setup.run(session, worktree, command, spawner)
            ended = True
        finally:
            if not ended:  # a cancel: typing must not start it again
                session.transcript.note("warning", "The setup was cancelled before it ended.")
                await blocking(update, worktree, stage="ready")
            await blocking(
                engine.unused.note_setup,
                *(worktree, git, before),
                finished=ended and not session.forgotten,
                visited=worktree.name in worktrees.visited,
            )
        if failure and not session.forgotten:
            await _insist_on_setup(session, failure)
    await blocking(update, worktree, stage="ready")


async def _insist_on_setup(session: Session, failure: str) -> None:
    """From its second failure on, the user can do without it."""
    question = yes_or_no(f"{failure}, again.", "", "Go on without it", "Not now")
    if not (session.record.get(_SETUP_FAILED) and await session.questions.confirm(question)):
        session.record.put(_SETUP_FAILED, True)
        raise RepriseError(f"{failure}, so prompts wait. :Reprise resume runs it again.")
