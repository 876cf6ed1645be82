"""Getting a provider session: a new one, a fork, or the row's own by load or resume."""

import contextlib
import time

from reprise_nvim.agent import quirks
from reprise_nvim.agent.errors import AUTH_REQUIRED, AgentError, AgentRefusedError
from reprise_nvim.agent.link import Link
from reprise_nvim.model import fields
from reprise_nvim.model.entries import Changes, from_data, to_data
from reprise_nvim.model.fields import Json
from reprise_nvim.model.ids import ProviderSessionId
from reprise_nvim.model.rows import provider_session_id_for_history_load
from reprise_nvim.sessions import handoff
from reprise_nvim.sessions.binding import Binding
from reprise_nvim.sessions.hub import Hub
from reprise_nvim.sessions.restore import hydrate_and_activate_session
from reprise_nvim.sessions.session import Session
from reprise_nvim.store import rows


class SessionLostError(AgentError):
    """The agent cannot continue this conversation."""

    def __init__(self, agent: str, reason: str) -> None:
        super().__init__(
            f"{agent} could not restore this conversation, so its context is gone: {reason}\n"
            ":Reprise handoff carries the transcript into a new session."
        )


def _is_final(error: AgentRefusedError) -> bool:
    return not error.locked and error.code != AUTH_REQUIRED


async def open_session(hub: Hub, session: Session, binding: Binding) -> None:
    if session.fork_of and await _fork(hub, session, binding, session.fork_of):
        return
    row = session.row
    try:
        if row.heard or provider_session_id_for_history_load(row):
            return await _reopen(hub, session, binding)
    except SessionLostError:
        # Agents do not keep a session that only ran their own commands. No model saw those.
        if row.heard:
            raise
        binding.close_route()
    await _open_new(hub, session, binding, "session/new", {})


def _params(session: Session, link: Link) -> Json:
    return link.spec.session_params(session.row.cwd, link.capabilities)


async def _open_new(hub: Hub, session: Session, binding: Binding, method: str, extra: Json) -> None:
    def on_result(result: Json) -> None:
        if provider_id := fields.text(result, "sessionId"):
            binding.opened = True
            binding.settings.absorb(result)
            binding.route(ProviderSessionId(provider_id))

    link = binding.link
    with link.routes.holding():
        await binding.request(method, {**_params(session, link), **extra}, on_result=on_result)
    if not binding.opened or binding.provider_id is None:
        raise AgentError(f"{link.spec.name} answered {method} without a session id.")
    await hub.db.write(rows.record_opened, session.row.history, binding.provider_id)


async def _reopen(hub: Hub, session: Session, binding: Binding) -> None:
    link, provider_id = binding.link, provider_session_id_for_history_load(session.row)
    method = next((f"session/{name}" for name in ("load", "resume") if link.offers(name)), None)
    if provider_id is None:
        raise SessionLostError(link.spec.name, "it gave this conversation no id of its own.")
    if method is None:
        raise SessionLostError(link.spec.name, "it can neither load nor resume sessions.")
    binding.begin_replay()
    binding.route(provider_id)
    params = {"sessionId": provider_id, **_params(session, link)}
    try:
        await binding.request(method, params, on_result=binding.settings.absorb)
    except AgentRefusedError as error:
        if _is_final(error):
            raise SessionLostError(link.spec.name, str(error)) from error
        raise
    binding.opened = session.restored = True
    await hydrate_and_activate_session(hub, session, binding)


async def _fork(hub: Hub, session: Session, binding: Binding, source: Session) -> bool:
    """Return False where the agent cannot fork; the session is then a hand-off instead."""
    provider_id = provider_session_id_for_history_load(source.row)
    entries = [entry for entry in source.transcript.entries if not isinstance(entry, Changes)]
    if provider_id and binding.link.offers("fork"):
        binding.begin_replay()
        try:
            await _open_new(hub, session, binding, "session/fork", {"sessionId": provider_id})
        except AgentRefusedError as error:
            if not _is_final(error):
                raise
    session.fork_of = None
    if not binding.opened:
        binding.close_route()
        session.transcript.note("info", "The agent could not fork this conversation.")
        handoff.carry(session, source)
        return False
    handoff.unpack(session, source)
    row = session.row
    session.transcript.insert(0, [from_data(to_data(entry)) for entry in entries])
    session.transcript.note("info", f"Forked from “{source.row.title}”.")
    session.draft, session.restored = False, True
    row.provider_id, row.heard, row.updated_at = binding.provider_id, True, time.time()
    row.user_title = f"{source.row.title} (fork)"
    await hydrate_and_activate_session(hub, session, binding)
    return True


async def fetch(hub: Hub, session: Session, link: Link) -> None:
    """Store a session's text, and leave it as it was: not attached, not moved."""
    binding = Binding(hub, session, link, on_lost=lambda _: None)
    provider_id = provider_session_id_for_history_load(session.row)
    can_read = quirks.offers_read(link.initialized)
    if provider_id is None or not (can_read or link.offers("load")):
        raise AgentError(f"{link.spec.name} cannot replay its sessions.")
    binding.begin_replay()
    binding.route(provider_id)
    params = {"sessionId": provider_id}
    try:
        if can_read:
            await binding.request(quirks.READ_WITHOUT_OPENING, params)
        else:
            await binding.request("session/load", {**params, **_params(session, link)})
            if link.offers("close"):
                with contextlib.suppress(AgentRefusedError):
                    await binding.request("session/close", params)
        await hydrate_and_activate_session(hub, session, binding)
        if quirks.touches_sessions_on_exit(link.initialized):
            session.row.synced_at += quirks.EXIT_SECONDS  # that touch is no change made outside
            session.row_changed()
            await hub.saver.try_flush(session)
    finally:
        binding.close()
