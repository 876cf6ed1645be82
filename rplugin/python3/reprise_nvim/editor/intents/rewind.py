"""Going back to before a prompt, and stepping between the branches that this makes."""

from dataclasses import dataclass

from reprise_nvim.editor.client import Client
from reprise_nvim.editor.intents import after_all, background, intent
from reprise_nvim.model import cutting
from reprise_nvim.model.entries import Prompt
from reprise_nvim.model.errors import RepriseError
from reprise_nvim.model.fields import Json, one_line
from reprise_nvim.model.ids import SessionId
from reprise_nvim.model.prompts import Attachment
from reprise_nvim.review import undo
from reprise_nvim.sessions.queue import OUR_LABELS
from reprise_nvim.sessions.session import Session
from reprise_nvim.store import attachments, families


@dataclass
class Point:
    """A prompt to go back to."""

    turn: int  # from 1
    text: str


@dataclass
class Rewind:
    """What going back to before a prompt takes, and gives back."""

    turn: int
    key: int
    files: list[Json]  # path, status, added, removed
    limits: list[str]
    text: str
    attachments: list[Attachment]
    lost: list[str]  # the labels of the attachments that are not kept


@dataclass
class Relative:
    id: SessionId
    title: str


@intent
async def rewind_points(client: Client, id: SessionId) -> list[Point]:
    prompts = _prompts(await client.app.sessions.latest(id))
    return [Point(turn, one_line(p.body.head(2000))) for turn, p in enumerate(prompts, 1)]


@intent
def turn_number(client: Client, id: SessionId, key: int) -> int:
    """Of the turn that holds this entry, else of the last."""
    session = client.app.sessions[id]
    entry, prompts = session.transcript.by_key(key), _prompts(session)
    return max(1, sum(not entry or each.position <= entry.position for each in prompts))


@background
async def plan_rewind(client: Client, id: SessionId, turn: int, conversation: bool) -> Rewind:
    """It changes nothing, and refuses what would stop a rewind halfway."""
    from reprise_nvim.review import rewinding

    app, session = client.app, client.app.sessions[id]
    if session.turn_ahead:
        raise RepriseError("A turn is running. Wait for it, or cancel it, before you rewind.")
    if conversation:
        app.config.agent_for(session.row)
    await undo.settle(app.recorder, app.attacher, session)
    if turn > len(prompts := _prompts(session)):
        raise RepriseError(f"There is no turn {turn}: this session has {len(prompts)}.")
    prompt = prompts[turn - 1]
    seen = await rewinding.preview(app.recorder, session, prompt)
    labels = [label for label in prompt.attachments if label not in OUR_LABELS]
    kept = await app.db.read(attachments.sent_with, prompt.run) if labels else []
    lost = [] if kept else labels
    return Rewind(turn, prompt.key, seen.files, seen.limits, str(prompt.body), kept, lost)


@intent
async def rewind(client: Client, id: SessionId, source: SessionId, key: int) -> None:
    client.show(await start_branch(client, id, source, key))


async def start_branch(client: Client, id: SessionId, source: SessionId, key: int) -> Session:
    from reprise_nvim.review import rewinding

    old = await client.app.sessions.latest(source)
    branch = client.app.sessions.rewind(id, old, key)
    rewinding.inherit(branch, old)
    return branch


@after_all
async def family(client: Client, id: SessionId) -> list[Relative]:
    found = await client.app.db.read(families.of, id)
    return [Relative(row.id, row.title) for row in found]


def _prompts(session: Session) -> list[Prompt]:
    if prompts := cutting.prompts_of(session.transcript.entries):
        return prompts
    raise RepriseError("There is no prompt here to go back to.")
