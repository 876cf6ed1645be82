"""Snapshots of a session's folder around each turn, and around the work that follows it."""

from __future__ import annotations

import asyncio
import math
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from reprise_nvim.checkpoints.traces import changed_at
from reprise_nvim.checkpoints.values import (
    LATE,
    MB,
    Change,
    CheckpointError,
    Limits,
    Lull,
    Recorded,
    Report,
)
from reprise_nvim.model.entries import Changes, Prompt, ToolCall
from reprise_nvim.model.errors import RepriseError
from reprise_nvim.model.fields import scrub
from reprise_nvim.model.ids import SessionId
from reprise_nvim.model.work import Stretch, part_of
from reprise_nvim.review import lists, reports
from reprise_nvim.review.chronicle import Chronicle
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
from reprise_nvim.sessions.branching import ANCESTORS
from reprise_nvim.sessions.config import Config
from reprise_nvim.sessions.editors import Editors
from reprise_nvim.sessions.record import WORK_CUT_OFF, Note
from reprise_nvim.sessions.session import Session
from reprise_nvim.sessions.storage import Storage

if TYPE_CHECKING:
    from reprise_nvim.checkpoints.engine import Checkpoints, SessionCheckpoints, Watch

PRUNE_EVERY_SECONDS = 3600
SLOW_FAILURE_SECONDS = 5

_REFUSAL_TOLD = Note("refusal_told", "")
_OVERSIZED_TOLD = Note[Sequence[str]]("oversized_told", [])

T = TypeVar("T")


@dataclass
class _Folder:
    warming: asyncio.Task[None] | None = None
    refusal: str = ""
    fails_slowly: bool = False


@dataclass
class _Part:
    """A turn while it runs, or a stretch of the time after it."""

    binding: Binding | None
    run: str
    number: int = 0
    rests: bool = False  # Nothing was at work when it began.
    watch: Watch | None = None
    saved_early: set[str] = field(default_factory=set)  # by the user, during the first snapshot
    written: set[str] = field(default_factory=set)  # by the agent, through the editor
    calls: dict[str, ToolCall] = field(default_factory=dict)
    judging: asyncio.Lock = field(default_factory=asyncio.Lock)
    earlier: _Part | None = None  # while its last snapshot, which is our first, is being taken

    def start(self, watch: Watch) -> None:
        self.watch = watch
        for path in self.saved_early:
            watch.saves.note(path)

    def note_saved(self, real_path: str) -> None:
        if self.earlier:
            self.earlier.note_saved(real_path)
        (self.watch.saves.note if self.watch else self.saved_early.add)(real_path)

    def note_edit(self, cwd: str, edit: ToolCall | str) -> None:
        """Tell the turns that run beside this one at once, as they may end first."""
        if isinstance(edit, str):
            self.written.add(edit)
        else:
            self.calls[edit.ref] = edit
        if self.watch and isinstance(edit, str):
            self.watch.span.claim(edit, [edit])
        elif self.watch and isinstance(edit, ToolCall) and reports.is_edit(edit):
            self.watch.span.claim(edit.ref, reports.report_of([edit], cwd).edited)


async def call(work: Callable[[], T]) -> T:
    """Run the engine off the event loop. Its errors are meant for the user."""
    try:
        return await asyncio.to_thread(work)
    except CheckpointError as error:
        raise RepriseError(scrub(str(error))) from error


class Recorder:
    """A folder that cannot be covered never stops the chat. Each turn tries it again, unless it
    takes long to fail."""

    def __init__(self, config: Config, storage: Storage, editors: Editors) -> None:
        self._config, self._tasks, self._editors = config, storage.tasks, editors
        self.chronicle = Chronicle(storage, self._store)
        self._folders: dict[tuple[str, Limits], _Folder] = {}
        self._parts: dict[SessionId, _Part] = {}
        self._pruned_at = -math.inf

    @property
    def enabled(self) -> bool:
        return bool(self._config.checkpoints["enabled"])

    def of(self, session: Session) -> SessionCheckpoints:
        ancestors = session.record.get(ANCESTORS)
        return self._store().session(session.id, session.workspace.folder, ancestors)

    def load_ahead(self) -> None:
        """So that the first prompt does not wait for the engine's import."""
        self._tasks.spawn(asyncio.to_thread(self._store))

    def warm_up(self, session: Session) -> None:
        """A prompt is on its way. What changed since the last turn is read meanwhile."""
        folder, warm_up = self._folder(session), self.of(session).warm_up
        if not session.state.turn and (not folder.warming or folder.warming.done()):
            folder.warming = self._tasks.spawn(self._attempt_ahead(folder, warm_up))

    async def _attempt_ahead(self, folder: _Folder, work: Callable[[], None]) -> None:
        """Nobody is told of a failure, so a quick one must not refuse the next try."""
        if not (folder.refusal or await self._attempt(folder, work) or folder.fails_slowly):
            folder.refusal = ""

    async def before_turn(self, session: Session, prompt: Prompt) -> None:
        folder, store, watches = self._folder(session), self.of(session), list["Watch"]()
        part = await self._settled(session, session.state.binding)
        # Work goes on, and what it changed between two snapshots would be in no list.
        if part and part.watch and not part.rests:
            part.run, part.number = prompt.run, 0
            await self._attempt(folder, partial(store.copy, part.watch.before, before(prompt.run)))
            return
        self._forget(session)
        part = self._open(session, _Part(session.state.binding, prompt.run))
        if folder.warming:
            await asyncio.shield(folder.warming)
        if not folder.fails_slowly:
            folder.refusal = ""
        await self.list_cut_off(session)
        await self._attempt(folder, lambda: watches.append(store.begin(before(prompt.run))))
        self._tell_refusal(session)
        for watch in watches:
            part.start(watch)
            _tell_oversized(session, watch.oversized)

    async def after_turn(self, session: Session, prompt: Prompt) -> None:
        if not (part := self._parts.get(session.id)):
            return
        if session.transcript.by_key(prompt.key) is not prompt:
            return self._forget(session)
        entries = session.transcript.entries[prompt.position :]
        report = reports.report_of(entries, session.workspace.folder, part.written)
        if recorded := await self._hand_over(session, part, report):
            listed = turn_of(prompt.run, "", recorded)
            lists.add(session, prompt.run, listed.files, listed.unreached)
        self._tasks.spawn(self._tidy(session))

    async def _tidy(self, session: Session) -> None:
        """No snapshot is pruned before the store has what it shows."""
        await session.record.try_flush()
        await self.chronicle.catch_up()
        if self.enabled and time.monotonic() - self._pruned_at > PRUNE_EVERY_SECONDS:
            self._pruned_at = time.monotonic()
            await call(self._store().prune)

    async def after_work(self, session: Session, binding: Binding) -> None:
        """List what the agent has changed since the last look, if it has shown any sign of work."""
        part = await self._settled(session, binding)
        if not ((stretch := binding.background.take_stretch()) and part):
            return
        unseen_work = stretch.commands or stretch.was_a_pause
        lull = Lull(unseen_work, stretch.acting_since) if stretch.lull else None
        report = reports.report_of(part.calls.values(), session.workspace.folder, part.written)
        report = replace(report, is_complete=False)  # A subagent need not show its calls.
        if recorded := await self._hand_over(session, part, report, lull):
            marks = _mixed(recorded, report, stretch, session.workspace.root) | recorded.marks
            unseen = recorded.unseen if recorded.changes else []
            recorded = replace(recorded, marks=marks, unseen=unseen)
            listed = turn_of(part_of(part.run, part.number), "", recorded)
            lists.add_part(session, listed.run, listed.files, listed.unreached)

    async def after_close(self, session: Session, binding: Binding) -> None:
        if await self._settled(session, binding):
            await self.after_work(session, binding)
            if session.record.get(WORK_CUT_OFF):
                session.record.put(WORK_CUT_OFF, False)
            self._forget(session)

    async def drop(self, session_id: SessionId) -> None:
        await call(lambda: self._store().drop(session_id))

    def note_saved(self, real_path: str) -> None:
        for part in self._parts.values():
            part.note_saved(real_path)

    async def list_cut_off(self, session: Session) -> None:
        """List the changes of work that never got its second snapshot, as after a kill."""
        await self._list_cut_off_work(session)
        store, prompts = self.of(session), lists.unlisted(session)
        found: list[tuple[Prompt, list[Change]]] = []

        def compare() -> None:
            names = store.names()
            if prompt := next((p for p in prompts if before(p.run) in names), None):
                if after(prompt.run) not in names:
                    store.snapshot(after(prompt.run), covering=before(prompt.run))
                found.append((prompt, store.changes(before(prompt.run), after(prompt.run))))

        if prompts and not await self._attempt(self._folder(session), compare):
            _note_no_snapshot(session, prompts[0].run)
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

    async def _list_cut_off_work(self, session: Session) -> None:
        if not session.record.get(WORK_CUT_OFF):
            return
        session.record.put(WORK_CUT_OFF, False)
        store, run = self.of(session), lists.last_listed(session)
        found: dict[str, list[Change]] = {}

        def compare() -> None:
            names, number = store.names(), 1
            while after(part_of(run, number)) in names:
                number += 1
            last, part = after(part_of(run, number - 1)), part_of(run, number)
            if last in names:
                store.copy(last, before(part))
                store.snapshot(after(part), covering=last)
                found[part] = store.changes(before(part), after(part))

        if run and not lists.unlisted(session):  # Else they are among that turn's changes.
            await self._attempt(self._folder(session), compare)
        for part, changes in found.items():
            lists.add_part(session, part, [row_of(change, LATE) for change in changes])

    def _open(self, session: Session, part: _Part) -> _Part:
        self._parts[session.id] = part
        session.state.on_edit = partial(part.note_edit, session.workspace.folder)
        return part

    def _forget(self, session: Session) -> None:
        session.state.on_edit = lambda _: None
        if (part := self._parts.pop(session.id, None)) and part.watch:
            part.watch.span.drop()

    async def _settled(self, session: Session, binding: Binding | None) -> _Part | None:
        """The stretch that is being watched, once a look that is under way has ended."""
        while (part := self._parts.get(session.id)) and part.earlier:
            async with part.judging:
                pass
        return part if part and part.number and part.binding is binding else None

    async def _hand_over(
        self,
        session: Session,
        part: _Part,
        report: Report,
        lull: Lull | None = None,
    ) -> Recorded | None:
        """End the part with a snapshot, which begins the next."""
        if not (watch := part.watch):
            self._forget(session)
            _note_no_snapshot(session, part.run)
            return None
        if (since := self._editors.absent_since(watch.started_ns / 1e9)) < math.inf:
            diffs = reports.diffs_of(part.calls.values(), session.workspace.folder)
            report = replace(report, absent_since=since, diffs=diffs)
        store, name = self.of(session), part_of(part.run, part.number)
        stretch = part.binding.background.stretch if part.binding else None
        names, rests = (before(name), after(name)), not stretch or stretch.rests
        following = self._open(
            session, _Part(part.binding, part.run, part.number + 1, rests, earlier=part)
        )
        async with following.judging:
            try:
                recorded, watched = await call(
                    lambda: store.finish(watch, names, report, lull, rests=rests)
                )
                following.start(watched)
            except RepriseError as error:
                self._folder(session).refusal = str(error)
                self._tell_refusal(session)
                _note_no_snapshot(session, part.run)
                return None
            finally:
                watch.span.abandon()
                following.earlier = None
                if not following.watch:
                    self._forget(session)
        told = _tell_oversized(session, recorded.oversized)
        if paths := [path for path in recorded.out_of_reach if path not in told]:
            text = f"Undo does not cover {name_a_few(paths)}, which this turn changed."
            lists.warn(session, text)
        return recorded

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


def _mixed(recorded: Recorded, report: Report, stretch: Stretch, root: str) -> dict[str, str]:
    """Marks the agent's files that someone else may have edited while it rested."""

    def is_mixed(change: Change) -> bool:
        path = Path(root, change.path)
        if stretch.was_a_pause:
            return changed_at(path) < stretch.acting_since
        return bool(change.old) or str(path) in report.edited - report.created

    return {change.path: LATE for change in recorded.changes if stretch.lull and is_mixed(change)}


def _note_no_snapshot(session: Session, run: str) -> None:
    if session.transcript.last(Changes):  # Else undo has no earlier turn to go on to.
        lists.note_unreached(session, run, NO_SNAPSHOT)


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
