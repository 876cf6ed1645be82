"""Getting a provider session: a new one, a fork, or the row's own by load or resume."""

import time

from reprise_nvim.agent import quirks
from reprise_nvim.agent.errors import AgentError, AgentRefusedError
from reprise_nvim.model import cutting
from reprise_nvim.model.entries import Changes, from_data, to_data
from reprise_nvim.model.fields import one_line
from reprise_nvim.model.ids import ProviderSessionId
from reprise_nvim.model.prompts import spelt_out
from reprise_nvim.model.rows import provider_session_id_for_history_load
from reprise_nvim.sessions import branching
from reprise_nvim.sessions.binding import Binding
from reprise_nvim.sessions.queue import INHERITED
from reprise_nvim.sessions.session import Session
from reprise_nvim.store import homes, rows
from reprise_nvim.store.database import Database

FORKED = "Forked from "


class SessionLostError(AgentError):
    """The agent cannot continue this conversation."""

    def __init__(self, agent: str, reason: str) -> None:
        super().__init__(
            f"{agent} could not restore this conversation, so its context is gone: {reason}\n"
            ":Reprise handoff carries the transcript into a new session."
        )


async def obtain(db: Database, session: Session, binding: Binding) -> bool:
    """Return whether the agent remembers an earlier conversation in it."""
    if session.fork_of and await _fork(db, session, binding, session.fork_of):
        return True
    row = session.row
    if (origin := branching.origin_of(session)) and await _cut(db, session, binding, origin):
        return False  # its notice says what the agent remembers
    try:
        if row.heard or (provider_session_id_for_history_load(row) and not origin):
            await _reopen(db, session, binding)
            return True
    except SessionLostError:
        # Agents do not keep a session that only ran their own commands. No model saw those.
        if row.heard:
            raise
    provider_id = await binding.channel.new(session.workspace.folder)
    await db.write(rows.record_opened, row.history, provider_id)
    return False


async def fetch_text(session: Session, binding: Binding) -> None:
    """Store a session's text, and leave it as it was: not attached, not moved."""
    agent, provider_id = binding.agent, provider_session_id_for_history_load(session.row)
    if provider_id is None or not (agent.offers("read") or agent.offers("load")):
        raise AgentError(f"{agent.spec.name} cannot replay its sessions.")
    try:
        await binding.channel.read(provider_id, session.workspace.folder)
        await hydrate_and_activate_session(session, binding)
        session.record.expect_touch(agent.touches_sessions_for)
    finally:
        binding.close()


async def hydrate_and_activate_session(session: Session, binding: Binding) -> None:
    """Merge a replay, and commit it together with its row in one transaction.

    The row is inserted if it is absent and not deleted. The editor has shown this session since
    it was picked, so nothing here can pull back a user who has moved on.
    """
    row = session.row
    if binding.merge_replay() and row.stored:
        row.updated_at = row.listed_at if row.changed_outside else time.time()
    row.stored, row.synced_at = True, max(time.time(), row.listed_at)
    if not row.title and (first := next(iter(session.transcript.entries), None)):
        row.agent_title = one_line(spelt_out(first.body.head(2000)))
    session.record.row_changed()
    await session.record.try_flush()


async def _reopen(db: Database, session: Session, binding: Binding) -> None:
    agent, provider_id = binding.agent, provider_session_id_for_history_load(session.row)
    if provider_id is None:
        raise SessionLostError(agent.spec.name, "it gave this conversation no id of its own.")
    if not (agent.offers("load") or agent.offers("resume")):
        raise SessionLostError(agent.spec.name, "it can neither load nor resume sessions.")
    if await _is_stuck(db, session, binding):
        raise SessionLostError(agent.spec.name, "it cannot move a session to another folder.")
    try:
        await binding.channel.reopen(provider_id, session.workspace.folder)
    except AgentRefusedError as error:
        if error.final:
            raise SessionLostError(agent.spec.name, str(error)) from error
        raise
    await hydrate_and_activate_session(session, binding)


async def _is_stuck(db: Database, session: Session, binding: Binding) -> bool:
    """Whether the agent would work in a folder that the session has left."""
    row = session.row
    return binding.agent.pins_folders and await db.read(homes.first_folder, row) != row.cwd


async def _cut(db: Database, session: Session, binding: Binding, origin: branching.Origin) -> bool:
    """Fork a branch's original where it was rewound to. If that fails, ready a hand-off."""
    agent, name = binding.agent, session.row.agent
    how = quirks.cuts_forks(agent.about) if agent.offers("fork") and agent.offers("load") else ""
    message = branching.message_to_cut_at(session, origin, keeps_turn=how == "after its turn")
    if not how:
        why = f"{name} cannot go back in a conversation"
    elif not (message and origin.provider_id):
        why = f"{name} has no message of its own to go back to here"
    elif await _fork_at(db, session, binding, origin.provider_id, message):
        branching.note_cut(session, origin)
        binding.merge_replay()
        return True
    else:
        why = f"{name} did not go back to this point"
    branching.note_hand_off(session, origin, why)
    return False


async def _fork_at(
    db: Database, session: Session, binding: Binding, original: ProviderSessionId, message: str
) -> bool:
    """Return whether the channel now has a copy that is seen to end with the message."""
    channel, folder = binding.channel, session.workspace.folder
    try:
        copy = await channel.fork_at(original, folder, message)
        await db.write(rows.record_opened, session.row.history, copy)
        await channel.leave()  # A fork replays nothing, and only a closed session can be loaded.
        await channel.reopen(copy, folder)
        if channel.replay and cutting.ends_at(channel.replay.entries(), message):
            return True
    except AgentRefusedError as error:
        if not error.final:
            raise
    await channel.leave()
    return False


async def _fork(db: Database, session: Session, binding: Binding, source: Session) -> bool:
    """Return False where the agent cannot fork; the session is then a hand-off instead."""
    row, original, copy = session.row, provider_session_id_for_history_load(source.row), None
    entries = [entry for entry in source.transcript.entries if not isinstance(entry, Changes)]
    if original and binding.agent.offers("fork") and not await _is_stuck(db, source, binding):
        try:
            copy = await binding.channel.fork(original, session.workspace.folder)
        except AgentRefusedError as error:
            if not error.final:
                raise
    if copy is None:
        session.fork_of = None
        session.transcript.note("info", "The agent could not fork this conversation.")
        session.continue_from(source)
        return False
    await db.write(rows.record_opened, row.history, copy)
    row.user_title = row.user_title or f"{source.row.title} (fork)"
    # An early prompt may have made the row, and a save leaves a stored row's title alone.
    await db.write(rows.set_field, [session.id], "user_title", row.user_title)
    session.fork_of, session.queue.context = None, []  # the copy needs no transcript carried
    session.record.put(INHERITED, source.record.get(INHERITED))
    session.record.put(branching.HANDED_TURNS, source.record.get(branching.HANDED_TURNS))
    session.transcript.insert(0, [from_data(to_data(entry)) for entry in entries])
    session.transcript.note("info", f"{FORKED}“{source.row.title}”.")
    row.provider_id, row.heard, row.updated_at = copy, True, time.time()
    session.record.draft = False
    await hydrate_and_activate_session(session, binding)
    return True
