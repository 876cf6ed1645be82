"""Starting, opening, branching and leaving sessions."""

import copy
import time

from reprise_nvim.model.errors import RepriseError
from reprise_nvim.model.ids import SessionId
from reprise_nvim.model.rows import Row
from reprise_nvim.sessions import attach, driver, handoff, restore
from reprise_nvim.sessions.hub import Hub
from reprise_nvim.sessions.session import Phase, Session
from reprise_nvim.store.database import StoreError


def start_draft(hub: Hub, session_id: SessionId, agent: str, cwd: str) -> Session:
    """An empty session of its own. It shares nothing with the one that the user is leaving."""
    spec = hub.config.agent(agent)
    row = Row(id=session_id, agent=agent, history=spec.history, cwd=cwd, updated_at=time.time())
    session = hub.sessions[session_id] = Session(row, hub.on_change, draft=True)
    hub.editor.show(session)
    driver.drive(hub, session)
    return session


async def open_session(hub: Hub, session_id: SessionId) -> Session:
    session = hub.sessions.get(session_id)
    if session is None:
        session = hub.sessions[session_id] = await restore.load(hub, session_id, shown=True)
        hub.editor.show(session)
    if session.draft or session.driver or session.lock:
        return session
    try:
        claimed = await restore.claim(hub, session)
    except StoreError:
        return session  # a store that cannot be written can still be read
    if not claimed:
        await restore.catch_up(hub, session)
        session.enter(Phase.LOCKED)
    elif not session.row.stored or session.row.changed_outside:
        driver.drive(hub, session)
    else:
        failed = session.phase in (Phase.FAILED, Phase.LOST)
        attach.detach(hub, session, session.phase if failed else Phase.DETACHED)
    return session


def branch(hub: Hub, session_id: SessionId, source: Session, agent: str, *, fork: bool) -> Session:
    """A new session, linked to `source`, that goes on from where that one is."""
    if source.draft or not source.row.stored:
        raise RepriseError("There is no conversation here to continue yet.")
    if fork and source.turn:
        raise RepriseError("A turn is running. Wait for it, or cancel it, before you fork.")
    session = start_draft(hub, session_id, agent, source.row.cwd)
    session.row.parent = source.row.id
    if session.row.history == source.row.history:
        session.settings = copy.deepcopy(source.settings)
        session.settings.usage = {}
    if fork:
        session.fork_of = source
        handoff.pack(session, source)  # `fork_of` does not outlive this host
    else:
        handoff.carry(session, source)
    return session


def forget(hub: Hub, session: Session) -> None:
    """The editor has dropped the session's buffers."""
    del hub.sessions[session.row.id]
    hub.editor.hide(session)
    if session.draft and session.driver:
        # Let `session/new` finish: only its response names the id to keep out of the history.
        session.cancel_questions()
        session.driver.add_done_callback(lambda _: attach.detach(hub, session))
    elif session.driver:
        session.driver.cancel()
    else:
        attach.detach(hub, session)
