"""Getting a session's worktree ready before its agent comes: made, or made again, and set up."""

import os

from reprise_nvim import worktrees as engine
from reprise_nvim.agent.process import Spawner
from reprise_nvim.model.entries import Body
from reprise_nvim.model.errors import RepriseError
from reprise_nvim.model.questions import Choice, Question, yes_or_no
from reprise_nvim.sessions import worktree_setup
from reprise_nvim.sessions.record import Note
from reprise_nvim.sessions.session import Session
from reprise_nvim.sessions.worktrees import WORKTREE, Worktrees, blocking
from reprise_nvim.store import rows
from reprise_nvim.worktrees.worktree import Worktree, short, update

_SETUP_FAILED = Note("setup_failed", False)


async def enter(session: Session, worktrees: Worktrees) -> bool:
    """Return False if its worktree is gone, and the session is only being read."""
    if (worktree := await worktrees.current(session)) is None:
        return True
    worktree = await worktrees.hold(worktree, session.id)
    if worktree.gone:
        if not (session.record.draft or session.queue.next or session.options.wanted):
            return False
        if not await _ask_to_make_again(session, worktree):
            await _go_to_main_folder(session, worktree, worktrees)
            return True
    async with worktrees.changing(worktree):
        worktree = await _make(session, worktree.again(), worktrees)
        if worktree.stage == "made" and not session.forgotten:
            await _set_up(session, worktree, worktrees)
    return True


async def _ask_to_make_again(session: Session, worktree: Worktree) -> bool:
    """Return False if the user would rather go on in the main folder."""
    folder = worktree.outside(session.row.cwd)
    discarded = worktree.stage in ("leaving", "discarded")
    choices = [Choice("again", "Make it again", "allow_once")]
    if os.path.isdir(folder):
        choices.append(Choice("main", f"Continue in {short(folder)} instead"))
    choices.append(Choice("no", "Not now", "reject_once"))
    title = f"The worktree {worktree.name} {'was discarded' if discarded else 'is gone'}."
    detail = f"Its files and commits were saved{'' if discarded else ' after its last turn'}."
    choice = await session.questions.ask(Question(title, choices, detail))
    if choice is None or choice.id == "no":
        raise RepriseError(f"{title} :Reprise resume offers to make it again.")
    return choice.id == "again"


async def _go_to_main_folder(session: Session, worktree: Worktree, worktrees: Worktrees) -> None:
    folder = worktree.outside(session.row.cwd)
    await worktrees.storage.db.write(rows.move, session.id, folder)
    session.row.cwd = folder
    session.record.put(WORKTREE, None)
    session.transcript.note("info", f"Left the worktree {worktree.name} for {short(folder)}.")
    worktrees.release(session.id)


async def _make(session: Session, worktree: Worktree, worktrees: Worktrees) -> Worktree:
    how = (
        "again, as it was saved" if worktree.bases else f"from {short(worktree.main)} as it is now"
    )
    what, transcript = f"the worktree {worktree.name} {how}", session.transcript
    notice = None if worktree.exists else transcript.note("info", f"Making {what}…")
    worktree = await worktrees.make(worktree, session.id)
    await blocking(os.makedirs, session.row.cwd, exist_ok=True)  # git has no empty folders
    if notice:
        notice.body = Body(f"Made {what}.")
        transcript.touch(notice)
    if session.record.get(WORKTREE) != worktree.to_data():
        session.record.put(WORKTREE, worktree.to_data())
    return worktree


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
