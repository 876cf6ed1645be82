"""Who may read and write what. The editor does the reading and writing, through its buffers."""

import os
from collections.abc import Callable
from pathlib import Path

from reprise_nvim.model.entries import ToolCall
from reprise_nvim.model.errors import RepriseError
from reprise_nvim.model.fields import Json
from reprise_nvim.model.questions import Choice, Question, yes_or_no
from reprise_nvim.sessions.disk import SAVED_SINCE
from reprise_nvim.sessions.editors import Editors
from reprise_nvim.sessions.session import Session
from reprise_nvim.sessions.workspace import Workspace

UNIQUE_ID_LENGTH = 20

_CONSENT = [
    Choice("yes", "Allow", "allow_once"),
    Choice("always", "Allow, and do not ask again for this file", "allow_always"),
    Choice("no", "Refuse", "reject_once"),
]


class Files:
    def __init__(
        self, session: Session, editors: Editors, other_folders: Callable[[], list[str]]
    ) -> None:
        self._session, self._editor = session, editors.ask(session.id)
        self._other_folders, self._began_in = other_folders, Workspace(session.workspace.root)
        self._seen: dict[str, Json] = {}  # by path: see lua/reprise/files/versions.lua
        self._saves, self._saves_seen = editors.saves, dict[str, int]()
        self._granted: set[tuple[str, str]] = set()  # a verb, and a file outside the roots

    async def read(self, path: str, lines: slice) -> str | None:
        path, file = os.path.realpath(path), None
        if os.path.exists(path) or self._is_free("Read", path):  # else there is nothing to guard
            file = await self._editor.read_file(path=await self._allowed(path, None))
        if file is None:
            self._see(path, {"digest": ""})
            # Kimi takes any error about its plan, until that is written, for a failure.
            return "" if self._is_the_agents_own(path) else None
        *ended, last = file["content"].split("\n")
        content = "".join([*(line + "\n" for line in ended), last][lines])
        if content == file["content"]:
            self._see(path, file["version"])
        elif path not in self._seen:
            # A part shows neither all unsaved edits, nor all that was saved since the last read.
            self._see(path, {key: file["version"][key] for key in ("digest", "saves")})
        return content

    def _see(self, path: str, version: Json) -> None:
        self._seen[path], self._saves_seen[path] = version, self._saves[path]

    async def write(self, path: str, content: str) -> None:
        if self._session.only_answers and not self._is_the_agents_own(os.path.realpath(path)):
            raise RepriseError("This is an edit in place. Answer with the new lines instead.")
        path = await self._allowed(path, content)
        seen, saves = self._seen.get(path, {}), self._saves_seen.get(path)
        while True:
            if saves not in (None, self._saves[path]):  # maybe in an editor that has gone since
                seen = {**seen, "saves": SAVED_SINCE}
            outcome = await self._editor.write_file(path=path, text=content, seen=seen)
            if "written" in outcome:
                break
            seen, saves = outcome["unseen"], self._saves[path]
            await self._confirm(path, content, unsaved="edits" in seen)
        self._session.state.on_edit(path)
        if path in self._seen:  # else the agent reads the disk itself, and we cannot tell when
            self._see(path, outcome["written"])

    async def _confirm(self, path: str, content: str, *, unsaved: bool) -> None:
        work = "unsaved edits" if unsaved else "newly saved edits"
        title = f"Replace your {work}? The agent has not read them."
        replace = "Replace them (u brings them back)" if unsaved else "Replace them"
        question = yes_or_no(title, "", replace, "Refuse")
        question.call = await self._edit(path, content)
        if not await self._session.questions.confirm(question):
            raise RepriseError(f"{path} has {work} in the editor. Read it again first.")

    async def _allowed(self, path: str, content: str | None) -> str:
        """The real path, if the agent may read it, or given `content` write it."""
        real, verb = os.path.realpath(path), "Read" if content is None else "Write"
        if self._began_in.holds(real, ()) and not self._began_in.exists:
            raise RepriseError(f"The folder {self._began_in.folder} has been moved or removed.")
        if self._is_free(verb, real):
            return real
        question = Question(f"{verb} a file outside this session's folders?", _CONSENT)
        if content is None:
            question.detail = real
        else:
            question.call = await self._edit(real, content)
        choice = await self._session.questions.ask(question)
        if not choice or choice.id == "no":
            raise RepriseError(f"The user did not allow access to {path}, outside the session.")
        if choice.id == "always":
            self._granted.add((verb, real))
        return real

    def _is_free(self, verb: str, real: str) -> bool:
        workspace = self._session.workspace
        project = _work_tree(workspace.root) if verb == "Read" else []
        inside = workspace.holds(real, [*self._other_folders(), *project])
        return inside or (verb, real) in self._granted or self._is_the_agents_own(real)

    def _is_the_agents_own(self, real: str) -> bool:
        """In a folder named after the session, where it keeps its plan and the like."""
        name = self._session.row.provider_id or ""
        return len(name) >= UNIQUE_ID_LENGTH and name in Path(real).parts[:-1]

    async def _edit(self, path: str, content: str) -> ToolCall:
        """A write as a diff, for the user to judge."""
        file = await self._editor.read_file(path=path)
        old = file and file["content"]
        return ToolCall(diffs=[{"path": path, "old": old, "new": content, "line": 1}])


def _work_tree(root: str) -> list[str]:
    """The repository around a folder, if any. One that holds the home folder is no project."""
    for folder in (Path(root), *Path(root).parents):
        if os.path.isfile(folder / ".git") or os.path.isfile(folder / ".git/HEAD"):
            return [] if Path.home().resolve().is_relative_to(folder) else [str(folder)]
    return []
