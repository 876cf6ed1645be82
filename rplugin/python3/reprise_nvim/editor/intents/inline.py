"""Edits in place. Each is a session that no editor shows, until the user asks to see it."""

import asyncio
from dataclasses import dataclass

from reprise_nvim.editor.client import Client
from reprise_nvim.editor.intents import background, intent
from reprise_nvim.model.entries import Answer, Changes, Entry, Notice, Prompt, ToolCall
from reprise_nvim.model.fields import Json, one_line
from reprise_nvim.model.ids import SessionId
from reprise_nvim.model.prompts import Attachment, Queued
from reprise_nvim.sessions.session import Session

_ONLY_LOOKS = ("read", "search", "think", "fetch")


@dataclass
class Rewritten:
    """With no field set, it was cancelled."""

    lines: list[str] | None = None
    problem: str | None = None
    question: str | None = None  # it waits for the user, and is not over
    also_changed: list[str] | None = None


@intent
async def start_rewrite(
    client: Client,
    id: SessionId,
    agent: str,
    cwd: str,
    text: str,
    passage: Json,
    attachments: list[Attachment],
) -> None:
    from reprise_nvim.model import replacement

    lines = replacement.Passage(**passage)
    place = f"{lines.name}:{lines.span}"
    session = client.app.sessions.start_draft(id, agent, cwd)
    session.only_answers = True
    session.row.agent_title = one_line(f"Edit {place}: {text}", 80)
    ours = [
        Attachment(lines.name, text=replacement.surroundings(lines)),
        Attachment(place + replacement.LABEL, text=replacement.request(lines)),
    ]
    await client.app.prompting.send(session, Queued(text, [*attachments, *ours]))


@background
async def rewritten(
    client: Client, id: SessionId, text: str, passage: Json, told: str | None
) -> Rewritten:
    """Waits for the end, or for a question other than the one that the user was `told` of."""
    from reprise_nvim.model import replacement

    session = client.app.sessions[id]
    while True:
        if question := await _attend(client, session, told):
            return Rewritten(question=question)
        prompts = [each for each in session.transcript.entries if isinstance(each, Prompt)]
        turn = list(session.transcript.last_turn())[::-1]
        calls = [each for each in turn if isinstance(each, ToolCall)]
        refused = any(call.decision == "rejected" for call in calls)
        outcome = prompts[-1].outcome if prompts else "failed"
        if session.edit_cancelled:
            return Rewritten()
        if len(prompts) > 1 and str(prompts[-1].body) != replacement.REMINDER:
            return Rewritten(problem="the conversation has gone on")
        try:
            if outcome != "end_turn":
                raise replacement.UnsureError(_last_word(turn) or f"the turn ended: {outcome}")
            pieces = [str(each.body) for each in turn if type(each) is Answer and not each.nested]
            answer = replacement.joined(pieces)
            lines = replacement.new_lines(answer, replacement.Passage(**passage), text)
            return Rewritten(lines=lines, also_changed=_changed(session))
        except replacement.UnsureError as error:
            # Some agents end their turn at a refusal, before the model can answer in words.
            if not refused or len(prompts) > 1 or client.app.editors.show(id):
                problem = _last_word(turn, ("error",)) or str(error)
                return Rewritten(problem=problem, also_changed=_changed(session))
        await client.app.prompting.send(session, Queued(replacement.REMINDER))


async def _attend(client: Client, session: Session, told: str | None) -> str | None:
    """Refuse each tool call that nobody is there to judge. Return any other question's title."""
    while driver := session.state.driver:
        session.asked.clear()
        for question in session.questions:
            if question.call and not client.app.editors.show(session.id):
                session.questions.answer(question.id, "reject_once")
            elif question.title != told:
                return question.title
        asked = asyncio.create_task(session.asked.wait())
        await asyncio.wait((driver, asked), return_when=asyncio.FIRST_COMPLETED)
        asked.cancel()
    return None


def _last_word(
    turn: list[Entry], severities: tuple[str, ...] = ("error", "warning", "info")
) -> str:
    notices = [each for each in turn if isinstance(each, Notice) and each.severity in severities]
    return one_line(str(notices[-1].body), 300).rstrip(".") if notices else ""


def _changed(session: Session) -> list[str] | None:
    """Files change for other reasons too, so they count only if a tool of the agent's has acted."""
    entries = session.transcript.entries
    calls = (each for each in entries if isinstance(each, ToolCall))
    if all(call.action in _ONLY_LOOKS or call.status != "completed" for call in calls):
        return None
    lists = (each.files for each in entries if isinstance(each, Changes))
    return [file["path"] for files in lists for file in files] or None


@intent
def cancel_rewrite(client: Client, id: SessionId) -> None:
    if session := client.app.sessions.open.get(id):
        session.edit_cancelled = True
        client.app.driver.cancel(session)


@intent
async def end_rewrite(client: Client, id: SessionId, note: str) -> None:
    """From here on it is a session like any other."""
    if (session := client.app.sessions.open.get(id)) is None:
        return
    session.only_answers = False
    if note and session.record.locked:
        session.transcript.note("info", note)
    await session.record.try_flush()
    if not (client.app.editors.show(id) or session.record.unsaved):
        client.app.sessions.forget(session)
