"""Starting, opening, leaving and drawing sessions."""

import asyncio

from reprise_nvim.editor.registry import background, intent
from reprise_nvim.model.entries import Answer
from reprise_nvim.model.errors import RepriseError
from reprise_nvim.model.fields import Json
from reprise_nvim.model.ids import SessionId
from reprise_nvim.model.prompts import Queued
from reprise_nvim.sessions import (
    driver,
    finding,
    lifecycle,
    prompting,
)
from reprise_nvim.sessions.hub import Hub
from reprise_nvim.sessions.restore import NoSuchSessionError, load, up_to_date


@intent
def new(hub: Hub, id: SessionId, agent: str, cwd: str) -> None:
    lifecycle.start_draft(hub, id, agent, cwd)


@intent
async def open_(
    hub: Hub, id: SessionId, hit: Json | None = None, draft: Json | None = None
) -> Json:
    """`draft` says what to start if there is no such row, as after a restart of the host."""
    try:
        session = await lifecycle.open_session(hub, id)
    except NoSuchSessionError:
        if draft is None:
            raise
        if source := draft.get("source"):
            old = hub.sessions.get(source) or await load(hub, source, shown=False)
            session = lifecycle.branch(hub, id, old, draft["agent"], fork=False)
        else:
            session = lifecycle.start_draft(hub, id, draft["agent"], draft["cwd"])
    found = {
        "unsent": session.notes.get("unsent"),
        "hit": hit and finding.locate_hit(session, **hit),
    }
    return {name: value for name, value in found.items() if value}


@intent
async def branch(hub: Hub, id: SessionId, source: SessionId, fork: bool, agent: str = "") -> None:
    """Prompts that the lost session could not take go to the one that takes over."""
    old = await up_to_date(hub, hub.session(source))
    session = lifecycle.branch(hub, id, old, agent or hub.config.agent_for(old.row).name, fork=fork)
    for kept in [prompt for prompt in old.queue if prompt.hold == "failure"]:
        await prompting.send(hub, session, Queued(kept.text, kept.attachments))
        await prompting.unqueue(hub, old, kept.run)


@intent
def forget(hub: Hub, id: SessionId) -> bool:
    """Return False for a session that is still at work, or whose text is not saved."""
    if session := hub.sessions.get(id):
        if not session.draft and (session.driver or session.questions or session.unsaved):
            return False
        lifecycle.forget(hub, session)
    return True


@intent
def redraw(hub: Hub, id: SessionId) -> None:
    if session := hub.sessions.get(id):
        hub.editor.redraw(session)


@background
async def release(hub: Hub, id: SessionId) -> None:
    session = hub.session(id)
    if session.turn:
        raise RepriseError("A turn is running. Wait for it, or cancel it, before you release.")
    await driver.stop(hub, session, stop_if_unused=True)
    await asyncio.shield(hub.letting_go[id])


@intent
def drawn(hub: Hub, id: SessionId) -> None:
    if session := hub.sessions.get(id):
        hub.editor.drawn(session)


@intent
def toggle(hub: Hub, id: SessionId, key: int) -> None:
    session = hub.session(id)
    if entry := session.transcript.by_key(key):
        session.view.toggle(entry)
        session.changed()


@intent
def answer_text(hub: Hub, id: SessionId, key: int) -> str:
    """All that the agent said in the turn that holds this entry, else in the last turn."""
    transcript = hub.session(id).transcript
    entry = transcript.by_key(key)
    turn = transcript.turn_at(entry.position if entry else len(transcript.entries) - 1)
    return "\n\n".join(str(each.body).strip("\n") for each in turn if isinstance(each, Answer))
