"""Work that outlives its Neovim."""

import asyncio

from reprise_nvim.editor.client import Client
from reprise_nvim.editor.intents import background, intent
from reprise_nvim.hosts import control
from reprise_nvim.hosts.sockets import Sockets
from reprise_nvim.model.fields import Json
from reprise_nvim.model.ids import SessionId


@intent
async def detach(client: Client, id: SessionId, on: bool) -> None:
    if not on:  # or the quit of an editor that has only watched would end nothing
        client.app.editors.note_use(client, id)
    await client.app.detaching.choose(id, on=on)


@intent
def meet_hosts(client: Client) -> None:
    """Like any intent, it is answered after the first `elsewhere` event, if there is to be one."""


@background
async def check_hosts(client: Client) -> Json:
    data_dir = client.app.config.data_dir
    sessions, problems = await asyncio.to_thread(control.running, data_dir)
    sockets = Sockets(data_dir)
    found = {"folder": str(sockets.folder), "hosts": len(sockets.all())}
    return found | {"sessions": sessions, "problems": problems}
