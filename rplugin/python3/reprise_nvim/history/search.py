"""Rows for the picker and the Lua API. They need no editor or agent."""

from dataclasses import replace

from reprise_nvim.history.found import Row, describe
from reprise_nvim.model.ids import SessionId
from reprise_nvim.sessions.storage import Storage
from reprise_nvim.store import listing


async def find(
    storage: Storage, wanted: listing.Filter, keep: SessionId | None = None
) -> list[Row]:
    """`keep` is the picker's selected row: it stays, even if new rows push it past the limit."""
    if wanted.query.strip():
        await storage.index_for_search()
    found = await storage.db.read(listing.find, wanted)
    if keep and len(found) == wanted.limit and all(each.row.id != keep for each in found):
        everything = await storage.db.read(listing.find, replace(wanted, limit=None))
        found += [each for each in everything if each.row.id == keep]
    return [describe(each, wanted.query) for each in found]
