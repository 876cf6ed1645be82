"""Going back to before a prompt, and stepping between the branches that this makes."""

import contextlib
from dataclasses import dataclass

from reprise_nvim.editor.client import Client
from reprise_nvim.editor.intents import after_all, background, intent
from reprise_nvim.model import branch_titles, cutting
from reprise_nvim.model.entries import Prompt
from reprise_nvim.model.errors import RepriseError
from reprise_nvim.model.fields import Json, one_line
from reprise_nvim.model.ids import SessionId
from reprise_nvim.model.prompts import Attachment
from reprise_nvim.review import undo
from reprise_nvim.sessions import branching
from reprise_nvim.sessions.queue import OUR_LABELS
from reprise_nvim.sessions.session import Session
from reprise_nvim.store import attachments, families
from reprise_nvim.store.database import StoreError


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
    files: list[Json]  # path, status, and where they are known, added and removed
    limits: list[str]
    seal: str  # for `undo`
    text: str
    attachments: list[Attachment]
    lost: list[str]  # the labels of the attachments that are not kept


@dataclass
class Moved:
    """How many files a rewind took back, and how many it left with later changes."""

    reverted: int
    left: int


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
    text = str(prompt.body)
    return Rewind(turn, prompt.key, seen.files, seen.limits, seen.seal, text, kept, lost)


@intent
async def rewind(client: Client, id: SessionId, source: SessionId, key: int, moved: Moved) -> None:
    client.show(await start_branch(client, id, source, key, _of_files(moved)))


async def start_branch(
    client: Client, id: SessionId, source: SessionId, key: int, of_files: str = ""
) -> Session:
    """It is a row at once: its redo, and the prompt that returns, must outlast this Neovim."""
    from reprise_nvim.review import rewinding

    app = client.app
    family = [row.title for row in await app.db.read(families.of, source)]
    old = await app.sessions.latest(source)
    branch = app.sessions.rewind(id, old, key, of_files)
    turn = len(cutting.prompts_of(branch.transcript.entries)) + 1
    branch.row.user_title = branch_titles.new(old.row.title, turn, family)
    rewinding.inherit(branch, old)
    with contextlib.suppress(StoreError):  # It is told of, and the first prompt tries again.
        await branching.make_row(branch)
    await app.detaching.hand_on(id, source)
    app.editors.tell.history_changed()
    return branch


def _of_files(moved: Moved) -> str:
    def files(count: int) -> str:
        return f"{count} file{'s' * (count != 1)}"

    left = f"The later changes to {files(moved.left)} stay." if moved.left else ""
    if not moved.reverted:
        return left or "The files were left as they are."
    them = "it" if moved.reverted == 1 else "them"
    return f"Reverted {files(moved.reverted)}; :Reprise redo brings {them} back. {left}"


@after_all
async def family(client: Client, id: SessionId) -> list[Relative]:
    found = await client.app.db.read(families.of, id)
    return [Relative(row.id, row.title) for row in found]


def _prompts(session: Session) -> list[Prompt]:
    if prompts := cutting.prompts_of(session.transcript.entries):
        return prompts
    raise RepriseError("There is no prompt here to go back to.")
