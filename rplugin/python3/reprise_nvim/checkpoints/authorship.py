"""Tells whose change is whose, among all that changed while a turn ran."""

import glob
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from reprise_nvim.checkpoints import text, traces
from reprise_nvim.checkpoints.cache import inode_of
from reprise_nvim.checkpoints.overlap import Overlap
from reprise_nvim.checkpoints.scan import Folder
from reprise_nvim.checkpoints.snapshot import Snapshot, parents
from reprise_nvim.checkpoints.values import LATE, Change, Lull, Recorded, Report, oid_in

SAVED = "you saved it during the turn"
HOLDS_SAVED = "holds text that you saved"
MOVED = "may be an ignored file that was moved"
STASHED = "may be from a stash that is gone"
SHARED = "another session may have changed it"
UNREPORTED = "the agent did not report it"
UNWATCHED = "may be yours, made while detached"

_WORD = re.compile(r"[^\s\0'\"`;&|<>()=:,]+")
_ESCAPE = re.compile(r"\\+[nrt]")


@dataclass
class Saves:
    """What the user has saved during a turn, by real path."""

    lines: dict[str, text.Lines] = field(default_factory=dict)
    unread: set[str] = field(default_factory=set)  # Gone before we could look.

    def note(self, real_path: str) -> None:
        if (lines := _lines_on_disk(real_path)) is None:
            self.unread.add(real_path)
        self.lines[real_path] = self.lines.get(real_path, frozenset()).union(lines or ())


@dataclass(frozen=True)
class Evidence:
    """All that is known of a turn that has just ended."""

    root: Path
    before: Snapshot
    after: Snapshot
    started_ns: int
    folders: Mapping[str, Folder]  # As the first snapshot found them.
    lost_a_stash: bool
    report: Report
    saves: Saves
    overlap: Overlap
    changes: Sequence[Change]
    lull: Lull | None = None

    def judge(self) -> Recorded:
        changes = [change for change in self.changes if not self._is_anothers(change.path)]
        marks = {change.path: mark for change in changes if (mark := self._mark(change))}
        unseen = self._unseen(every_sign=not changes)
        return Recorded(changes, marks, self.after.oversized, self._out_of_reach(), unseen)

    def _is_anothers(self, path: str) -> bool:
        """Whether something says that the change is not ours, and nothing says that it is."""
        if self._real(path) in self.report.edited:
            return False
        if self.lull:
            is_known = path in self.overlap.possible or self._real(path) in self.saves.lines
            return is_known or (self._is_unexplained(path) and not self.lull.commands)
        if path not in self.overlap.claimed:
            return False
        return not self._commands_naming(path)

    def _commands_naming(self, path: str) -> list[str]:
        name = rf"(?<![\w.-]){re.escape(os.path.basename(path))}(?![\w.-])"
        return [command for command in self.report.commands if re.search(name, command)]

    def _mark(self, change: Change) -> str:
        """Why the change may hold someone else's work, if it may."""
        real = self._real(change.path)
        has_new_bytes = oid_in(change.new) not in ("", oid_in(change.old))
        if real in self.saves.lines:
            return SAVED
        if has_new_bytes and self._holds_saved_text(change):
            return HOLDS_SAVED
        if has_new_bytes and self._is_from_elsewhere(change):
            return MOVED
        if has_new_bytes and self.lost_a_stash:
            return STASHED
        if (
            has_new_bytes
            and change.path not in self.overlap.possible
            and self._is_unwatched(change)
        ):
            return UNWATCHED
        if real in self.report.edited:
            return SHARED if change.path in self.overlap.claimed else ""
        if change.path in self.overlap.possible:
            return SHARED
        if self._is_unexplained(change.path):
            return LATE
        return UNREPORTED if self.report.is_complete and not self._is_implied(change) else ""

    def _out_of_reach(self) -> list[str]:
        """What the turn changed that the user would expect undo to take back, and it cannot."""
        before, after = self.before, self.after
        found = {p for p in self._edited if not os.path.isabs(p) and not self._is_covered(p)}
        found.update(path for path in after.uncovered - before.uncovered if before.version(path))
        found.update(self._vanished)
        for path in before.oversized | after.oversized:
            if traces.is_touched(self.root / path, self.started_ns, look_inside=True):
                found.add(path)
        return sorted(filter(self._may_be_the_agents, found))

    def _unseen(self, *, every_sign: bool) -> list[str]:
        """What else the turn did, in ignored files or outside the root. Most signs are just logs
        and build output."""
        found = self._overwritten.union(filter(os.path.isabs, self._edited))
        if every_sign:
            uncovered = self.before.uncovered | self.after.uncovered | self._named
            found.update(filter(self._is_touched, uncovered))
        return sorted(filter(self._may_be_the_agents, found))

    def _is_touched(self, path: str) -> bool:
        return traces.is_touched(self.root / path, self.started_ns, look_inside=False)

    @cached_property
    def _overwritten(self) -> set[str]:
        """The uncovered files from before the turn that a command names, and that have changed."""
        return {
            path
            for path in filter(self._is_touched, self._named)
            if path in self.before.uncovered
            or traces.inode_born_before(self.root / path, self.started_ns)
        }

    @cached_property
    def _edited(self) -> list[str]:
        """The reported edits, less those that evidently never took place."""
        return list(filter(self._is_touched, map(self._relative, self.report.edited)))

    def _may_be_the_agents(self, path: str) -> bool:
        if (real := self._real(path)) in self.report.edited:
            return True
        return not (self.report.is_complete or self.lull) and real not in self.saves.lines

    def _is_unexplained(self, path: str) -> bool:
        """Whether it changed while the agent gave no sign of work."""
        lull = self.lull
        return lull is not None and traces.changed_at(self.root / path) < lull.acting_since

    def _is_unwatched(self, change: Change) -> bool:
        """Whether it changed with no editor there, in a way that the agent has not spelt out."""
        real, repository = self._real(change.path), self.before.repository
        if traces.changed_at(Path(real)) < self.report.absent_since:
            return False
        if not change.old and oid_in(change.new) in self.before.path_by_oid:
            return False
        commands = self._commands_naming(change.path)
        if not (commands or real in self.report.edited):
            return True
        oids = map(oid_in, (change.old, change.new))
        old, new = (repository.read_blob(oid, text.MOST_BYTES) if oid else b"" for oid in oids)
        if old is None or new is None:
            return True
        told = [(was, now) for path, was, now in self.report.diffs if path == real]
        told += [("", f"{command} {_ESCAPE.sub(' ', command)}") for command in commands]
        gained = text.words_gained(old, new)
        for pair in told:
            gained -= text.words_gained(*(each.encode(errors="replace") for each in pair))
        return bool(gained)

    def _is_implied(self, change: Change) -> bool:
        """An agent may name a folder for its files, or only one end of a move."""
        if not self.report.edited.isdisjoint(map(self._real, parents(change.path))):
            return True
        version = "" if change.old and change.new else change.old or change.new
        return self._reported_ends.share_much_with(text.lines_of(self.before.repository, version))

    @cached_property
    def _reported_ends(self) -> text.Texts:
        ends = (c for c in self.changes if not (c.old and c.new))
        versions = {
            c.path: c.old or c.new for c in ends if self._real(c.path) in self.report.edited
        }
        return text.Texts(
            {p: text.lines_of(self.before.repository, v) for p, v in versions.items()}
        )

    def _holds_saved_text(self, change: Change) -> bool:
        if not (self._strayed or self.saves.unread):
            return False
        gained = text.only_in(self.before.repository, [change.new], change.old)
        return bool(gained if self.saves.unread else gained & self._strayed)

    @cached_property
    def _strayed(self) -> set[int]:
        """The lines that the user has added to a file, and that are no longer in it."""
        strayed: set[int] = set()
        for real, lines in list(self.saves.lines.items()):
            old = text.lines_of(self.before.repository, self.before.version(self._relative(real)))
            strayed |= lines - (old - text.LARGE) - (_lines_on_disk(real) or frozenset())
        return strayed

    def _is_from_elsewhere(self, change: Change) -> bool:
        """Whether its bytes were somewhere before the turn, where no snapshot saw them."""
        path, oid = self.root / change.path, oid_in(change.new)
        if traces.written_before(path, self.started_ns):
            return oid not in self.before.path_by_oid
        # It was written in this turn, but that may have been an edit after the move.
        is_told = str(path) in (self.report.edited if change.old else self.report.created)
        if not (self._is_older_stranger(change.path) or (not is_told and self._lost_uncovered)):
            return False
        lines, old = (text.lines_of(self.before.repository, v) for v in (change.new, change.old))
        is_known = any(t.share_much_with(lines) for t in (text.Texts({"": old}), self._removed))
        return bool(lines) and not is_known and oid not in self.before.path_by_oid

    def _is_older_stranger(self, path: str) -> bool:
        """Whether the file existed before the turn, but not among those that were covered."""
        inode = traces.inode_born_before(self.root / path, self.started_ns)
        name = os.path.basename(path)
        folder = self.folders.get(path.removesuffix(name))
        if inode is None or (
            folder and name in folder.files and inode_of(folder.files[name]) == inode
        ):
            return False
        return inode not in self._inodes

    @cached_property
    def _inodes(self) -> set[int]:
        return {inode_of(stamp) for each in self.folders.values() for stamp in each.files.values()}

    @cached_property
    def _removed(self) -> text.Texts:
        repository = self.before.repository
        return text.Texts({c.path: text.only_in(repository, [c.old], c.new) for c in self.changes})

    @cached_property
    def _lost_uncovered(self) -> bool:
        paths = sorted(path for path in self.before.uncovered if os.path.basename(path) != ".git")
        if self._overwritten or any(os.path.basename(path) != ".git" for path in self._vanished):
            return True
        return traces.lost_a_file([self.root / path for path in paths], self.started_ns)

    @cached_property
    def _vanished(self) -> set[str]:
        gone = self.before.uncovered - self.after.uncovered
        gone.update(
            path
            for path in self._named
            if traces.changed_at(self.root / path) * 1e9 >= self.started_ns
            and not any(glob.iglob(path, root_dir=self.root))
        )
        return {path for path in gone if not os.path.lexists(self.root / path)}

    @cached_property
    def _named(self) -> set[str]:
        """The uncovered paths that a command names. No snapshot lists what such a folder holds."""
        words = {word for command in self.report.commands for word in _WORD.findall(command)}
        paths = (self._relative(os.path.normpath(self._real(word))) for word in words)
        inside = (path for path in paths if not os.path.isabs(path))
        return {p for p in inside if not self.before.covers(p) and ".git" not in p.split("/")}

    def _is_covered(self, path: str) -> bool:
        return self.before.covers(path) and self.after.covers(path)

    def _real(self, path: str) -> str:
        return os.path.join(self.root, path)

    def _relative(self, real_path: str) -> str:
        """A path outside the root stays absolute."""
        return real_path.removeprefix(os.path.join(self.root, ""))


def _lines_on_disk(path: str) -> text.Lines | None:
    if not os.path.isfile(path):
        return frozenset() if os.path.exists(path) else None
    try:
        with open(path, "rb") as file:
            data = file.read(text.MOST_BYTES + 1)
    except OSError:
        return None
    return text.LARGE if len(data) > text.MOST_BYTES else text.lines_in(data)
