"""What one turn changed, or several, file by file."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from reprise_nvim.checkpoints.values import MB, Change, path_from_hex, path_to_hex
from reprise_nvim.model.entries import Changes
from reprise_nvim.model.errors import RepriseError
from reprise_nvim.model.fields import Json
from reprise_nvim.review import lists
from reprise_nvim.review.recording import Recorder, call
from reprise_nvim.sessions.session import Session

if TYPE_CHECKING:
    from reprise_nvim.checkpoints.engine import SessionCheckpoints

MOST_SHOWN_BYTES = 5 * MB
PRUNED = "Those checkpoints have been pruned. See `checkpoints.keep_days`."


@dataclass(frozen=True)
class Step:
    """One turn's change to one file, and its row in the transcript's list."""

    turn: Changes
    change: Change
    row: int

    @property
    def listed(self) -> Json:
        return self.turn.files[self.row]


def nothing_here(recorder: Recorder, session: Session, otherwise: str) -> RepriseError:
    return RepriseError(recorder.refusal(session) or otherwise)


def from_entry(session: Session, key: int) -> list[Changes]:
    """The changes of the turn that holds the entry, and of all later turns."""
    transcript = session.transcript
    entry = transcript.by_key(key)
    position = entry.position if entry else len(transcript.entries) - 1
    start = transcript.turn_at(position)[0].position if transcript.entries else 0
    return [turn for turn in lists.all_changes(session) if turn.position >= start]


def choose(recorder: Recorder, session: Session, key: int | None, whole: bool) -> list[Changes]:
    """The whole session, the turn that holds an entry, or else the last turn with changes."""
    turns = lists.all_changes(session)
    if not turns:
        raise nothing_here(
            recorder, session, "No finished turn of this session has changed a file."
        )
    if whole or key is None or not (entry := session.transcript.by_key(key)):
        return turns if whole else turns[-1:]
    turn = next(iter(from_entry(session, key)), None)
    if turn and lists.prompt_of(session, turn).position <= entry.position:
        return [turn]
    if session.state.turn and session.state.turn.prompt.position <= entry.position:
        raise RepriseError("This turn is still running.")
    raise nothing_here(recorder, session, "This turn changed no file.")


def kept(store: SessionCheckpoints, turns: Sequence[Changes]) -> list[Changes]:
    names = store.names()
    return [turn for turn in turns if {lists.before(turn.run), lists.after(turn.run)} <= names]


def steps_by_path(store: SessionCheckpoints, turns: Sequence[Changes]) -> dict[str, list[Step]]:
    """Each file's steps, oldest first."""
    steps: dict[str, list[Step]] = {}
    for turn in turns:
        changes = store.changes(lists.before(turn.run), lists.after(turn.run))
        for row, change in enumerate(changes):
            steps.setdefault(change.path, []).append(Step(turn, change, row))
    return steps


def mark_of(steps: Sequence[Step]) -> str:
    return next((step.listed["mark"] for step in steps if "mark" in step.listed), "")


async def listing(recorder: Recorder, session: Session, chosen: Sequence[Changes]) -> Json:
    store = recorder.of(session)
    turns = await call(lambda: kept(store, chosen))
    if not turns:
        raise RepriseError(PRUNED)
    files = await call(lambda: _net_changes(store, turns))
    if not files:
        raise RepriseError("The turns of this session cancel each other out: no file differs.")
    title = lists.title_of(session, turns[0]) if len(turns) == 1 else f"{len(turns)} turns"
    if pruned := len(chosen) - len(turns):
        title += f" ({pruned} more pruned)"
    root = os.fsencode(session.workspace.root)
    return {"title": title, "root": root, "runs": [turn.run for turn in turns], "files": files}


def _net_changes(store: SessionCheckpoints, turns: Sequence[Changes]) -> list[Json]:
    """Each file from before the first turn that changed it until after the last."""
    spans: dict[tuple[str, str], dict[str, Change]] = {}
    files = []
    for path, steps in sorted(steps_by_path(store, turns).items()):
        span = lists.before(steps[0].turn.run), lists.after(steps[-1].turn.run)
        if len(steps) > 1 and span not in spans:
            spans[span] = {change.path: change for change in store.changes(*span)}
        if change := spans[span].get(path) if len(steps) > 1 else steps[0].change:
            details = {"id": path_to_hex(path), "snapshot": span[0], "old_mode": change.old[:6]}
            reverted = all(step.listed.get("state") == "reverted" for step in steps)
            files.append(lists.file_data(change, mark_of(steps)) | details | {"reverted": reverted})
    return files


async def old_contents(
    recorder: Recorder, session: Session, files: Sequence[Json]
) -> list[bytes | Literal[False]]:
    """For files of a listing. False stands for no file, or one that is too large to show."""
    store = recorder.of(session)

    def read() -> list[bytes | Literal[False]]:
        found: dict[str, bytes | None] = {}
        for name in {file["snapshot"] for file in files}:
            ids = [file["id"] for file in files if file["snapshot"] == name]
            contents = store.read(name, list(map(path_from_hex, ids)), MOST_SHOWN_BYTES)
            found.update(zip(ids, contents, strict=True))
        return [False if (data := found[file["id"]]) is None else data for file in files]

    return await call(read)
