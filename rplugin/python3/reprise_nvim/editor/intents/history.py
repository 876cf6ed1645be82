"""Finding and organising stored sessions."""

from reprise_nvim.editor.registry import background, intent
from reprise_nvim.model import fields
from reprise_nvim.model.fields import Json
from reprise_nvim.model.ids import SessionId
from reprise_nvim.model.settings import Value
from reprise_nvim.sessions import (
    finding,
    importing,
    listing,
    organising,
)
from reprise_nvim.sessions.hub import Hub
from reprise_nvim.store import rows
from reprise_nvim.store.database import Connection
from reprise_nvim.store.listing import Filter


@background
async def find(
    hub: Hub, wanted: Json, refresh_in: str | None = None, keep: SessionId | None = None
) -> list[Json]:
    for problem in await listing.refresh(hub, refresh_in) if refresh_in else ():
        hub.editor.notify(problem, "warn")
    wanted.setdefault("archived", None)
    return await finding.find(hub, Filter(**wanted), keep)


@background
async def agents_with_rows(hub: Hub) -> list[str]:
    return sorted(await hub.db.read(rows.agents_with_rows))


@background
async def refresh(hub: Hub, cwd: str) -> list[str]:
    return await listing.refresh(hub, cwd)


@background
async def preview(hub: Hub, id: SessionId, query: str, hit: int | None = None) -> Json:
    return await finding.preview(hub, id, hit, query)


@intent
async def set_field(hub: Hub, ids: list[SessionId], name: rows.UserField, value: Value) -> None:
    value = fields.one_line(value) if isinstance(value, str) else value
    await organising.set_field(hub, ids, name, value)


@intent
async def export(hub: Hub, id: SessionId, path: str, overwrite: bool) -> None:
    await organising.export(hub, id, path, overwrite=overwrite)


@intent
async def agents_that_may_delete(hub: Hub, ids: list[SessionId]) -> list[str]:
    return await organising.agents_that_may_delete(hub, ids)


@intent
async def delete(hub: Hub, ids: list[SessionId], on_agent: bool) -> None:
    await organising.delete(hub, ids, on_agent=on_agent)


@intent
def import_(hub: Hub, cwd: str) -> None:
    importing.start(hub, cwd)


@intent
def cancel_import(hub: Hub) -> None:
    importing.cancel(hub)


@intent
async def check_store(hub: Hub) -> Json:
    return {"path": str(hub.db.path), "sessions": await hub.db.write(_count_rows)}


def _count_rows(db: Connection) -> int:
    count: int = db.execute("SELECT count(*) FROM sessions").fetchone()[0]
    return count
