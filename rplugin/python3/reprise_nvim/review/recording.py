"""Snapshots of a session's folder around each turn."""

from __future__ import annotations

import asyncio
import math
import os
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, TypeVar

from reprise_nvim.checkpoints.values import MB, Change, CheckpointError, Limits
from reprise_nvim.model.entries import Body, Notice, Prompt
from reprise_nvim.model.errors import RepriseError
from reprise_nvim.model.fields import scrub
from reprise_nvim.model.ids import SessionId
from reprise_nvim.review import lists
from reprise_nvim.sessions.config import Config
from reprise_nvim.sessions.session import Session
from reprise_nvim.sessions.tasks import Tasks

if TYPE_CHECKING:
    from reprise_nvim.checkpoints.engine import Checkpoints, SessionCheckpoints
    from reprise_nvim.checkpoints.overlap import Span

PRUNE_EVERY_SECONDS = 3600

T = TypeVar("T")


@dataclass
class _Folder:
    warming: asyncio.Task[None] | None = None
    refusal: str = ""
    told: bool = False


@dataclass
class _Turn:
    saved: set[str] = field(default_factory=set)
    span: Span | None = None
    snapshot: str = ""


async def call(work: Callable[[], T]) -> T:
    """Run the engine off the event loop. Its errors are meant for the user."""
    try:
        return await asyncio.to_thread(work)
    except CheckpointError as error:
        raise RepriseError(scrub(str(error))) from error


class Recorder:
    """A folder that cannot be covered never stops the chat, and is not tried again unasked."""

    def __init__(self, config: Config, tasks: Tasks) -> None:
        self._config, self._tasks = config, tasks
        self._folders: dict[tuple[str, Limits], _Folder] = {}
        self._turns: dict[SessionId, _Turn] = {}
        self._pruned_at = -math.inf

    @property
    def enabled(self) -> bool:
        return bool(self._config.checkpoints["enabled"])

    def of(self, session: Session) -> SessionCheckpoints:
        return self._store().session(session.id, session.workspace.folder)

    def warm_up(self, session: Session) -> None:
        """The user has begun to type. What changed since the last turn is read meanwhile."""
        folder, warm_up = self._folder(session), self.of(session).warm_up
        if not session.state.turn and (not folder.warming or folder.warming.done()):
            folder.warming = self._tasks.spawn(self._attempt(folder, warm_up))

    async def before_turn(self, session: Session, prompt: Prompt) -> None:
        folder, store = self._folder(session), self.of(session)
        turn = self._turns[session.id] = _Turn()

        def begin() -> None:
            turn.span = store.begin_span()
            # A prompt that the agent refused is sent again under the same name.
            turn.snapshot = store.snapshot(lists.before(prompt.run), replace=True)

        if folder.warming:
            await asyncio.shield(folder.warming)
        await self.list_cut_off(session)
        await self._attempt(folder, begin)
        self._tell(folder, session, prompt.position)  # Above it, so it can still be withdrawn.

    async def after_turn(self, session: Session, prompt: Prompt) -> None:
        if not (turn := self._turns.get(session.id)):
            return
        try:
            if turn.span and turn.snapshot and session.transcript.by_key(prompt.key) is prompt:
                await self._finish(session, prompt, turn, turn.span)
        finally:
            if turn.span:
                turn.span.abandon()
            del self._turns[session.id]
        if self.enabled and time.monotonic() - self._pruned_at > PRUNE_EVERY_SECONDS:
            self._pruned_at = time.monotonic()
            self._tasks.spawn(call(self._store().prune))

    async def drop(self, session_id: SessionId) -> None:
        await call(lambda: self._store().drop(session_id))

    def note_saved(self, real_path: str) -> None:
        for turn in self._turns.values():
            turn.saved.add(real_path)

    async def list_cut_off(self, session: Session) -> None:
        """List the changes of a turn that never got its second snapshot, as after a kill."""
        store, prompts = self.of(session), lists.unlisted(session)
        found: list[tuple[Prompt, list[Change]]] = []

        def compare() -> None:
            names = store.names()
            if prompt := next((p for p in prompts if lists.before(p.run) in names), None):
                before, after = lists.before(prompt.run), lists.after(prompt.run)
                if after not in names:
                    store.snapshot(after)
                found.append((prompt, store.changes(before, after)))

        if prompts:
            await self._attempt(self._folder(session), compare)
        for prompt, changes in found:
            lists.list_changes(session, prompt, changes, lambda _: lists.LATE)

    async def retry(self, session: Session) -> None:
        """Try a refused folder again."""
        folder = self._folder(session)
        if folder.refusal:
            folder.refusal = ""
            await self._attempt(folder, self.of(session).warm_up)
            folder.told = bool(folder.refusal)

    def refusal(self, session: Session) -> str:
        off = "Checkpoints are off: `checkpoints.enabled` is false."
        return self._folder(session).refusal if self.enabled else off

    async def _finish(self, session: Session, prompt: Prompt, turn: _Turn, span: Span) -> None:
        folder, store = self._folder(session), self.of(session)
        before, after = lists.before(prompt.run), lists.after(prompt.run)
        root = session.workspace.root

        def compare() -> tuple[list[Change], set[str]]:
            changes = [] if store.snapshot(after) == turn.snapshot else store.changes(before, after)
            return changes, span.end([change.path for change in changes])

        def mark(path: str) -> str:
            if os.path.join(root, path) in turn.saved:
                return lists.SAVED
            return lists.SHARED if path in shared else ""

        try:
            changes, shared = await call(compare)
        except RepriseError as error:
            folder.refusal = str(error)
            self._tell(folder, session, len(session.transcript.entries))
        else:
            lists.list_changes(session, prompt, changes, mark)

    async def _attempt(self, folder: _Folder, work: Callable[[], None]) -> None:
        try:
            if self.enabled and not folder.refusal:
                await call(work)
        except RepriseError as error:
            folder.refusal = str(error)

    def _tell(self, folder: _Folder, session: Session, position: int) -> None:
        if folder.refusal and not folder.told:
            folder.told = True
            text = f"{folder.refusal}\nThe chat goes on without undo. :Reprise review tries again."
            session.transcript.insert(position, [Notice(severity="warning", body=Body(text))])

    def _folder(self, session: Session) -> _Folder:
        return self._folders.setdefault((session.workspace.folder, self._limits()), _Folder())

    def _store(self) -> Checkpoints:
        from reprise_nvim.checkpoints.engine import Checkpoints  # history need not wait for it

        return Checkpoints(self._config.data_dir, self._limits())

    def _limits(self) -> Limits:
        options = self._config.checkpoints
        return Limits(
            files=int(options["max_files"]),
            file_bytes=int(options["max_file_mb"] * MB),
            folder_bytes=int(options["max_folder_mb"] * MB),
            age_days=options["keep_days"],
            store_bytes=int(options["keep_mb"] * MB),
        )
