"""The one task that moves a session forward: attach it, then send its queue, a prompt at a time."""

import asyncio

from reprise_nvim.agent.errors import AgentGoneError
from reprise_nvim.agent.link import Link
from reprise_nvim.model.entries import Notice
from reprise_nvim.sessions import attach, auth, options, turn
from reprise_nvim.sessions.hub import Hub
from reprise_nvim.sessions.opening import SessionLostError
from reprise_nvim.sessions.session import Phase, Session


def drive(hub: Hub, session: Session) -> None:
    if session.idle_timer:
        session.idle_timer.cancel()
    if session.driver is None:
        session.driver = asyncio.create_task(_drive(hub, session))
        session.driver.add_done_callback(lambda task: _on_done(hub, session, task))
    session.changed()


async def _drive(hub: Hub, session: Session) -> None:
    reopened = False
    while True:
        if fresh := session.phase is not Phase.ATTACHED:
            await attach.attach(hub, session)
        binding = session.binding
        if binding is None:
            return
        if not binding.link.gone:
            await options.apply_wanted(session, binding)
        if fresh and binding.link.gone:
            raise AgentGoneError(binding.link.gone)  # starting it again could go on for ever
        queued = session.next_prompt()
        if queued is None:
            return
        if binding.link.gone or binding.link.retired:
            attach.detach(hub, session)
            continue
        try:
            await turn.run(hub, session, binding, queued)
        except turn.CancelIgnoredError as error:
            if not session.next_prompt():
                raise
            session.transcript.note("error", str(error))
        except turn.PromptRefusedError as error:
            if error.needs_sign_in:
                await auth.sign_in(hub, session, binding, error)
            elif reopened:
                raise
            else:  # the agent has closed the session behind our back
                reopened, binding.opened = True, False
                attach.detach(hub, session)


def _on_done(hub: Hub, session: Session, task: "asyncio.Task[None]") -> None:
    session.driver = None
    link = session.binding.link if session.binding else None
    if task.cancelled():
        attach.detach(hub, session)
    elif error := task.exception():
        _fail(hub, session, error)
    elif link is None:
        attach.detach(hub, session, session.phase)
    else:
        _rest_later(hub, session)
        if link.gone:
            hub.editor.notify(link.gone, "warn")
    if link and (link.gone or link.retired):
        _leave(hub, link)
    more = session.next_prompt() or (session.wanted and session.phase is Phase.ATTACHED)
    if more and hub.sessions.get(session.row.id) is session:
        drive(hub, session)
    session.changed()


def _fail(hub: Hub, session: Session, error: BaseException) -> None:
    text, entries = hub.describe(error), session.transcript.entries
    writable = session.lock is not None or session.draft
    repeated = entries and isinstance(entries[-1], Notice) and str(entries[-1].body) == text
    if writable and not repeated:
        session.transcript.note("error", text)
    hub.editor.emit("failed", id=session.row.id, text=text, in_transcript=writable)
    session.hold_queue("failure")
    session.wanted.clear()
    attach.detach(hub, session, Phase.LOST if isinstance(error, SessionLostError) else Phase.FAILED)


def _rest_later(hub: Hub, session: Session) -> None:
    loop = asyncio.get_running_loop()
    session.idle_timer = loop.call_later(hub.config.timeouts.idle, _rest, hub, session)


def _rest(hub: Hub, session: Session) -> None:
    if session.questions:
        _rest_later(hub, session)
    else:
        attach.detach(hub, session, stop_if_unused=True)


def _leave(hub: Hub, link: Link) -> None:
    """Resting sessions let go of the process, so that it ends. Busy ones do when they rest."""
    for session in hub.sessions.values():
        if session.binding and session.binding.link is link and not session.driver:
            attach.detach(hub, session)


async def stop(hub: Hub, session: Session, *, stop_if_unused: bool = False) -> None:
    """Cut off whatever the session is doing. `hub.letting_go` then closes and unlocks it."""
    session.hold_queue("user")
    if driver := session.driver:
        if session.turn and session.binding:
            params = {"sessionId": session.binding.provider_id}
            await session.binding.link.notify("session/cancel", params)
        driver.cancel()
        await asyncio.wait((driver,))
    attach.detach(hub, session, stop_if_unused=stop_if_unused)
