"""Reviewing and undoing what turns changed. Lua sends paths in hex: a name may be any bytes."""

import base64

from reprise_nvim.checkpoints.values import path_from_hex
from reprise_nvim.editor.registry import background, intent
from reprise_nvim.model.fields import Json
from reprise_nvim.model.ids import SessionId
from reprise_nvim.sessions import review, undo, undo_lock
from reprise_nvim.sessions.hub import Hub
from reprise_nvim.sessions.undo_plan import Consent


@intent
def file_saved(hub: Hub, path: str) -> None:
    hub.checkpoints.note_saved(path_from_hex(path))


@intent
async def settle_changes(hub: Hub, id: SessionId) -> None:
    await undo_lock.settle(hub, hub.session(id))


@background
async def changed_files(
    hub: Hub, id: SessionId, key: int | None = None, whole: bool = False
) -> Json:
    session = hub.session(id)
    return await review.listing(hub, session, review.choose(hub, session, key, whole))


@background
async def old_contents(hub: Hub, id: SessionId, files: list[Json]) -> list[bytes | bool]:
    return await review.old_contents(hub, hub.session(id), files)


@intent
async def undo_(
    hub: Hub, id: SessionId, consent: Json, key: int | None = None, file: Json | None = None
) -> Json:
    """With `file`, one file of a review; with `key`, that entry's turn and all later ones."""
    async with undo_lock.holding(hub, hub.session(id)) as session:
        given = Consent.from_data(consent)
        if file:
            return await undo.revert_file(
                hub, session, file["runs"], path_from_hex(file["path"]), given
            )
        return await undo.undo(hub, session, key, given)


@intent
async def redo(hub: Hub, id: SessionId, consent: Json) -> Json:
    async with undo_lock.holding(hub, hub.session(id)) as session:
        return await undo.redo(hub, session, Consent.from_data(consent))


@intent
async def revert_hunk(
    hub: Hub, id: SessionId, runs: list[str], path: str, was: str, now: str, diff: str
) -> None:
    """`was` and `now` are the file's bytes with the hunk and without, in base64."""
    hunk = undo.Hunk(path_from_hex(path), base64.b64decode(was), base64.b64decode(now), diff)
    async with undo_lock.holding(hub, hub.session(id)) as session:
        await undo.revert_hunk(hub, session, runs, hunk)
