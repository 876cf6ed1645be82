"""Bringing a project the sessions that it had under another path."""

import asyncio
import os
from dataclasses import dataclass

from reprise_nvim.model.errors import RepriseError
from reprise_nvim.sessions.editors import Editors
from reprise_nvim.sessions.registry import Registry
from reprise_nvim.sessions.storage import Storage
from reprise_nvim.store import homes, rows
from reprise_nvim.store.projects import locate


@dataclass
class Mover:
    storage: Storage
    sessions: Registry
    editors: Editors

    async def follow(self, cwd: str) -> None:
        if await self.storage.follow(cwd):
            await self._tell_open_sessions()

    async def gone(self, cwd: str, *, unasked: bool) -> list[homes.Project]:
        """The projects that this one may once have been, namesakes first.

        The user who has not asked hears only of new ones, and only in a project with no sessions.
        """
        here = locate(cwd).project
        known = await self.storage.db.read(homes.projects)
        if unasked:
            if any(project.path == here for project in known):
                return []
            declined = await self.storage.db.read(homes.unrelated, here)
            known = [project for project in known if project.path not in declined]
        gone = await asyncio.to_thread(lambda: [p for p in known if not os.path.isdir(p.path)])
        return sorted(gone, key=lambda each: os.path.basename(each.path) != os.path.basename(here))

    async def move(self, old: str, cwd: str) -> int:
        if os.path.isdir(old):
            raise RepriseError(f"{old} is there again, so its sessions stay with it.")
        moved = await self.storage.db.write(homes.apply, [homes.Move(old, locate(cwd).project)])
        await self._tell_open_sessions()
        self.editors.tell.history_changed()
        return moved

    async def _tell_open_sessions(self) -> None:
        self.storage.tasks.spawn(self.sessions.attacher.worktrees.follow_projects())
        for session in list(self.sessions.open.values()):
            if row := await self.storage.db.read(rows.get, session.id):
                session.record.take_marks(row)
