"""Who may read and write what. The editor does the reading and writing, through its buffers."""

import asyncio
import contextlib
import math
import os
import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from reprise_nvim.model.entries import ToolCall
from reprise_nvim.model.errors import RepriseError
from reprise_nvim.model.fields import Json
from reprise_nvim.model.questions import Choice, Question, yes_or_no
from reprise_nvim.sessions import disk
from reprise_nvim.sessions.editors import Editors
from reprise_nvim.sessions.session import Session
from reprise_nvim.sessions.workspace import Workspace

UNIQUE_ID_LENGTH = 20

_CONSENT = [
    Choice("yes", "Allow", "allow_once"),
    Choice("always", "Allow, and do not ask again for this file", "allow_always"),
    Choice("no", "Refuse", "reject_once"),
]


@dataclass(frozen=True)
class _Doubt:
    title: str
    yes: str
    refusal: str  # for the agent


_UNSAVED = _Doubt(
    "Replace your unsaved edits? The agent has not read them.",
    "Replace them (u brings them back)",
    "unsaved edits in the editor. Read it again first.",
)
_SAVED = _Doubt(
    "Replace your newly saved edits? The agent has not read them.",
    "Replace them",
    "newly saved edits in the editor. Read it again first.",
)
_CHANGED = _Doubt(
    "Replace changes that may be yours? The agent has not read them.",
    "Replace them",
    "changed on disk. Read it again first.",
)
_UNSAVED_ELSEWHERE = _Doubt(
    "Write a file that has unsaved edits in another Neovim, or a suspended one?",
    "Write it (the edits stay in their buffer)",
    "unsaved edits in an editor, and the user keeps it as it is for now.",
)


@dataclass
class _Sight:
    """A file as the agent last read or wrote it."""

    version: Json  # see lua/reprise/files/versions.lua
    saves: int  # as `Editors.saves` counts them
    at: float = field(default_factory=time.time)
    told_to_read: bool = False


class Files:
    def __init__(
        self, session: Session, editors: Editors, other_folders: Callable[[], list[str]]
    ) -> None:
        self._session, self._editors = session, editors
        self._other_folders, self._began_in = other_folders, Workspace(session.workspace.root)
        self._seen: dict[str, _Sight] = {}
        self._granted: set[tuple[str, str]] = set()  # a verb, and a file outside the roots

    async def read(self, path: str, lines: slice) -> str | None:
        path, file = os.path.realpath(path), None
        if os.path.exists(path) or self._is_free("Read", path):  # else there is nothing to guard
            file = await self._read(await self._allowed(path, None))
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
            self._see(
                path, {key: value for key, value in file["version"].items() if key != "edits"}
            )
        return content

    def _see(self, path: str, version: Json) -> None:
        self._seen[path] = self._sight(path, version)

    def _sight(self, path: str, version: Json) -> _Sight:
        """The disk tells no encoding, so the last that an editor told stays."""
        encoding = version.get("encoding") or self._version(path).get("encoding", "")
        return _Sight(version | {"encoding": encoding}, self._editors.saves[path])

    def _version(self, path: str) -> Json:
        return self._seen[path].version if path in self._seen else {}

    async def _read(self, path: str) -> Json | None:
        return await self._editors.read_file(self._session.id, path, self._version(path))

    async def write(self, path: str, content: str) -> None:
        if self._session.only_answers and not self._is_the_agents_own(os.path.realpath(path)):
            raise RepriseError("This is an edit in place. Answer with the new lines instead.")
        path = await self._allowed(path, content)
        editors, sight, under_edits = self._editors, self._seen.get(path), False
        while True:
            seen = sight.version if sight else {}
            was_saved = sight and sight.saves != editors.saves[path]  # in whichever editor
            # With no editor, a save in a shell looks like the work of the agent's own commands.
            may_be_saved = sight and editors.absent_since(sight.at) < math.inf
            if was_saved or may_be_saved:
                seen = {**seen, "saves": disk.SAVED_SINCE}
            old = await asyncio.to_thread(_on_disk, path)
            outcome = await editors.write_file(
                self._session.id, path, content, seen, under_edits=under_edits
            )
            if outcome is None:
                await self._confirm(path, content, _UNSAVED_ELSEWHERE)
                under_edits = True
                continue
            if "written" in outcome:
                break
            unseen = outcome["unseen"]
            doubt = _UNSAVED if "edits" in unseen else _SAVED
            if doubt is _SAVED and sight and may_be_saved and not was_saved:
                if not sight.told_to_read:  # which loses nothing, and waits for nobody
                    sight.told_to_read = True
                    raise RepriseError(f"{path} has changed on disk. Read it again first.")
                doubt = _CHANGED
            sight = self._sight(path, unseen)
            await self._confirm(path, content, doubt)
        self._session.state.on_edit(path)
        self._session.state.on_edit(_as_edit(path, old, content))
        if path in self._seen:  # else the agent reads the disk itself, and we cannot tell when
            self._see(path, outcome["written"])

    async def _confirm(self, path: str, content: str, doubt: _Doubt) -> None:
        question = yes_or_no(doubt.title, "", doubt.yes, "Refuse")
        question.call = await self._edit(path, content)
        if not await self._session.questions.confirm(question):
            raise RepriseError(f"{path} has {doubt.refusal}")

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
        file = await self._read(path)
        return _as_edit(path, file["content"] if file else None, content)


def _as_edit(path: str, old: str | None, new: str) -> ToolCall:
    return ToolCall(ref=uuid.uuid4().hex, diffs=[{"path": path, "old": old, "new": new, "line": 1}])


def _on_disk(path: str) -> str | None:
    with contextlib.suppress(RepriseError):  # the write says why
        if file := disk.read_file(path):
            return str(file["content"])
    return None


def _work_tree(root: str) -> list[str]:
    """The repository around a folder, if any. One that holds the home folder is no project."""
    for folder in (Path(root), *Path(root).parents):
        if os.path.isfile(folder / ".git") or os.path.isfile(folder / ".git/HEAD"):
            return [] if Path.home().resolve().is_relative_to(folder) else [str(folder)]
    return []
