"""Prompts, the queue, and answers to questions."""

from dataclasses import asdict

from reprise_nvim.editor.registry import intent
from reprise_nvim.model import fields
from reprise_nvim.model.entries import Prompt
from reprise_nvim.model.errors import RepriseError
from reprise_nvim.model.fields import Json
from reprise_nvim.model.ids import RunId, SessionId, new_run_id
from reprise_nvim.model.prompts import Attachment, Queued
from reprise_nvim.sessions import handoff, outbox, prompting
from reprise_nvim.sessions.hub import Hub
from reprise_nvim.sessions.session import Phase
from reprise_nvim.store import prompts


@intent
async def send(
    hub: Hub,
    id: SessionId,
    run: RunId,
    text: str,
    attachments: list[Json],
    steer: bool,
    edit: Json | None = None,
) -> None:
    prompt = Queued(text, [Attachment(**item) for item in attachments], run)
    await prompting.send(
        hub, hub.session(id), prompt, outbox.Edit(**edit) if edit else None, steer=steer
    )


@intent
async def unsent(hub: Hub, id: SessionId, typed: Json, replaces: str) -> None:
    await hub.db.write(prompts.keep_unsent, id, typed, replaces)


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
def last_prompt(hub: Hub, id: SessionId) -> Json:
    """One that could not be sent is still in the queue, and is named by its run."""
    session = hub.session(id)
    failed = [prompt for prompt in session.queue if prompt.hold == "failure"]
    if failed and session.phase is not Phase.ATTACHED:
        return {"run": failed[-1].run}
    if prompt := session.transcript.last(Prompt):
        labels = [label for label in prompt.attachments if label not in handoff.LABELS]
        return {"text": str(prompt.body), "labels": labels}
    raise RepriseError("Nothing has been sent in this session yet.")


@intent
async def recall(hub: Hub, id: SessionId, typed: str) -> list[str]:
    """What was `typed` is about to leave the prompt, so it joins the earlier ones."""
    earlier = await hub.db.read(prompts.recall, id)
    if typed.strip():
        await hub.db.write(prompts.remember, new_run_id(), id, typed)
    return earlier


@intent
def answer(hub: Hub, id: SessionId, choice: int | str, question: int | None = None) -> None:
    prompting.answer(hub.session(id), question, choice)


@intent
def oldest_question(hub: Hub, id: SessionId) -> Json:
    oldest = prompting.open_question(hub.session(id), None)
    names = [fields.one_line(choice.name) for choice in oldest.choices]
    return {"id": oldest.id, "title": fields.one_line(oldest.title), "choices": names}
