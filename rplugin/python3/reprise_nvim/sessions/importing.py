"""Fetching the text of sessions that are only listed so far, so that it can be searched."""

import asyncio
import itertools
from dataclasses import dataclass

from reprise_nvim.agent import quirks
from reprise_nvim.agent.errors import AgentError, AgentRefusedError
from reprise_nvim.agent.link import Link
from reprise_nvim.model.errors import RepriseError
from reprise_nvim.model.rows import Row
from reprise_nvim.sessions import lifecycle, listing, opening, restore
from reprise_nvim.sessions.hub import Hub
from reprise_nvim.store import rows


@dataclass
class _Tally:
    total: int = 0
    stored: int = 0
    problem: str = ""


def start(hub: Hub, cwd: str) -> None:
    if hub.importing and not hub.importing.done():
        raise RepriseError("An import is running. :Reprise import cancel stops it.")
    hub.importing = hub.tasks.spawn(_run(hub, cwd))


def cancel(hub: Hub) -> None:
    if not hub.importing or not hub.importing.cancel():
        raise RepriseError("No import is running.")


async def _run(hub: Hub, cwd: str) -> None:
    """Each session is its own commit, so running it again goes on from where it stopped."""
    tally = _Tally()
    try:
        hub.editor.emit("progress", text="Import: listing sessions")
        for problem in await listing.refresh(hub, cwd):
            hub.editor.notify(problem, "warn")
        waiting = sorted(await hub.db.read(rows.only_listed), key=lambda row: row.agent)
        tally.total = len(waiting)
        for _, group in itertools.groupby(waiting, key=lambda row: row.agent):
            await _import_all(hub, list(group), cwd, tally)
    except asyncio.CancelledError:
        tally.problem = "Cancelled; :Reprise import goes on from here."
    hub.editor.emit("progress", text="")
    summary = f"Imported {tally.stored} of {tally.total} sessions. {tally.problem}"
    if not (tally.total or tally.problem):
        summary = "There is nothing to import."
    hub.editor.notify(summary.strip(), "warn" if tally.problem else "info")
    hub.saver.index_soon()


async def _import_all(hub: Hub, waiting: list[Row], cwd: str, tally: _Tally) -> None:
    """In a process of its own, whose end frees whatever the agent still holds."""
    try:
        async with hub.link(hub.config.agent_for(waiting[0]), cwd, shared=False) as link:
            # Where a load moves a session to the top of the agent's list, the newest goes last.
            oldest_first = quirks.touches_sessions_on_exit(link.initialized)
            for row in reversed(waiting) if oldest_first else waiting:
                try:
                    tally.stored += await _import(hub, row, link)
                except (AgentRefusedError, restore.NoSuchSessionError) as error:
                    tally.problem = f"“{row.title}” failed: {error}"
                hub.editor.emit("progress", text=f"Import: {tally.stored} of {tally.total}")
                hub.editor.emit("history_changed")
    except AgentError as error:
        tally.problem = str(error)


async def _import(hub: Hub, row: Row, link: Link) -> bool:
    session = await restore.load(hub, row.id, shown=False)
    if not await restore.claim(hub, session):
        return False
    try:
        if not session.row.stored:
            await opening.fetch(hub, session, link)
            await hub.saver.flush(session)
    finally:
        restore.unlock(session)
    if row.id in hub.sessions:  # opened meanwhile, when it found our lock and no text
        await lifecycle.open_session(hub, row.id)
    return True
