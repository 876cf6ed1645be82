"""Starting, opening, leaving and drawing sessions, and their agents."""

import contextlib
from dataclasses import dataclass

from reprise_nvim.agent.client import Ability
from reprise_nvim.editor.client import Client, View
from reprise_nvim.editor.intents import background, intent
from reprise_nvim.editor.intents.rewind import start_branch
from reprise_nvim.history.preview import first_hit, hides_words, row_of
from reprise_nvim.model.entries import Answer, Changes
from reprise_nvim.model.errors import RepriseError
from reprise_nvim.model.fields import Json
from reprise_nvim.model.ids import SessionId
from reprise_nvim.model.prompts import Queued
from reprise_nvim.model.settings import Option, Settings, Value
from reprise_nvim.sessions import branching
from reprise_nvim.sessions.record import UNSENT, NoSuchSessionError
from reprise_nvim.sessions.session import Session
from reprise_nvim.store import notes, prompts
from reprise_nvim.store.database import StoreError
from reprise_nvim.view.render import Page


@dataclass
class Draft:
    agent: str
    cwd: str
    source: SessionId | None
    before: int | None  # for a rewind, the key of the prompt in `source`


@dataclass
class Hit:
    position: int
    query: str
    file: str | None = None


@dataclass
class Opened:
    unsent: Json | None
    hit: Json | None  # where the cursor goes: key, line, column


@intent
def configure(client: Client, options: Json) -> None:
    client.config.update(options)
    client.app.pool.set_timeouts(client.app.config.timeouts)
    for session_id in client.views:  # `markdown` may have changed
        client.changed(session_id)


@intent
def new(client: Client, id: SessionId, agent: str, cwd: str) -> None:
    client.show(client.app.sessions.start_draft(id, agent, cwd))


@intent
def move_draft(client: Client, id: SessionId, source: SessionId, agent: str, cwd: str) -> None:
    """A draft in place of `source`, with the options that the user chose for that one.

    It attaches only when it is used: until then the environment may be the last project's.
    """
    sessions = client.app.sessions
    session = sessions.start_draft(id, agent, cwd, attach=False)
    if old := sessions.open.get(source):
        for name, value in old.options.chosen.items():
            session.options.choose(name, value)
    client.show(session)


@intent
async def open_(
    client: Client,
    id: SessionId,
    hit: Hit | None,
    draft: Draft | None,
    unattached: bool | None = None,
) -> Opened:
    """`draft` says what to start if there is no such row, as after a restart of the host."""
    sessions, was_open = client.app.sessions, id in client.app.sessions.open
    try:
        view = client.show(await sessions.load(id, client.preview))
        row = view.session.row
        if not unattached or (row.stored and not row.changed_outside):
            await sessions.look_over(view.session)
    except NoSuchSessionError:
        if draft is None:
            raise
        if draft.source and draft.before:
            session = await start_branch(client, id, draft.source, draft.before)
        elif draft.source:
            session = sessions.branch(
                id, await sessions.latest(draft.source), draft.agent, fork=False
            )
        else:
            session = sessions.start_draft(id, draft.agent, draft.cwd)
        view = client.show(session)
    await client.app.detaching.catch_up(id)
    unsent = view.session.record.get(UNSENT)
    if was_open and not view.session.record.draft:  # another editor may have typed since
        with contextlib.suppress(StoreError):
            unsent = await client.app.db.read(notes.get, id, UNSENT.name)
            view.session.take_stray_prompts(await client.app.db.read(prompts.queued, id))
    return Opened(unsent, _locate(view, hit) if hit else None)


def _locate(view: View, hit: Hit) -> Json | None:
    """A hit inside a collapsed entry expands it."""
    session, patcher = view.session, view.follow()
    if hit.position >= len(session.transcript.entries):
        return None
    entry = session.transcript.entries[hit.position]
    page = Page(session.transcript.entries, session.row, view.style)
    listed = hit.file if isinstance(entry, Changes) else None  # it shows no lines, only the file
    if entry.key not in patcher.expanded and (listed or hides_words(page, hit.position, hit.query)):
        patcher.toggle(entry)
        session.record.changed()
    block = patcher.block(hit.position, session.row)
    line, column = (row_of(block, listed) if listed else first_hit(block, hit.query)) or (0, 0)
    return {"key": entry.key, "line": line, "column": column}


@intent
async def branch(
    client: Client, id: SessionId, source: SessionId, fork: bool, agent: str | None
) -> None:
    """Prompts that the lost session could not take go to the one that takes over."""
    app = client.app
    old = await app.sessions.latest(source)
    await branching.make_row(old)
    session = app.sessions.branch(id, old, agent or app.config.agent_for(old.row).name, fork=fork)
    client.show(session)
    await app.detaching.hand_on(id, source)
    for kept in old.queue.failed:
        await app.prompting.send(session, Queued(kept.text, kept.attachments))
        await app.prompting.unqueue(old, kept.run)


@intent
async def start_on_plan(client: Client, id: SessionId, source: SessionId) -> None:
    sessions = client.app.sessions
    prompt = sessions.start_on_plan(id, sessions[source])
    client.app.detaching.inherit(id, source)
    client.app.editors.note_use(client, id)
    await client.app.prompting.send(client.show(sessions[id]).session, prompt)


@intent
def forget(client: Client, id: SessionId) -> bool:
    """Return False for a session that is still at work, or whose text is not saved."""
    session = client.app.sessions.open.get(id)
    if session and not session.record.draft and (session.busy or session.record.unsaved):
        return False
    client.hide(id)
    if session and not client.app.editors.show(id):
        client.app.sessions.forget(session)
    return True


@background
async def release(client: Client, id: SessionId) -> None:
    session = client.app.sessions[id]
    session.state.refuse_in_turn("release")
    await client.app.driver.stop(session, stop_agent=True)
    await client.app.attacher.letting_go.cleared(id)


@intent
def redraw(client: Client, id: SessionId) -> None:
    if view := client.views.get(id):
        client.redraw(view)


@intent
def drawn(client: Client, id: SessionId) -> None:
    if view := client.views.get(id):
        client.drawn(view)


@intent
def toggle(client: Client, id: SessionId, key: int) -> None:
    if (view := client.views.get(id)) and (entry := view.session.transcript.by_key(key)):
        view.follow().toggle(entry)
        client.changed(id)


@intent
def answer_text(client: Client, id: SessionId, key: int) -> str:
    """All that the agent said in the turn that holds this entry, else in the last turn."""
    transcript = client.app.sessions[id].transcript
    entry = transcript.by_key(key)
    turn = transcript.turn_at(entry.position if entry else len(transcript.entries) - 1)
    return "\n\n".join(str(each.body).strip("\n") for each in turn if isinstance(each, Answer))


@background
async def option_choices(client: Client, id: SessionId, name: str | None) -> list[Option]:
    session = client.app.sessions[id]
    return _named(session, await client.app.prompting.offered(session), name)


@intent
async def set_option(client: Client, id: SessionId, name: str, value: Value) -> None:
    """It waits for no agent, so that a prompt which follows cannot overtake it."""
    session = client.app.sessions[id]
    if (settings := await client.app.prompting.known(session)).options or session.state.attached:
        [option] = _named(session, settings, name)
        name, value = option.id, option.value_of(value)
        listed = any(choice["value"] == value for choice in option.choices)
        if not listed and option.category != "model":  # agents take models that they do not list
            words = ", ".join(option.words())
            raise RepriseError(f"{option.name} has no value {value}. There are: {words}")
    client.app.prompting.set_option(session, name, value)


@background
async def cycle_mode(client: Client, id: SessionId) -> str:
    """Return the name of the mode that was chosen."""
    session, prompting = client.app.sessions[id], client.app.prompting
    [mode] = _named(session, await prompting.offered(session), "mode")
    if mode.value == "" and not session.state.attached:  # the list is another session's
        raise RepriseError("The agent has not told its mode yet. :Reprise mode sets one.")
    if (value := session.options.value_after(mode)) is None:
        raise RepriseError(f"{session.row.agent} offers no other mode.")
    prompting.set_option(session, mode.id, value)
    return mode.label(value)


def _named(session: Session, settings: Settings, name: str | None) -> list[Option]:
    if found := list(filter(None, [settings.find(name)] if name else settings.options)):
        return found
    ids = ", ".join(option.id for option in settings.options)
    text = f"{session.row.agent} offers no {name or 'option'} to set"
    raise RepriseError(f"{text}. There are: {ids}" if ids else text)


@intent
def login(client: Client, id: SessionId) -> None:
    session = client.app.sessions[id]
    session.state.refuse_in_turn("sign in")
    session.wants_sign_in = True
    client.app.driver.drive(session)


@background
async def logout(client: Client, id: SessionId) -> str:
    app, row = client.app, client.app.sessions[id].row
    async with app.attacher.for_errand(row) as agent:
        await app.sign_in.sign_out(agent)
        return f"Signed out of {agent.spec.name}."


@background
async def handshake(client: Client, agent: str, cwd: str) -> Json:
    app, spec = client.app, client.app.config.agent(agent)
    async with app.pool.for_errand(spec, app.workspaces.at(cwd), keep=False) as started:
        abilities: list[Ability] = ["load", "resume", "list", "fork"]
        return {"name": started.product, "offers": list(filter(started.offers, abilities))}


@intent
def log(client: Client) -> str:
    return client.app.log.text()
