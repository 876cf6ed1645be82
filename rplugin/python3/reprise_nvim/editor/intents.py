"""What Lua can ask for. Each function takes the hub, then the intent's arguments by name.

Intents run one at a time, in the order sent. One that waits for an agent, or for long, is marked
`background`: it starts in its turn and does not hold up the next.
"""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any, TypeVar

from reprise_nvim.model import fields
from reprise_nvim.model.entries import Answer, Prompt
from reprise_nvim.model.errors import RepriseError
from reprise_nvim.model.fields import Json
from reprise_nvim.model.ids import SessionId
from reprise_nvim.model.prompts import Attachment, Queued
from reprise_nvim.model.settings import Value
from reprise_nvim.sessions import (
    auth,
    driver,
    finding,
    importing,
    lifecycle,
    listing,
    options,
    organising,
    prompting,
)
from reprise_nvim.sessions.hub import Hub
from reprise_nvim.sessions.restore import NoSuchSessionError
from reprise_nvim.store import prompts, rows
from reprise_nvim.store.database import Connection
from reprise_nvim.store.listing import Filter

F = TypeVar("F", bound=Callable[..., Any])

INTENTS: dict[str, Callable[..., Any]] = {}
BACKGROUND: set[str] = set()


def intent(function: F) -> F:
    INTENTS[function.__name__.rstrip("_")] = function
    return function


def background(function: F) -> F:
    BACKGROUND.add(function.__name__)
    return intent(function)


# Sessions


@intent
def new(hub: Hub, id: SessionId, agent: str, cwd: str) -> None:
    lifecycle.start_draft(hub, id, agent, cwd)


@intent
async def open_(hub: Hub, id: SessionId, hit: Json | None = None, draft: Json | None = None) -> Json:
    """`draft` says what to start if there is no such row, as after a restart of the host."""
    try:
        session = await lifecycle.open_session(hub, id)
    except NoSuchSessionError:
        if draft is None:
            raise
        session = lifecycle.start_draft(hub, id, **draft)
    found = {"unsent": session.notes.get("unsent"), "hit": hit and finding.locate_hit(session, **hit)}
    return {name: value for name, value in found.items() if value}


@intent
async def branch(hub: Hub, id: SessionId, source: SessionId, fork: bool, agent: str = "") -> None:
    """Prompts that the lost session could not take go to the one that takes over."""
    old = hub.session(source)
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


@intent
async def release(hub: Hub, id: SessionId) -> None:
    session = hub.session(id)
    if session.turn:
        raise RepriseError("A turn is running. Wait for it, or cancel it, before you release.")
    await driver.stop(hub, session, stop_if_unused=True)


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


# Prompts


@intent
async def send(hub: Hub, id: SessionId, text: str, attachments: list[Json], steer: bool) -> None:
    prompt = Queued(text, [Attachment(**item) for item in attachments])
    await prompting.send(hub, hub.session(id), prompt, steer=steer)


@intent
async def unsent(hub: Hub, id: SessionId, text: str, attachments: list[Json]) -> None:
    await hub.db.write(prompting.keep_unsent, id, text, attachments)


@intent
def typing(hub: Hub, id: SessionId) -> None:
    if session := hub.sessions.get(id):
        prompting.started_typing(hub, session)


@intent
def cancel(hub: Hub, id: SessionId) -> None:
    prompting.cancel(hub.session(id))


@intent
def resume(hub: Hub, id: SessionId) -> None:
    prompting.resume(hub, hub.session(id))


@intent
def queue(hub: Hub, id: SessionId) -> list[Json]:
    return [{"run": p.run, "text": fields.one_line(p.text)} for p in hub.session(id).queue]


@intent
async def unqueue(hub: Hub, id: SessionId, run: str) -> Json:
    prompt = await prompting.unqueue(hub, hub.session(id), run)
    items = map(asdict, prompt.attachments)
    attachments = [{k: v for k, v in item.items() if v is not None} for item in items]
    return {"text": prompt.text, "attachments": attachments}


@intent
def last_prompt(hub: Hub, id: SessionId) -> str:
    if prompt := hub.session(id).transcript.last(Prompt):
        return str(prompt.body)
    raise RepriseError("Nothing has been sent in this session yet.")


@intent
async def recall(hub: Hub, id: SessionId) -> list[str]:
    return await hub.db.read(prompts.recall, id)


@intent
def answer(hub: Hub, id: SessionId, choice: int | str, question: int | None = None) -> None:
    prompting.answer(hub.session(id), question, choice)


@intent
def oldest_question(hub: Hub, id: SessionId) -> Json:
    question = prompting.open_question(hub.session(id), None)
    names = [fields.one_line(choice.name) for choice in question.choices]
    return {"id": question.id, "title": fields.one_line(question.title), "choices": names}


# The agent


@background
async def option_choices(hub: Hub, id: SessionId) -> list[Json]:
    return await options.choices(hub, hub.session(id))


@intent
def set_option(hub: Hub, id: SessionId, name: str, value: Value) -> None:
    prompting.set_option(hub, hub.session(id), name, value)


@background
async def logout(hub: Hub, id: SessionId) -> str:
    return await auth.sign_out(hub, hub.session(id))


@background
async def handshake(hub: Hub, agent: str, cwd: str) -> Json:
    async with hub.link(hub.config.agent(agent), cwd, shared=False) as link:
        info = fields.child(link.initialized, "agentInfo")
        offered = [name for name in ("load", "resume", "list", "fork") if link.offers(name)]
        name = f"{fields.text(info, 'name')} {fields.text(info, 'version')}"
        return {"name": fields.one_line(name), "offers": offered}


@intent
def log(hub: Hub) -> str:
    return hub.log.text()


# History


@background
async def find(
    hub: Hub, wanted: Json, refresh_in: str | None = None, keep: SessionId | None = None
) -> list[Json]:
    for problem in await listing.refresh(hub, refresh_in) if refresh_in else ():
        hub.editor.notify(problem, "warn")
    return await finding.find(hub, Filter(**{"archived": None, **wanted}), keep)


@background
async def agents_with_rows(hub: Hub) -> list[str]:
    return sorted(await hub.db.read(rows.agents_with_rows))


@background
async def refresh(hub: Hub, cwd: str) -> list[str]:
    return await listing.refresh(hub, cwd)


@background
async def preview(hub: Hub, id: SessionId, query: str, hit: int | None = None) -> Json:
    return await finding.preview(hub, id, hit, query)


@intent
async def set_field(hub: Hub, ids: list[SessionId], name: rows.UserField, value: Value) -> None:
    value = fields.one_line(value) if isinstance(value, str) else value
    await organising.set_field(hub, ids, name, value)


@intent
async def export(hub: Hub, id: SessionId, path: str, overwrite: bool) -> None:
    await organising.export(hub, id, path, overwrite=overwrite)


@intent
async def agents_that_may_delete(hub: Hub, ids: list[SessionId]) -> list[str]:
    return await organising.agents_that_may_delete(hub, ids)


@intent
async def delete(hub: Hub, ids: list[SessionId], on_agent: bool) -> None:
    await organising.delete(hub, ids, on_agent=on_agent)


@intent
def import_(hub: Hub, cwd: str) -> None:
    importing.start(hub, cwd)


@intent
def cancel_import(hub: Hub) -> None:
    importing.cancel(hub)


@intent
async def check_store(hub: Hub) -> Json:
    return {"path": str(hub.db.path), "sessions": await hub.db.write(_count_rows)}


def _count_rows(db: Connection) -> int:
    count: int = db.execute("SELECT count(*) FROM sessions").fetchone()[0]
    return count
