"""`fs/*`: who may read and write what. lua/reprise/files.lua does the reading and writing."""

import os

from reprise_nvim.agent import quirks
from reprise_nvim.agent.errors import INVALID_PARAMS, NOT_FOUND, RefusalError
from reprise_nvim.agent.link import Link
from reprise_nvim.model import fields
from reprise_nvim.model.fields import Json
from reprise_nvim.model.questions import yes_or_no
from reprise_nvim.sessions.hub import Hub
from reprise_nvim.sessions.session import Session


class Files:
    def __init__(self, hub: Hub, session: Session, link: Link) -> None:
        self._editor, self._session, self._link = hub.editor, session, link
        self._read: dict[str, str] = {}  # the version of each buffer that the agent has seen whole

    async def read(self, params: Json) -> Json:
        path = await self._allowed(params, "Read")
        file = await self._editor.call("read_file", path=path)
        if file is None:
            if quirks.reads_missing_files(self._link.initialized):
                return {"content": ""}
            raise RefusalError(f"No such file: {path}", NOT_FOUND)
        *lines, last = file["content"].split("\n")
        first = max(1, fields.integer(params, "line") or 1) - 1
        limit = fields.integer(params, "limit")
        wanted = [*(line + "\n" for line in lines), last][first:]
        content = "".join(wanted if limit is None else wanted[: max(0, limit)])
        if content == file["content"]:
            self._read[path] = file["version"]
        return {"content": content}

    async def write(self, params: Json) -> Json:
        if not isinstance(params.get("content"), str):
            raise RefusalError("`content` must be a string", INVALID_PARAMS)
        path, content = await self._allowed(params, "Write"), fields.text(params, "content")
        seen = self._read.get(path, "")
        while unseen := await self._editor.call("write_file", path=path, text=content, seen=seen):
            title = "Replace your unsaved edits? The agent has not read them."
            if not await self._consent(title, path, "Replace them (u brings them back)"):
                raise RefusalError(f"{path} has unsaved edits in the editor. Read it again first.")
            seen = unseen
        return {}

    async def _allowed(self, params: Json, verb: str) -> str:
        path = fields.text(params, "path")
        if not os.path.isabs(path) or "\0" in path:
            raise RefusalError(f"The path must be absolute: {path!r}", INVALID_PARAMS)
        real = os.path.realpath(path)
        roots = map(
            os.path.realpath, (self._session.row.cwd, *self._link.spec.additional_directories)
        )
        inside = any(os.path.commonpath((root, real)) == root for root in roots)
        title = f"{verb} a file outside this session's folders?"
        if not inside and not await self._consent(title, real, "Allow"):
            raise RefusalError(f"The user did not allow access to {path}, outside the session.")
        return real

    async def _consent(self, title: str, path: str, yes: str) -> bool:
        choice = await self._session.ask(yes_or_no(title, path, yes, "Refuse"))
        return choice is not None and choice.id == "yes"
