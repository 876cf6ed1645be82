"""Reading a transcript: its width, its folds and colours, and what it refers to."""

import asyncio
from dataclasses import replace

from reprise_nvim.editor.client import Client
from reprise_nvim.editor.intents import background, intent
from reprise_nvim.model.errors import RepriseError
from reprise_nvim.model.ids import SessionId
from reprise_nvim.sessions import places
from reprise_nvim.view import libraries


@intent
def resize(client: Client, shown: SessionId, width: int) -> None:
    """It is in no session's lane, so that it is known before one that is opening is drawn."""
    client.width = width
    if view := client.views.get(shown):
        view.style = replace(view.style, width=width)
        client.changed(shown)


@intent
def toggle_run(client: Client, id: SessionId, key: int) -> None:
    if (view := client.views.get(id)) and (entry := view.session.transcript.by_key(key)):
        view.follow().toggle_run(entry)
        client.changed(id)


@background
async def colours(client: Client, language: str, code: str) -> list[list[int | str]]:
    def work() -> list[list[int | str]]:
        from reprise_nvim.view.colours import colours

        return colours(language, code)

    return [] if libraries.missing() else await asyncio.to_thread(work)


@background
async def files_named(client: Client, id: SessionId, name: str) -> list[str]:
    session = client.app.sessions[id]
    touched = places.touched(session.transcript.entries)
    return await asyncio.to_thread(places.files_named, name, session.row.cwd, touched)


@intent
def image(client: Client, id: SessionId, key: int, index: int) -> str:
    """As a `data:` address."""
    entry = client.app.sessions[id].transcript.by_key(key)
    if not (entry and index < len(entry.images) and entry.images[index]["data"]):
        raise RepriseError("This image was not kept.")
    return "data:{mime};base64,{data}".format(**entry.images[index])
