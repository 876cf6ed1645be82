"""Reviewing and undoing what turns changed. Lua sends paths in hex: a name may be any bytes."""

import base64
from typing import Literal

from reprise_nvim.checkpoints.values import path_from_hex
from reprise_nvim.editor.client import Client
from reprise_nvim.editor.intents import background, intent
from reprise_nvim.model.fields import Json
from reprise_nvim.model.ids import SessionId
from reprise_nvim.review import comparing, undo
from reprise_nvim.review.holding import holding, settle
from reprise_nvim.review.plan import Consent


@intent
def file_saved(client: Client, path: str) -> None:
    client.app.recorder.note_saved(path_from_hex(path))


@background
async def changed_files(client: Client, id: SessionId, key: int | None, whole: bool | None) -> Json:
    recorder, session = client.app.recorder, client.app.sessions[id]
    await settle(recorder, client.app.attacher, session)
    turns = comparing.choose(recorder, session, key, bool(whole))
    return await comparing.listing(recorder, session, turns)


@background
async def old_contents(
    client: Client, id: SessionId, files: list[Json]
) -> list[bytes | Literal[False]]:
    return await comparing.old_contents(client.app.recorder, client.app.sessions[id], files)


@background
async def undo_(
    client: Client, id: SessionId, consent: Json, key: int | None, file: Json | None
) -> Json:
    """With `file`, one file of a review; with `key`, that entry's turn and all later ones."""
    recorder, session = client.app.recorder, client.app.sessions[id]
    given = Consent.from_data(consent)
    async with holding(recorder, client.app.attacher, session):
        if file:
            path = path_from_hex(file["path"])
            return await undo.revert_file(recorder, session, file["runs"], path, given)
        return await undo.undo(recorder, session, key, given)


@background
async def redo(client: Client, id: SessionId, consent: Json) -> Json:
    recorder, session = client.app.recorder, client.app.sessions[id]
    async with holding(recorder, client.app.attacher, session):
        return await undo.redo(recorder, session, Consent.from_data(consent))


@background
async def revert_hunk(
    client: Client, id: SessionId, runs: list[str], path: str, was: str, now: str, diff: str
) -> None:
    """`was` and `now` are the file's bytes with the hunk and without, in base64."""
    recorder, session = client.app.recorder, client.app.sessions[id]
    hunk = undo.Hunk(path_from_hex(path), base64.b64decode(was), base64.b64decode(now), diff)
    try:
        async with holding(recorder, client.app.attacher, session):
            await undo.revert_hunk(recorder, session, runs, hunk)
    finally:
        client.app.editors.tell.disk_changed()
