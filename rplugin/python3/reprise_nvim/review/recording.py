"""Snapshots of a session's folder around each turn."""

from __future__ import annotations

import asyncio
import math
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from reprise_nvim.checkpoints.values import MB, Change, CheckpointError, Limits
from reprise_nvim.model.entries import Changes, Prompt, ToolCall
from reprise_nvim.model.errors import RepriseError
from reprise_nvim.model.fields import scrub
from reprise_nvim.model.ids import SessionId
from reprise_nvim.review import lists, reports
from reprise_nvim.review.ledger import (
    NO_SNAPSHOT,
    after,
    before,
    name_a_few,
    readable,
    row_of,
    turn_of,
)
from reprise_nvim.sessions.binding import Binding
from reprise_nvim.sessions.config import Config
from reprise_nvim.sessions.record import Note
from reprise_nvim.sessions.session import Session
from reprise_nvim.sessions.tasks import Tasks

if TYPE_CHECKING:
    from reprise_nvim.checkpoints.engine import Checkpoints, SessionCheckpoints, Watch

LATE = "may have changed after the turn"

PRUNE_EVERY_SECONDS = 3600
SLOW_FAILURE_SECONDS = 5

_REFUSAL_TOLD = Note("refusal_told", "")
_OVERSIZED_TOLD = Note[Sequence[str]]("oversized_told", [])

T = TypeVar("T")


@dataclass
class _Folder:
    warming: asyncio.Task[bool] | None = None
    refusal: str = ""
    fails_slowly: bool = False


@dataclass
class _Turn:
    watch: Watch | None = None
    saved_early: set[str] = field(default_factory=set)  # by the user, during the first snapshot
    written: set[str] = field(default_factory=set)  # by the agent, through the editor


async def call(work: Callable[[], T]) -> T:
    """Run the engine off the event loop. Its errors are meant for the user."""
    try:
        return await asyncio.to_thread(work)
    except CheckpointError as error:
        raise RepriseError(scrub(str(error))) from error


class Recorder:
    """A folder that cannot be covered never stops the chat. Each turn tries it again, unless it
    takes long to fail."""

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
            turn.watch = store.begin(before(prompt.run))

        if folder.warming:
            await asyncio.shield(folder.warming)
        if not folder.fails_slowly:
            folder.refusal = ""
        await self.list_cut_off(session)
        await self._attempt(folder, begin)
        self._tell_refusal(session)
        if turn.watch and (running := session.state.turn):
            for path in turn.saved_early:
                turn.watch.saves.note(path)
            _tell_oversized(session, turn.watch.oversized)
            running.on_edit = partial(_claim, turn, turn.watch, session.workspace.folder)

    async def after_turn(self, session: Session, prompt: Prompt) -> None:
        if not (turn := self._turns.get(session.id)):
            return
        try:
            if session.transcript.by_key(prompt.key) is prompt:
                await self._finish(session, prompt, turn)
        finally:
            if turn.watch:
                turn.watch.span.abandon()
            del self._turns[session.id]
        if self.enabled and time.monotonic() - self._pruned_at > PRUNE_EVERY_SECONDS:
            self._pruned_at = time.monotonic()
            self._tasks.spawn(call(self._store().prune))

    async def after_work(self, session: Session, binding: Binding) -> None:
        binding.background.take_stretch()

    async def drop(self, session_id: SessionId) -> None:
        await call(lambda: self._store().drop(session_id))

    def note_saved(self, real_path: str) -> None:
        for turn in self._turns.values():
            if turn.watch:
                turn.watch.saves.note(real_path)
            else:
                turn.saved_early.add(real_path)

    async def list_cut_off(self, session: Session) -> None:
        """List the changes of a turn that never got its second snapshot, as after a kill."""
        store, prompts = self.of(session), lists.unlisted(session)
        found: list[tuple[Prompt, list[Change]]] = []

        def compare() -> None:
            names = store.names()
            if prompt := next((p for p in prompts if before(p.run) in names), None):
                if after(prompt.run) not in names:
                    store.snapshot(after(prompt.run), covering=before(prompt.run))
                found.append((prompt, store.changes(before(prompt.run), after(prompt.run))))

        if prompts and not await self._attempt(self._folder(session), compare):
            _note_no_snapshot(session, prompts[0])
        for prompt, changes in found:
            lists.add(session, prompt.run, [row_of(change, LATE) for change in changes])

    async def retry(self, session: Session) -> None:
        """Try a refused folder again."""
        folder = self._folder(session)
        if folder.refusal:
            folder.refusal = ""
            await self._attempt(folder, self.of(session).warm_up)

    def refusal(self, session: Session) -> str:
        off = "Checkpoints are off: `checkpoints.enabled` is false."
        return self._folder(session).refusal if self.enabled else off

    async def _finish(self, session: Session, prompt: Prompt, turn: _Turn) -> None:
        if not (watch := turn.watch):
            return _note_no_snapshot(session, prompt)
        store, entries = self.of(session), session.transcript.entries[prompt.position :]
        report = reports.report_of(entries, session.workspace.folder, turn.written)
        try:
            recorded = await call(lambda: store.finish(watch, after(prompt.run), report))
        except RepriseError as error:
            self._folder(session).refusal = str(error)
            self._tell_refusal(session)
            return _note_no_snapshot(session, prompt)
        told = _tell_oversized(session, recorded.oversized)
        if paths := [path for path in recorded.out_of_reach if path not in told]:
            lists.warn(
                session, f"Undo does not cover {name_a_few(paths)}, which this turn changed."
            )
        listed = turn_of(prompt.run, "", recorded)
        lists.add(session, prompt.run, listed.files, listed.unreached)

    async def _attempt(self, folder: _Folder, work: Callable[[], None]) -> bool:
        if not self.enabled or folder.refusal:
            return False
        began = time.monotonic()
        try:
            await call(work)
        except RepriseError as error:
            folder.refusal = str(error)
            folder.fails_slowly = time.monotonic() - began > SLOW_FAILURE_SECONDS
        return not folder.refusal

    def _tell_refusal(self, session: Session) -> None:
        folder = self._folder(session)
        if folder.refusal != session.record.get(_REFUSAL_TOLD):
            session.record.put(_REFUSAL_TOLD, folder.refusal)
            again = " :Reprise review tries again." * folder.fails_slowly
            if folder.refusal:
                lists.warn(session, f"{folder.refusal}\nThe chat goes on without undo.{again}")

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


def _claim(turn: _Turn, watch: Watch, cwd: str, edit: ToolCall | str) -> None:
    """Tell the turns that run beside this one at once, as they may end first."""
    if isinstance(edit, str):
        turn.written.add(edit)
        watch.span.claim(edit, [edit])
    elif reports.is_edit(edit):
        watch.span.claim(edit.ref, reports.report_of([edit], cwd).edited)


def _note_no_snapshot(session: Session, prompt: Prompt) -> None:
    if session.transcript.last(Changes):  # Else undo has no earlier turn to go on to.
        lists.note_unreached(session, prompt.run, NO_SNAPSHOT)


def _tell_oversized(session: Session, oversized: Mapping[str, str]) -> list[str]:
    """Name each part once for as long as it is left out. Return those that were named now."""
    told, names = session.record.get(_OVERSIZED_TOLD), sorted(map(readable, oversized))
    new = sorted(path for path in oversized if readable(path) not in told)
    for why in sorted({oversized[path] for path in new}):
        paths = [path for path in new if oversized[path] == why]
        lists.warn(session, f"Undo leaves out {name_a_few(paths)}: {why}. The rest is covered.")
    if names != told:
        session.record.put(_OVERSIZED_TOLD, names)
    return new
