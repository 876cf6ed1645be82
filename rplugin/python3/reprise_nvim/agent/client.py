"""An agent as ACP version 1 presents it. `Channel` has what concerns a single session."""

import os
import re
from collections.abc import AsyncIterator
from datetime import datetime, timezone
from typing import Literal

from reprise_nvim.agent import quirks
from reprise_nvim.agent.errors import AgentError
from reprise_nvim.agent.link import Link
from reprise_nvim.model import fields
from reprise_nvim.model.fields import Json
from reprise_nvim.model.ids import ProviderSessionId
from reprise_nvim.model.rows import Listed
from reprise_nvim.model.version import VERSION

MAX_PAGES = 10_000
INITIALIZE = {
    "protocolVersion": 1,
    "clientInfo": {"name": "reprise.nvim", "version": VERSION},
    "clientCapabilities": {
        "fs": {"readTextFile": True, "writeTextFile": True},
        "terminal": True,
        "session": {"compaction": {}, "notices": {}, "configOptions": {"boolean": {}}},
        "subagents": {},
        "plan": {},
        "auth": {"terminal": True},
        "elicitation": {"form": {}, "url": {}},
        "_meta": {"terminal-auth": True, "terminal_output_delta": True},
    },
}

Ability = Literal["load", "resume", "list", "fork", "close", "delete", "title", "read", "steer"]


class AgentClient(Link):
    initialized: Json | None = None

    async def start(self) -> None:
        await super().start()
        self.initialized = await self.request("initialize", INITIALIZE, self.timeouts.start)
        if (version := self.initialized.get("protocolVersion")) != 1:
            shown = fields.readable(version)[:20]
            raise AgentError(f"{self.spec.name} speaks ACP version {shown}; we need version 1.")
        if quirks.must_read_the_disk(self.about):  # only its answer tells us who it is
            ours = {**fields.child(INITIALIZE, "clientCapabilities"), "fs": {"writeTextFile": True}}
            again = {**INITIALIZE, "clientCapabilities": ours}
            await self.request("initialize", again, self.timeouts.start)

    @property
    def about(self) -> Json:
        return self.initialized or {}

    @property
    def capabilities(self) -> Json:
        return fields.child(self.about, "agentCapabilities")

    @property
    def product(self) -> str:
        info = fields.child(self.about, "agentInfo")
        return fields.one_line(f"{fields.text(info, 'name')} {fields.text(info, 'version')}")

    @property
    def pins_folders(self) -> bool:
        return quirks.pins_folders(self.about)

    @property
    def touches_sessions_for(self) -> float:
        return quirks.touches_sessions_for(self.about)

    def offers(self, ability: Ability) -> bool:
        if ability == "load":
            return self.capabilities.get("loadSession") is True
        if ability in ("read", "steer"):
            return quirks.has_extension(self.about, ability)
        offered = fields.child(self.capabilities, "sessionCapabilities").get(ability)
        return offered is not None and offered is not False

    def unsupported(self) -> list[str]:
        """What the user configured for its sessions, and it cannot take."""
        return self.spec.unsupported(self.capabilities)

    def refusal(self) -> str:
        """What to tell the user, if it takes servers and then does not start them."""
        names = ["`recall`"] * bool(self.spec.recall)
        names += [f"the MCP server {s['name']}" for s in self.spec.mcp_servers if "command" in s]
        if not (names and quirks.refuses_stdio_servers(self.about)):
            return ""
        return (
            f"{self.spec.name} goes without {', '.join(names)}: it refuses stdio servers from "
            "an editor. Add them to its own MCP settings; see :help reprise-recall."
        )

    async def delete(self, provider_id: ProviderSessionId) -> None:
        if not self.offers("delete"):
            raise AgentError("it cannot delete sessions.")
        await self.request("session/delete", {"sessionId": provider_id}, self.timeouts.request)

    async def rename(self, provider_id: ProviderSessionId, title: str) -> None:
        params = {"sessionId": provider_id, "title": title}
        await self.request("session/set_title", params, self.timeouts.request)

    async def sessions(self, cwd: str) -> AsyncIterator[list[Listed]]:
        """Page by page. Some agents list only where they started, unless given a folder."""
        if not self.offers("list"):
            return
        covered = {self.spec.folder}
        async for page in self._pages({}):
            covered.update(each.cwd for each in page)
            yield page
        if cwd not in covered:
            async for page in self._pages({"cwd": cwd}):
                yield page

    async def _pages(self, params: Json) -> AsyncIterator[list[Listed]]:
        """A page can be empty, rows can repeat, and so can a cursor."""
        cursors: set[str] = set()
        while len(cursors) < MAX_PAGES:
            page = await self.request("session/list", params, self.timeouts.request)
            infos = fields.children(page, "sessions")
            listed = (_listed(info) for info in infos if not quirks.had_no_prompt(self.about, info))
            yield [each for each in listed if each.provider_id]
            cursor = fields.text(page, "nextCursor")
            if not cursor or cursor in cursors:
                return
            cursors.add(cursor)
            params = {**params, "cursor": cursor}
        raise AgentError(f"its list did not end after {MAX_PAGES:,} pages.")


def _listed(info: Json) -> Listed:
    provider_id = ProviderSessionId(fields.text(info, "sessionId"))
    updated = _seconds(fields.text(info, "updatedAt"))
    folders = tuple(filter(os.path.isabs, fields.strings(info, "additionalDirectories")))
    return Listed(provider_id, fields.text(info, "cwd"), quirks.title_of(info), updated, folders)


def _seconds(iso: str) -> float:
    # Python 3.10 reads neither "Z" nor a fraction that is not three or six digits long.
    iso = re.sub(r"\.(\d+)", lambda found: f".{found[1]:0<6.6}", iso.replace("Z", "+00:00"))
    try:
        moment = datetime.fromisoformat(iso)
    except ValueError:
        return 0.0
    return moment.replace(tzinfo=moment.tzinfo or timezone.utc).timestamp()
