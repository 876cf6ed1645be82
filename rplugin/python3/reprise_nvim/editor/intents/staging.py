"""Staging what a review has kept. Lua cuts the hunks, so it reads the index, and then writes it."""

from __future__ import annotations

import base64
import os
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from reprise_nvim.checkpoints.values import path_from_hex
from reprise_nvim.editor.client import Client
from reprise_nvim.editor.intents import background
from reprise_nvim.model.fields import Json
from reprise_nvim.model.ids import SessionId
from reprise_nvim.model.merges import place_of
from reprise_nvim.review import places
from reprise_nvim.review.recording import call

if TYPE_CHECKING:
    from reprise_nvim.review.staging import File


@dataclass
class InIndex:
    """How one file fared."""

    problem: str | None = None
    oid: str | None = None
    text: bytes | None = None
    changed: bool | None = None


@background
async def read_index(client: Client, id: SessionId, files: list[Json]) -> list[InIndex]:
    """For text files of a listing."""

    def read(_: Json, file: File, source: File | None, old: bytes | None) -> InIndex:
        base = source if source and not file.entry else file
        if not base.entry:
            return InIndex("was not tracked")
        return InIndex(oid=base.entry.oid, text=base.text(like=old or b""))

    return await _each(client, id, files, read)


@background
async def write_index(client: Client, id: SessionId, files: list[Json]) -> list[InIndex]:
    """A file with `text`, in base64, gets that instead of the blob `oid`. Any other goes whole."""
    from reprise_nvim.review import staging

    def write(asked: Json, file: File, source: File | None, old: bytes | None) -> InIndex:
        if "text" not in asked:
            return InIndex(changed=staging.stage_whole(file, source, old, exists=asked["exists"]))
        text, mode = base64.b64decode(asked["text"]), asked["with_mode"]
        return InIndex(changed=staging.stage_text(file, source, asked["oid"], text, with_mode=mode))

    return await _each(client, id, files, write)


async def _each(
    client: Client,
    id: SessionId,
    files: Sequence[Json],
    work: Callable[[Json, File, File | None, bytes | None], InIndex],
) -> list[InIndex]:
    from reprise_nvim.review.staging import File, NotStagedError

    session = client.app.sessions[id]
    stores = places.stores(client.app.recorder, session)
    variables = client.app.workspaces.at(session.row.cwd, id).environment.variables

    def one(asked: Json) -> InIndex:
        path, was = path_from_hex(asked["id"]), path_from_hex(asked.get("source") or asked["id"])
        store = stores[place_of(asked["snapshot"])]
        root = Path(store.root)
        [old] = store.read(asked["snapshot"], [was], sys.maxsize)
        try:
            moved = was != path and not os.path.lexists(root / was)
            source = File(root / was, variables) if moved else None
            return work(asked, File(root / path, variables), source, old)
        except NotStagedError as error:
            return InIndex(str(error))
        except OSError as error:
            return InIndex(error.strerror)

    return await call(lambda: list(map(one, files)))
