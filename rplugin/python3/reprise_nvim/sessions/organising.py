"""Renaming, marking, exporting and deleting sessions. None of it needs an agent."""

import asyncio
import os
import shutil
from collections.abc import Awaitable, Sequence

from reprise_nvim.agent.errors import AgentError
from reprise_nvim.model import documents
from reprise_nvim.model.errors import RepriseError
from reprise_nvim.model.ids import SessionId
from reprise_nvim.model.rows import Row, provider_session_id_for_history_load
from reprise_nvim.sessions import driver, lifecycle, restore
from reprise_nvim.sessions.hub import Hub
from reprise_nvim.store import rows, search
from reprise_nvim.store.database import Connection, StoreError
from reprise_nvim.store.locks import try_lock


async def set_field(
    hub: Hub, ids: Sequence[SessionId], name: rows.UserField, value: str | bool
) -> None:
    await hub.db.write(rows.set_field, ids, name, value)
    for session in filter(None, map(hub.sessions.get, ids)):
        setattr(session.row, name, value)
        session.changed()
    hub.editor.emit("history_changed")


async def export(hub: Hub, session_id: SessionId, path: str, *, overwrite: bool) -> None:
    session = hub.sessions.get(session_id) or await restore.load(hub, session_id, shown=False)
    await restore.up_to_date(hub, session)
    if not session.row.stored:
        raise RepriseError("This session has no text to export yet.")
    as_json = path.lower().endswith(".json")
    text = (documents.to_json if as_json else documents.to_markdown)(
        session.row, session.transcript.entries
    )

    def write() -> None:
        with open(path, "w" if overwrite else "x", encoding="utf-8", newline="") as file:
            file.write(text)

    try:
        await asyncio.to_thread(write)
    except FileExistsError:
        raise RepriseError(f"{path} exists. :Reprise! export overwrites it.") from None
    except OSError as error:
        raise RepriseError(f"Cannot write {path}: {error.strerror}") from None


async def agents_that_may_delete(hub: Hub, ids: Sequence[SessionId]) -> list[str]:
    """An installed agent that is not running counts: only starting it would tell."""
    names = set()
    for session_id in ids:
        row = await hub.db.read(rows.get, session_id)
        spec = hub.config.agents.get(row.agent) if row and row.provider_id else None
        link = spec and hub.pool.running(spec)
        if spec and (
            link.offers("delete") if link and link.initialized else shutil.which(spec.cmd[0])
        ):
            names.add(spec.name)
    return sorted(names)


async def delete(hub: Hub, ids: Sequence[SessionId], *, on_agent: bool) -> None:
    doomed, locks = [], []
    try:
        for session_id in ids:
            if session := hub.sessions.get(session_id):
                await driver.stop(hub, session)
                restore.unlock(session)
            if (row := await hub.db.read(rows.get, session_id)) is None:
                continue
            if lock := try_lock(hub.config.data_dir, session_id):
                locks.append(lock)
                doomed.append(row)
            else:
                hub.editor.notify(f"“{row.title}” is open in another Neovim: not deleted.", "warn")
        await hub.db.write(_erase, doomed)
    finally:
        for lock in locks:
            lock.release()
    for row in doomed:
        if session := hub.sessions.get(row.id):
            lifecycle.forget(hub, session)
        hub.editor.emit("deleted", id=row.id)
        hub.tasks.spawn(hub.checkpoints.drop(row.id))
    hub.editor.emit("history_changed")
    if on_agent:
        hub.tasks.spawn(_delete_on_agents(hub, doomed))
    if doomed:
        hub.tasks.spawn(_watch_scrub(hub, hub.db.scrub()))


async def _watch_scrub(hub: Hub, scrub: Awaitable[None]) -> None:
    try:
        await scrub
    except StoreError as error:
        cause = error.__cause__ or error
        hub.editor.notify(f"Deleted, but scraps of it may stay in {hub.db.path}: {cause}", "warn")


def _erase(db: Connection, doomed: Sequence[Row]) -> None:
    for row in doomed:
        rows.delete(db, row)
    search.forget(db)


async def _delete_on_agents(hub: Hub, doomed: Sequence[Row]) -> None:
    for row in doomed:
        if (provider_id := provider_session_id_for_history_load(row)) is None:
            continue
        if closing := hub.letting_go.get(row.id):
            await asyncio.shield(closing)
        try:
            async with hub.link(hub.config.agent_for(row), os.path.expanduser("~")) as link:
                if not link.offers("delete"):
                    raise AgentError("it cannot delete sessions.")
                params = {"sessionId": provider_id}
                await link.request("session/delete", params, link.timeouts.request)
        except AgentError as error:
            hub.editor.notify(f"{row.agent} still has “{row.title}”: {error}", "warn")
