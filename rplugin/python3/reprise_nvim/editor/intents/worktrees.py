"""Starting a session in a worktree, visiting that, and discarding it."""

from reprise_nvim.editor.client import Client
from reprise_nvim.editor.intents import intent
from reprise_nvim.model.ids import SessionId


@intent
async def new_in_worktree(client: Client, id: SessionId, agent: str, cwd: str) -> str:
    """Return the top of the folder that the worktree begins from."""
    app = client.app
    app.config.agent(agent)
    session = app.sessions.start_draft(id, agent, await app.worktrees.plan(cwd, id))
    client.show(session)
    return session.worktree.main if session.worktree else cwd
