"""Finding and organising stored sessions."""

from reprise_nvim.editor.client import Client
from reprise_nvim.editor.intents import after_all, background, intent
from reprise_nvim.history import preview as previews
from reprise_nvim.history import search
from reprise_nvim.history.found import Row
from reprise_nvim.history.keeping import StoreHealth
from reprise_nvim.model import documents, fields
from reprise_nvim.model.fields import Json
from reprise_nvim.model.ids import SessionId
from reprise_nvim.store import homes, rows
from reprise_nvim.store.listing import Filter


@after_all
async def find(
    client: Client, wanted: Filter, refresh_in: str | None, keep: SessionId | None
) -> list[Row]:
    for problem in await client.app.sync.refresh(refresh_in) if refresh_in else ():
        client.app.editors.notify(problem)
    await client.app.sessions.flush()
    if wanted.cwd:
        await client.app.mover.follow(wanted.cwd)
    return await search.find(client.app.storage, wanted, keep)


@background
async def conversations(client: Client, words: str, cwd: str, but: str, limit: int) -> list[Json]:
    """Those that a prompt could mention."""
    from reprise_nvim.store import titles

    found = await client.app.db.read(titles.matching, words, cwd, but, limit)
    return [documents.describe(row) for row in found]


@after_all
async def ids_starting_with(client: Client, start: str) -> list[SessionId]:
    """Two at most."""
    from reprise_nvim.store import titles

    return [row.id for row in await client.app.db.read(titles.starting_with, start)]


@after_all
async def agents_with_rows(client: Client) -> list[str]:
    return sorted(await client.app.db.read(rows.agents_with_rows))


@after_all
async def refresh(client: Client, cwd: str) -> list[str]:
    return await client.app.sync.refresh(cwd)


@background
async def preview(client: Client, id: SessionId, query: str, hit: int | None, width: int) -> Json:
    return await previews.preview(client.app.db, id, hit, query, client.style(width))


@intent
async def set_field(
    client: Client, ids: list[SessionId], name: rows.UserField, value: str | bool
) -> None:
    value = fields.one_line(value) if isinstance(value, str) else value
    await client.app.organiser.mark(ids, name, value)


@background
async def export(client: Client, id: SessionId, path: str, overwrite: bool) -> None:
    await client.app.organiser.export(id, path, overwrite=overwrite)


@background
async def agents_that_may_delete(client: Client, ids: list[SessionId]) -> list[str]:
    return await client.app.organiser.agents_that_may_delete(ids)


@intent
async def delete(client: Client, ids: list[SessionId], on_agent: bool) -> None:
    """One that another Neovim works in is not taken from under it."""
    app, unused = client.app, []
    for each in ids:
        others = (editor for editor in app.editors.owners(each) if editor is not client)
        if any(editor.shows(each) for editor in others):
            text = f"“{app.sessions[each].row.title}” is open in another Neovim: not deleted."
            client.tell.notify(text=text, level="warn")
        else:
            unused.append(each)
    await app.organiser.delete(unused, on_agent=on_agent)


@intent
def import_(client: Client, cwd: str) -> None:
    client.app.sync.start_import(cwd)


@intent
def cancel_import(client: Client) -> None:
    client.app.sync.cancel_import()


@after_all
async def gone_projects(client: Client, cwd: str, unasked: bool) -> list[homes.Project]:
    await client.app.mover.follow(cwd)
    return await client.app.mover.gone(cwd, unasked=unasked)


@after_all
async def relocate(client: Client, old: str, cwd: str) -> int:
    return await client.app.mover.move(old, cwd)


@background
async def set_unrelated(client: Client, cwd: str, paths: list[str]) -> None:
    await client.app.db.write(homes.set_unrelated, cwd, paths)


@after_all
async def back_up(client: Client, path: str | None, overwrite: bool) -> str:
    return await client.app.keeper.back_up(path, overwrite=overwrite)


@background
async def recover(client: Client) -> str:
    report = await client.app.keeper.recover()
    await client.app.take_outbox()
    return report


@after_all
async def check_store(client: Client) -> StoreHealth:
    return await client.app.keeper.health()
