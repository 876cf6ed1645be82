"""Prompts, the queue, and answers to questions."""

import contextlib
from typing import cast

from reprise_nvim.editor.client import Client
from reprise_nvim.editor.intents import after_all, intent
from reprise_nvim.model import fields
from reprise_nvim.model.entries import Prompt
from reprise_nvim.model.errors import RepriseError
from reprise_nvim.model.fields import Json
from reprise_nvim.model.ids import RunId, SessionId, new_run_id
from reprise_nvim.model.prompts import Attachment, Queued
from reprise_nvim.model.work import Piece
from reprise_nvim.sessions.outbox import Edit
from reprise_nvim.sessions.queue import OUR_LABELS
from reprise_nvim.sessions.record import UNSENT
from reprise_nvim.store import notes, prompts
from reprise_nvim.store.database import StoreError


@intent
async def send(
    client: Client,
    id: SessionId,
    run: RunId,
    text: str,
    attachments: list[Attachment],
    steer: bool | int,
    edit: Edit | None,
) -> None:
    """`steer` may be the id of a request. The prompt is then the reason for rejecting it."""
    session, prompt = client.app.sessions[id], Queued(text, attachments, run)
    await client.app.prompting.send(session, prompt, edit)
    if not (session.state.attached or session.worktree):  # there is time while the agent starts
        client.app.recorder.warm_up(session)
    if not isinstance(steer, bool):
        client.answered.add(steer)
        client.app.prompting.reject(session, steer, prompt)
    elif steer:
        client.app.prompting.steer(session, prompt)


@intent
async def unsent(client: Client, id: SessionId, typed: Json, replaces: str) -> None:
    await client.app.db.write(prompts.keep_unsent, id, typed, replaces)


@intent
async def stored_unsent(client: Client, id: SessionId) -> Json | None:
    with contextlib.suppress(StoreError):  # nobody asked, and a save reports it
        return cast(Json | None, await client.app.db.read(notes.get, id, UNSENT.name))
    return None


@intent
def typing(client: Client, id: SessionId) -> None:
    if session := client.app.sessions.open.get(id):
        client.app.recorder.warm_up(session)
        client.app.prompting.prepare(session)


@intent
def cancel(client: Client, id: SessionId) -> None:
    client.app.driver.cancel(client.app.sessions[id])


@intent
def subagents(client: Client, id: SessionId) -> list[Piece]:
    return [piece for piece in client.app.sessions[id].work if piece.subagent]


@intent
async def stop_subagent(client: Client, id: SessionId, subagent: str) -> None:
    binding = client.app.sessions[id].state.binding
    if not binding or all(piece.subagent != subagent for piece in subagents(client, id)):
        raise RepriseError("That is no subagent at work.")
    if subagent not in binding.channel.stoppable:
        raise RepriseError("The agent cannot stop this subagent alone. :Reprise cancel stops all.")
    await binding.channel.cancel_subagent(subagent)


@intent
def resume(client: Client, id: SessionId) -> None:
    client.app.prompting.resume(client.app.sessions[id])


@intent
def queue(client: Client, id: SessionId) -> list[Json]:
    return [{"run": p.run, "text": fields.one_line(p.text)} for p in client.app.sessions[id].queue]


@intent
async def unqueue(client: Client, id: SessionId, run: RunId) -> Queued:
    return await client.app.prompting.unqueue(client.app.sessions[id], run)


@intent
def last_prompt(client: Client, id: SessionId) -> Json:
    """One that could not be sent is still in the queue, and is named by its run."""
    session = client.app.sessions[id]
    if session.queue.failed and not session.state.attached:
        return {"run": session.queue.failed[-1].run}
    if prompt := session.transcript.last(Prompt):
        labels = [label for label in prompt.attachments if label not in OUR_LABELS]
        return {"text": str(prompt.body), "labels": labels}
    raise RepriseError("Nothing has been sent in this session yet.")


@after_all
async def recall(client: Client, id: SessionId, typed: str) -> list[str]:
    """What was `typed` is about to leave the prompt, so it joins the earlier ones."""
    earlier = await client.app.db.read(prompts.recall, id)
    if typed.strip():
        await client.app.db.write(prompts.remember, new_run_id(), id, typed)
    return earlier


@after_all
async def attached_to(client: Client, text: str) -> list[str]:
    labels = await client.app.db.read(prompts.attached_to, text)
    return [label for label in labels if label not in OUR_LABELS]


@intent
def answer(
    client: Client, id: SessionId, choice: int | str, question: int | None, drawn: int | None
) -> None:
    """A command names no question. It means the one `drawn`, or after its own answer the next."""
    questions = client.app.sessions[id].questions
    meant = questions.find(question or (None if drawn in client.answered else drawn)).id
    questions.answer(meant, choice)
    client.answered.add(meant)


@intent
def oldest_question(client: Client, id: SessionId) -> Json:
    oldest = client.app.sessions[id].questions.find(None)
    names = [fields.one_line(choice.name) for choice in oldest.choices]
    return {"id": oldest.id, "title": fields.one_line(oldest.title), "choices": names}
