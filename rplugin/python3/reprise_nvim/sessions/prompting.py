"""What the user types: sending, queueing, cancelling and answering."""

import time
from dataclasses import replace

from reprise_nvim.agent import quirks
from reprise_nvim.model.errors import RepriseError
from reprise_nvim.model.fields import Json, one_line
from reprise_nvim.model.prompts import Queued
from reprise_nvim.model.questions import Question
from reprise_nvim.model.rows import Row
from reprise_nvim.model.settings import Value
from reprise_nvim.sessions import driver, options, outbox, turn
from reprise_nvim.sessions.hub import Hub
from reprise_nvim.sessions.restore import NoSuchSessionError
from reprise_nvim.sessions.session import Phase, Session
from reprise_nvim.store import prompts


def row_after_prompt(session: Session, text: str) -> Row:
    row = session.row
    if not session.draft:
        return replace(row)
    title = row.agent_title or one_line(text, 80)
    return replace(row, agent_title=title, stored=True, updated_at=time.time())


async def send(
    hub: Hub,
    session: Session,
    prompt: Queued,
    edit: outbox.Edit | None = None,
    *,
    steer: bool = False,
) -> None:
    """Commit the prompt to the queue. The first one makes the row."""
    if quirks.starts_over(prompt.text) and not session.settings.is_command(prompt.text):
        raise RepriseError("Not sent. :Reprise new starts a fresh conversation.")
    kept = [each for each in session.queue if each.hold == "failure"]
    if kept and (kept[-1].text, kept[-1].attachments) == (prompt.text, prompt.attachments):
        await unqueue(hub, session, kept.pop().run)  # typed again, not meant twice
    row = row_after_prompt(session, prompt.text)
    if not await hub.db.write(outbox.commit, row, prompt, edit):
        raise NoSuchSessionError
    if session.draft:
        session.draft, session.row.stored = False, True
        session.row.agent_title = session.row.agent_title or row.agent_title
    for each in kept:
        each.hold = ""
    # A host that was starting may have queued it already, from the outbox.
    session.queue = [*(each for each in session.queue if each.run != prompt.run), prompt]
    if steer:
        _steer(hub, session, prompt)
    driver.drive(hub, session)


def _steer(hub: Hub, session: Session, prompt: Queued) -> None:
    """The prompt stays queued unless the agent is at work on a turn that will go on."""
    binding, running = session.binding, session.turn
    if not binding or not running or running.prompt.outcome or running.cancelled.is_set():
        return
    if not quirks.offers_steering(binding.link.initialized):
        hub.editor.notify(f"{session.row.agent} cannot be steered, so the prompt is queued.")
    elif binding in binding.link.callers:
        turn.steer(hub, session, binding, running, prompt)


async def unqueue(hub: Hub, session: Session, run: str) -> Queued:
    prompt = next((each for each in session.queue if each.run == run), None)
    if prompt is None:
        raise RepriseError("That prompt is no longer queued.")
    session.queue.remove(prompt)
    session.changed()
    await hub.db.write(prompts.dequeue, prompt.run)
    return prompt


def resume(hub: Hub, session: Session) -> None:
    """Send what is kept; with nothing kept, try the agent again."""
    for prompt in session.queue:
        prompt.hold = ""
    if session.queue or session.phase is not Phase.ATTACHED:
        driver.drive(hub, session)


def cancel(session: Session) -> None:
    session.hold_queue("user")
    if session.turn:
        session.turn.cancelled.set()
    elif session.driver and (session.phase is not Phase.ATTACHED or session.questions):
        session.driver.cancel()
    else:
        session.cancel_questions()


def open_question(session: Session, question_id: int | None) -> Question:
    """The question with this id, or with none given the oldest."""
    question = next((q for q in session.questions if question_id in (None, q.id)), None)
    if question is None and question_id is not None:
        raise RepriseError("That request is no longer open.")
    if question is None:
        raise RepriseError("No request is waiting for an answer here.")
    return question


def answer(session: Session, question_id: int | None, choice: int | str) -> None:
    """`choice` is an index or a kind. Rejecting always works: at worst it cancels."""
    question = open_question(session, question_id)
    chosen = [c for index, c in enumerate(question.choices) if choice in (index, c.kind)]
    if not chosen and choice != "reject_once":
        raise RepriseError("No such option here. :Reprise answer lists them.")
    session.answer(question, chosen[0] if chosen else None)
    session.changed()


def set_option(hub: Hub, session: Session, name: str, value: Value) -> None:
    session.wanted[name] = value
    if session.turn and session.binding:
        hub.tasks.spawn(options.apply_wanted(session, session.binding))
    else:
        driver.drive(hub, session)


async def option_choices(hub: Hub, session: Session) -> list[Json]:
    if not session.settings.options and session.phase is Phase.DETACHED:
        driver.drive(hub, session)
    return await options.choices(hub, session)


def started_typing(hub: Hub, session: Session) -> None:
    """Attach now, so that the agent is ready by the time the prompt is."""
    hub.checkpoints.warm_up(session)
    if session.phase in (Phase.DETACHED, Phase.LOCKED):
        driver.drive(hub, session)
