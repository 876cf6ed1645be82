"""Starting a race, and what its comparison shows. A path goes in hex: it may be any bytes."""

from dataclasses import asdict, dataclass

from reprise_nvim.checkpoints.values import MB, path_from_hex, path_to_hex
from reprise_nvim.editor.client import Client
from reprise_nvim.editor.intents import after_all, background, intent
from reprise_nvim.model.entries import Prompt
from reprise_nvim.model.errors import RepriseError
from reprise_nvim.model.fields import Json, one_line
from reprise_nvim.model.ids import SessionId, new_run_id
from reprise_nvim.review.comparing import MOST_SHOWN_BYTES
from reprise_nvim.review.ledger import readable
from reprise_nvim.sessions.worktrees import blocking
from reprise_nvim.store import prompts, races


@dataclass
class RaceFile:
    id: str
    path: str
    status: str
    added: int
    removed: int
    binary: bool


@dataclass
class RaceResult:
    prompt: str
    outcome: str  # of its last turn; empty if there is none, or it runs
    discarded: bool
    files: list[RaceFile]
    block: Json


@dataclass
class RaceVersion:
    content: bytes | None
    instead: str | None  # why there is none to show


@intent
async def line_up_race(
    client: Client, ids: list[SessionId], agents: list[str], cwd: str, text: str
) -> str:
    """Return the top of the folder that the worktrees begin from."""
    from reprise_nvim.history.races import line_up

    app = client.app
    await app.db.write(prompts.remember, new_run_id(), ids[0], text)  # no queue has it yet
    drafts = await line_up(app.sessions, app.worktrees, dict(zip(ids, agents, strict=True)), cwd)
    for draft in drafts:
        client.show(draft)
    return worktree.main if (worktree := drafts[0].worktree) else cwd


@after_all
async def find_race(client: Client, shown: SessionId | None, cwd: str) -> list[SessionId]:
    await client.app.sessions.flush()
    if ids := await client.app.db.read(races.around, shown, cwd):
        return ids
    raise RepriseError("This project has had no race. :Reprise race {agent} {agent} starts one.")


@background
async def race_result(client: Client, id: SessionId, width: int) -> RaceResult:
    from reprise_nvim.view import result
    from reprise_nvim.worktrees import differences

    app, found = client.app, []
    session = app.sessions.open.get(id) or await app.sessions.read(id)
    # Read before the files, or a turn that ends meanwhile would seem done without its changes.
    transcript = session.transcript
    words = [] if session.state.turn else result.last_words(transcript)
    outcome = last.outcome if (last := transcript.last(Prompt)) else ""
    if worktree := await app.worktrees.current(session):
        found = await blocking(differences.differences, worktree, app.worktrees.git(worktree.main))
    files = [
        RaceFile(path_to_hex(d.path), _name(d.path), d.status, d.added, d.removed, d.binary)
        for d in found
    ]
    block = result.column(list(map(asdict, files)), words, session.row, client.style(width))
    asked = (str(entry.body) for entry in transcript.entries if isinstance(entry, Prompt))
    return RaceResult(
        prompt=one_line(next(asked, "") or next((each.text for each in session.queue), ""), 1000),
        outcome=outcome,
        discarded=not worktree or worktree.stage == "discarded",
        files=files,
        block=block.to_data(),
    )


def _name(path: str) -> str:
    return readable(path).replace("\n", "\\n")


@background
async def race_versions(client: Client, ids: list[SessionId], file: str) -> list[RaceVersion]:
    """The base's comes first."""
    from reprise_nvim.worktrees.differences import base_content, content

    app = client.app
    sessions = [app.sessions.open.get(each) or await app.sessions.read(each) for each in ids]
    made = [w if (w := each.worktree) and w.stage != "planned" else None for each in sessions]
    found = []
    for read, worktree in (
        (base_content, next((each for each in made if each and each.fresh), None)),
        *((content, each) for each in made),
    ):
        if worktree:
            git, path = app.worktrees.git(worktree.main), path_from_hex(file)
            found.append(_version(await blocking(read, worktree, git, path, MOST_SHOWN_BYTES)))
        else:
            found.append(RaceVersion(None, "no worktree"))
    return found


def _version(data: bytes | None) -> RaceVersion:
    if data is None:
        return RaceVersion(None, "no such file")
    if len(data) > MOST_SHOWN_BYTES:
        return RaceVersion(None, f"over {MOST_SHOWN_BYTES // MB} MB")
    if b"\0" in data and not data.startswith((b"\xff\xfe", b"\xfe\xff")):
        return RaceVersion(None, f"binary, {len(data):,} bytes")
    return RaceVersion(data, None)
