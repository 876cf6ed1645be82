"""Reviewing and undoing what turns changed. Lua sends paths in hex: a name may be any bytes."""

import base64
import os
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import msgpack

from reprise_nvim.checkpoints.values import path_from_hex, path_to_hex
from reprise_nvim.editor.client import Client
from reprise_nvim.editor.intents import background, intent, staging
from reprise_nvim.model import tools
from reprise_nvim.model.errors import RepriseError
from reprise_nvim.model.fields import Json, one_line
from reprise_nvim.model.ids import SessionId
from reprise_nvim.model.merges import place_of
from reprise_nvim.review import comparing, lists
from reprise_nvim.review.ledger import name_a_few, readable
from reprise_nvim.review.reverting import Answers, Hunk, Outcome, Reverter
from reprise_nvim.review.undo import change_files, settle
from reprise_nvim.sessions.branching import ANCESTORS

__all__ = ["staging"]  # it declares intents too

FILES_PER_PAGE = 250
"""Lua unpacks a page at a time, so that a huge review holds up no key."""
_OWN_FIELDS = ("id", "path", "added", "removed")


@dataclass
class Consent:
    yes: list[str]
    no: list[str]
    unsaved: list[str]  # the real paths of the modified buffers
    pass_over: bool


@dataclass
class Reason:
    id: str | None  # a file's path
    name: str  # the same to be read, or a turn's title
    why: str


@dataclass
class Attempt:
    """An `Outcome`, for the editor. `ready` has real paths."""

    title: str
    passed: list[Reason]
    doubts: list[Reason]
    blocked: list[Reason]
    ready: list[bytes]
    left: int
    unreached: str


@dataclass
class Proposal:
    """An edit that waits for permission."""

    question: int
    title: str
    command: str  # What it would run besides, if anything.
    cwd: str
    diffs: list[Json]
    everywhere: bool  # Each diff stands for all the places that have its old text.


@intent
def file_saved(client: Client, path: str) -> None:
    client.app.note_saved(path_from_hex(path))


@intent
def buffers_changed(client: Client, unsaved: list[str], encodings: str) -> None:
    """`unsaved` has the real paths of the modified buffers; `encodings` is 'fileencodings'."""
    client.app.editors.note_buffers(client, set(map(path_from_hex, unsaved)), encodings)


def refuse_unsaved_elsewhere(real_paths: Collection[str]) -> None:
    if names := [os.path.basename(path) for path in sorted(real_paths)]:
        where = f"Another Neovim has unsaved edits in {name_a_few(names)}"
        raise RepriseError(f"{where}. Write or drop them there first.")


@background
async def changed_files(client: Client, id: SessionId, key: int | None, whole: bool | None) -> Json:
    from reprise_nvim.review import keeping

    recorder, session = client.app.recorder, client.app.sessions[id]
    await settle(recorder, client.app.attacher, session)
    turns = comparing.choose(recorder, session, key, bool(whole))
    listing = await comparing.listing(recorder, session, turns)
    kept = await client.app.storage.db.read(keeping.read, id)
    files, starts = listing["files"], range(0, len(listing["files"]) or 1, FILES_PER_PAGE)
    pages = [_page(files[at : at + FILES_PER_PAGE], kept) for at in starts]
    return listing | {"files": [], "pages": pages}


def _page(files: Sequence[Json], kept: Mapping[str, Collection[str]]) -> bytes:
    """A row has a file's own fields. Its others are sent only where they differ from the last
    file's: they are most of the bytes, and of the tables that Lua has to collect."""
    rows, last = [], None
    for file in files:
        rest = {name: value for name, value in file.items() if name not in _OWN_FIELDS}
        keys = dict.fromkeys(kept.get(file["id"], ()), True)
        rows.append([*(file[name] for name in _OWN_FIELDS), keys, rest != last and rest])
        last = rest
    packed: bytes = msgpack.packb(rows, unicode_errors="replace")
    return packed


@intent
async def keep(client: Client, id: SessionId, path: str, keys: list[str], kept: bool) -> None:
    from reprise_nvim.review import keeping

    await client.app.storage.db.write(keeping.change, id, path, keys, kept)


@intent
def proposed_edit(client: Client, id: SessionId, question: int | None) -> Proposal:
    """Of this request, or else of the oldest that has one."""
    session = client.app.sessions[id]
    for each in session.questions:
        if each.call and each.call.diffs and question in (None, each.id):
            named = {name for name, _ in tools.arguments(each.call)}
            everywhere = not named.isdisjoint(("replace_all", "replaceAll"))
            diffs = [{k: v for k, v in diff.items() if v is not None} for diff in each.call.diffs]
            title, cwd = one_line(each.title), session.row.cwd
            return Proposal(each.id, title, each.call.command, cwd, diffs, everywhere)
    raise RepriseError("No edit is waiting for an answer here.")


@background
async def old_contents(
    client: Client, id: SessionId, files: list[Json]
) -> list[bytes | Literal[False]]:
    return await comparing.old_contents(client.app.recorder, client.app.sessions[id], files)


@background
async def undo_(
    client: Client,
    id: SessionId,
    consent: Consent,
    key: int | None,
    file: Json | None,
    seal: str | None,
) -> Attempt:
    """With `file`, one file of a review; with `key`, that entry's turn and all later ones.

    With a rewind's `seal`, only while the files are as it listed them.
    """
    runs = None if key is None else lists.runs_from(client.app.sessions[id], key)

    def work(reverter: Reverter, answers: Answers) -> Outcome:
        if file:
            return reverter.revert_file(
                file["runs"], set(map(path_from_hex, file["paths"])), answers
            )
        if seal and runs:
            from reprise_nvim.review.rewinding import check_seal

            check_seal(reverter, runs, seal)
        return reverter.undo(answers, runs)

    return await _attempt(client, id, consent, work)


@background
async def redo(client: Client, id: SessionId, consent: Consent) -> Attempt:
    app, attempt = client.app, await _attempt(client, id, consent, Reverter.redo)
    # A branch may have taken back a revert of its original, whose agent must not hear of that one.
    for ancestor in app.sessions[id].record.get(ANCESTORS) if attempt.ready else ():
        if original := app.sessions.open.get(SessionId(ancestor)):
            await settle(app.recorder, app.attacher, original)
    return attempt


@background
async def revert_hunk(
    client: Client, id: SessionId, runs: list[str], path: str, was: str, now: str, diff: str
) -> None:
    """`was` and `now` are the file's bytes with the hunk and without, in base64."""
    app = client.app
    hunk = Hunk(path_from_hex(path), base64.b64decode(was), base64.b64decode(now), diff)
    unsaved = app.editors.unsaved_beside(client)

    def work(reverter: Reverter) -> None:
        root = reverter.stores[place_of(runs[0])].root
        refuse_unsaved_elsewhere(unsaved & {os.path.join(root, hunk.path)})
        reverter.revert_hunk(runs, hunk)

    try:
        await change_files(app.recorder, app.attacher, app.sessions[id], work)
    finally:
        app.editors.tell.disk_changed()


async def _attempt(
    client: Client, id: SessionId, consent: Consent, work: Callable[[Reverter, Answers], Outcome]
) -> Attempt:
    app, session = client.app, client.app.sessions[id]
    root = os.path.join(session.workspace.root, "")
    yes, no, unsaved = (
        {path_from_hex(path).removeprefix(root) for path in paths}
        for paths in (consent.yes, consent.no, consent.unsaved)
    )
    answers = Answers(yes, no, unsaved, consent.pass_over, app.editors.unsaved_beside(client))
    outcome = await change_files(app.recorder, app.attacher, session, lambda it: work(it, answers))
    if outcome.is_done and outcome.ready:  # its own editor first drops the edits that it may
        app.editors.tell_others(client).disk_changed()

    def explained(reasons: Mapping[str, str]) -> list[Reason]:
        return [Reason(path_to_hex(p), readable(p), why) for p, why in sorted(reasons.items())]

    return Attempt(
        outcome.title,
        [Reason(None, turn.title, turn.unreached) for turn in outcome.passed],
        explained(outcome.doubts),
        explained(outcome.blocked),
        [os.fsencode(os.path.join(outcome.root, path)) for path in outcome.ready],
        len(outcome.left),
        outcome.unreached,
    )
