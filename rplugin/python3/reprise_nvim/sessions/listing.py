"""Merging the agents' own session lists into the history."""

import asyncio
import re
from datetime import datetime, timezone

from reprise_nvim.agent import quirks
from reprise_nvim.agent.errors import AgentError
from reprise_nvim.agent.link import Link
from reprise_nvim.agent.spec import AgentSpec
from reprise_nvim.model import fields
from reprise_nvim.model.errors import RepriseError
from reprise_nvim.model.fields import Json
from reprise_nvim.model.ids import ProviderSessionId
from reprise_nvim.model.rows import Listed
from reprise_nvim.sessions import restore
from reprise_nvim.sessions.binding import title_of
from reprise_nvim.sessions.hub import Hub
from reprise_nvim.store import rows

MAX_PAGES = 10_000
ROWS_PER_WRITE = 500


async def refresh(hub: Hub, cwd: str) -> list[str]:
    """Ask every agent that matters. Return a line for each that failed."""
    names = [*hub.config.listed, *await hub.db.read(rows.agents_with_rows)]
    specs: dict[str, AgentSpec] = {}
    for name in names:
        if spec := hub.config.agents.get(name):
            specs.setdefault(spec.history, spec)
    problems = await asyncio.gather(*(_refresh(hub, spec, cwd) for spec in specs.values()))
    for session in list(hub.sessions.values()):
        if row := await hub.db.read(rows.get, session.row.id):
            restore.take_marks(session, row)
    hub.saver.index_soon()
    return [problem for problem in problems if problem]


async def _refresh(hub: Hub, spec: AgentSpec, cwd: str) -> str:
    try:
        async with hub.link(spec, cwd) as link:
            if link.offers("list"):
                await _follow_pages(hub, link, {})
                if quirks.lists_only_its_project(link.initialized):
                    await _follow_pages(hub, link, {"cwd": cwd})
    except RepriseError as error:
        return f"Could not list the sessions of {spec.name}: {error}"
    return ""


async def _follow_pages(hub: Hub, link: Link, params: Json) -> None:
    """A page can be empty, rows can repeat, and so can a cursor."""
    cursors: set[str] = set()
    spec = link.spec
    while len(cursors) < MAX_PAGES:
        page = await link.request("session/list", params, link.timeouts.request)
        listed = [item for item in map(_listed, fields.children(page, "sessions")) if item]
        for start in range(0, len(listed), ROWS_PER_WRITE):
            some = listed[start : start + ROWS_PER_WRITE]
            if await hub.db.write(rows.merge_listing, spec.name, spec.history, some):
                hub.editor.emit("history_changed")
        cursor = fields.text(page, "nextCursor")
        if not cursor or cursor in cursors:
            return
        cursors.add(cursor)
        params = {**params, "cursor": cursor}
    raise AgentError(f"its list did not end after {MAX_PAGES:,} pages.")


def _listed(info: Json) -> Listed | None:
    provider_id = ProviderSessionId(fields.text(info, "sessionId"))
    updated = _seconds(fields.text(info, "updatedAt"))
    listed = Listed(provider_id, fields.text(info, "cwd"), title_of(info), updated)
    return listed if provider_id else None


def _seconds(iso: str) -> float:
    # Python 3.10 reads neither "Z" nor a fraction that is not three or six digits long.
    iso = re.sub(r"\.(\d+)", lambda found: f".{found[1]:0<6.6}", iso.replace("Z", "+00:00"))
    try:
        moment = datetime.fromisoformat(iso)
    except ValueError:
        return 0.0
    return moment.replace(tzinfo=moment.tzinfo or timezone.utc).timestamp()
