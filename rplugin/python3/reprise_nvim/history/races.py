"""A race: one prompt for several sessions, whose worktrees all begin from one state."""

from collections.abc import Sequence

from reprise_nvim.model.ids import SessionId
from reprise_nvim.sessions.record import Note
from reprise_nvim.sessions.registry import Registry
from reprise_nvim.sessions.session import Session
from reprise_nvim.sessions.worktrees import Worktrees, blocking
from reprise_nvim.store import races
from reprise_nvim.worktrees.git import Git
from reprise_nvim.worktrees.state import read_states
from reprise_nvim.worktrees.worktree import Worktree, update

RACE = Note[Sequence[SessionId]](races.NOTE, ())


async def line_up(
    sessions: Registry, worktrees: Worktrees, agents: dict[SessionId, str], cwd: str
) -> list[Session]:
    """A draft for each, or none at all. Each makes its worktree once it has its prompt."""
    drafts: list[Session] = []
    for agent in agents.values():
        sessions.config.agent(agent)
    try:
        for session_id, agent in agents.items():
            folder = await worktrees.plan(cwd, session_id)
            drafts.append(sessions.start_draft(session_id, agent, folder, attach=False))
            drafts[-1].record.put(RACE, list(agents))
        planned = [worktree for draft in drafts if (worktree := draft.worktree)]
        await blocking(_share_start, planned, worktrees.git(planned[0].main))
    except BaseException:
        for draft in drafts:
            sessions.forget(draft)
        raise
    return drafts


def _share_start(planned: list[Worktree], main: Git) -> None:
    """The folder is read once, so a file that is saved meanwhile is the same for all."""
    states = read_states(main)
    for worktree in planned:
        update(worktree, saved=states)
