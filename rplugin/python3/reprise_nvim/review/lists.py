"""The transcript's lists of changed files, and the snapshots that they stand for.

Beside its path and counts, a listed file can have a `mark`, which says why the change may not be
the agent's, and a `state`: "reverted", or "left" if the user chose to leave it in an undo.
"""

import os
from collections.abc import Callable, Sequence

from reprise_nvim.checkpoints.values import Change
from reprise_nvim.model.entries import Changes, Prompt
from reprise_nvim.model.fields import Json, one_line
from reprise_nvim.sessions.record import Note
from reprise_nvim.sessions.session import Session

SAVED = "you saved it during the turn"
SHARED = "another session may have changed it"
LATE = "may have changed after the turn"
MOVED = "may be an ignored file that was moved"

_LISTED = Note[str | None]("changes_listed", None)
"""The note that names the last turn whose changes were listed, or found to be none."""


def before(run: str) -> str:
    return f"{run}-before"


def after(run: str) -> str:
    return f"{run}-after"


def readable(path: str) -> str:
    return os.fsencode(path).decode(errors="backslashreplace")


def file_data(change: Change, mark: str = "") -> Json:
    mark = mark or MOVED * change.maybe_moved
    return {
        "path": readable(change.path),
        "status": change.kind,
        "added": change.lines_added,
        "removed": change.lines_removed,
        **({"binary": True} if change.binary else {}),
        **({"mark": mark} if mark else {}),
    }


def list_changes(
    session: Session, prompt: Prompt, changes: Sequence[Change], mark: Callable[[str], str]
) -> None:
    """Put the list at the end of the prompt's turn, which takes in the prompts that steered it."""
    session.record.put(_LISTED, prompt.run)
    if not changes:
        return
    transcript, turn = session.transcript, session.state.turn
    running = turn.prompt.position if turn else len(transcript.entries)
    entry = Changes(run=prompt.run, files=[file_data(each, mark(each.path)) for each in changes])
    transcript.insert(running, [entry])


def set_state(session: Session, turn: Changes, row: int, state: str) -> None:
    turn.files[row].pop("state", None)
    if state:
        turn.files[row]["state"] = state
    session.transcript.touch(turn)


def unlisted(session: Session) -> list[Prompt]:
    """The past prompts, newest first, that came after the last one with listed changes."""
    prompts, turn = [], session.state.turn
    for entry in reversed(session.transcript.entries):
        if isinstance(entry, Prompt) and not (turn and entry is turn.prompt):
            if entry.run == session.record.get(_LISTED):
                break
            prompts.append(entry)
    return [prompt for prompt in prompts if prompt.run]


def all_changes(session: Session) -> list[Changes]:
    return [entry for entry in session.transcript.entries if isinstance(entry, Changes)]


def prompt_of(session: Session, changes: Changes) -> Prompt:
    earlier = reversed(session.transcript.entries[: changes.position])
    return next(each for each in earlier if isinstance(each, Prompt) and each.run == changes.run)


def title_of(session: Session, changes: Changes) -> str:
    return f"“{one_line(prompt_of(session, changes).body.head(400), 40)}”"
