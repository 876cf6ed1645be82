"""`fs/*`: who may read and write what. lua/reprise/files.lua does the reading and writing."""

import os

from reprise_nvim.agent import quirks
from reprise_nvim.agent.errors import INVALID_PARAMS, NOT_FOUND, RefusalError
from reprise_nvim.agent.link import Link
from reprise_nvim.model import fields
from reprise_nvim.model.entries import ToolCall
from reprise_nvim.model.fields import Json
from reprise_nvim.model.questions import Choice, Question, yes_or_no
from reprise_nvim.sessions.hub import Hub
from reprise_nvim.sessions.session import Session

_CONSENT = [
    Choice("yes", "Allow", "allow_once"),
    Choice("always", "Allow, and do not ask again for this file", "allow_always"),
    Choice("no", "Refuse", "reject_once"),
]


class Files:
    def __init__(self, hub: Hub, session: Session, link: Link) -> None:
        self._editor, self._session, self._link = hub.editor, session, link
        self._seen: dict[str, Json] = {}  # by path: see lua/reprise/files/versions.lua
        self._granted: set[tuple[str, str]] = set()  # a verb, and a file outside the roots

    async def read(self, params: Json) -> Json:
        path = await self._allowed(params, None)
        file = await self._editor.call("read_file", path=path)
        if file is None:
            self._seen[path] = {"digest": ""}
            if quirks.reads_missing_files(self._link.initialized):
                return {"content": ""}
            raise RefusalError(f"No such file: {path}", NOT_FOUND)
        *lines, last = file["content"].split("\n")
        first = max(1, fields.integer(params, "line") or 1) - 1
        limit = fields.integer(params, "limit")
        wanted = [*(line + "\n" for line in lines), last][first:]
        content = "".join(wanted if limit is None else wanted[: max(0, limit)])
        if content == file["content"]:
            self._seen[path] = file["version"]
        else:  # a part shows neither all unsaved edits, nor all that was saved since the last read
            self._seen.setdefault(path, {key: file["version"][key] for key in ("digest", "saves")})
        return {"content": content}

    async def write(self, params: Json) -> Json:
        if not isinstance(params.get("content"), str):
            raise RefusalError("`content` must be a string", INVALID_PARAMS)
        content = fields.text(params, "content")
        path = await self._allowed(params, content)
        seen = self._seen.get(path, {})
        while True:
            outcome = await self._editor.call("write_file", path=path, text=content, seen=seen)
            if "written" in outcome:
                break
            seen = outcome["unseen"]
            await self._confirm(path, content, unsaved="edits" in seen)
        if path in self._seen:  # else the agent reads the disk itself, and we cannot tell when
            self._seen[path] = outcome["written"]
        return {}

    async def _confirm(self, path: str, content: str, *, unsaved: bool) -> None:
        work = "unsaved edits" if unsaved else "newly saved edits"
        title = f"Replace your {work}? The agent has not read them."
        replace = "Replace them (u brings them back)" if unsaved else "Replace them"
        question = yes_or_no(title, "", replace, "Refuse")
        question.call = await self._edit(path, content)
        choice = await self._session.ask(question)
        if not choice or choice.id != "yes":
            raise RefusalError(f"{path} has {work} in the editor. Read it again first.")

    async def _allowed(self, params: Json, content: str | None) -> str:
        """The real path, if the agent may read it, or given `content` write it."""
        path = fields.text(params, "path")
        if not os.path.isabs(path) or "\0" in path:
            raise RefusalError(f"The path must be absolute: {path!r}", INVALID_PARAMS)
        real, verb = os.path.realpath(path), "Read" if content is None else "Write"
        roots = map(
            os.path.realpath, (self._session.row.cwd, *self._link.spec.additional_directories)
        )
        inside = any(os.path.commonpath((root, real)) == root for root in roots)
        if inside or (verb, real) in self._granted:
            return real
        question = Question(f"{verb} a file outside this session's folders?", _CONSENT)
        if content is None:
            question.detail = real
        else:
            question.call = await self._edit(real, content)
        choice = await self._session.ask(question)
        if not choice or choice.id == "no":
            raise RefusalError(f"The user did not allow access to {path}, outside the session.")
        if choice.id == "always":
            self._granted.add((verb, real))
        return real

    async def _edit(self, path: str, content: str) -> ToolCall:
        """A write as a diff, for the user to judge."""
        file = await self._editor.call("read_file", path=path)
        return ToolCall(diffs=[{"path": path, "old": file and file["content"], "new": content}])
