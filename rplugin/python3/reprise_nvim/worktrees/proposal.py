"""A merge, worked out in a scratch folder as the files that one of the two folders would get."""

import filecmp
import os
import shutil
import stat
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from reprise_nvim.checkpoints.snapshot import folded, parents
from reprise_nvim.checkpoints.values import path_to_hex
from reprise_nvim.worktrees import filters, threeway, trees
from reprise_nvim.worktrees.filters import is_regular
from reprise_nvim.worktrees.git import Git
from reprise_nvim.worktrees.ignored import files_under
from reprise_nvim.worktrees.sides import Sides
from reprise_nvim.worktrees.threeway import Conflict
from reprise_nvim.worktrees.trees import Edit

Choice = Literal["main", "worktree", "markers"]

IN_THE_WAY = "an ignored file is in the way"
FILTERED = "a git filter keeps it from merging"


def key_of(conflict: Conflict) -> str:
    """A choice holds only for the conflict that it was made for."""
    return f"{path_to_hex(conflict.path)} {conflict.why}"


@dataclass
class Proposal:
    target: Git  # At the top of the folder that would change.
    source: Path  # The top of the other.
    scratch: Path
    paths: set[str] = field(default_factory=set)  # One that `files` lacks is to be deleted.
    conflicts: list[Conflict] = field(default_factory=list)
    commits: dict[str, tuple[str, str]] = field(default_factory=dict)  # Each repository's sides.
    _replaced: list[tuple[str, str, list[str]]] = field(default_factory=list)

    @property
    def files(self) -> Path:
        return self.scratch / "new"

    def for_main(self, every: Sequence[Sides], choices: Mapping[str, Choice]) -> None:
        for sides in every:
            if sides.worktree in (sides.base, sides.main):
                continue
            merged = self._merge(sides)
            tree = merged.tree
            for conflict in merged.conflicts:
                choice = choices.get(key_of(_below(sides.path, conflict)))
                if choice in ("main", "worktree"):
                    edits = trees.edits_between(sides.git, tree, getattr(sides, choice))
                    taken = {
                        path: new for path, (_, new) in edits.items() if conflict.reaches(path)
                    }
                    tree = trees.with_entries(sides.git, tree, taken)
            self._lay_out(sides, sides.main, tree)
            self._settle_opaque(sides, choices)
            for path, blockers in list(self._obstacles(sides, sides.main, tree)):
                self.conflicts.append(conflict := Conflict(path, IN_THE_WAY))
                if choices.get(key_of(conflict)) == "worktree":
                    self.paths.update(blockers)
                else:
                    self.paths -= {path, *_moved_from(sides, tree, path)}

    def for_worktree(self, every: Sequence[Sides]) -> None:
        """Conflicts and all. What is in the way goes, or the next merge would bring it along."""
        for sides in every:
            if sides.main not in (sides.base, sides.worktree):
                tree = self._merge(sides).tree
                self._lay_out(sides, sides.worktree, tree)
                for _, blockers in list(self._obstacles(sides, sides.worktree, tree)):
                    self.paths.update(blockers)

    def is_current(self) -> bool:
        """Whether the files that it replaces are still those that it was worked out from."""
        for repository, tree, paths in self._replaced:
            git = self.target.at(repository)
            if filters.as_on_disk(git, trees.with_files(git, tree, paths), paths)[0] != tree:
                return False
        return True

    def _settle_opaque(self, sides: Sides, choices: Mapping[str, Choice]) -> None:
        """Git's version of such a file is neither side's, so one of those is taken whole."""
        for path in sorted(os.path.join(sides.path, each) for each in sides.opaque):
            if path not in self.paths:
                continue
            if is_regular(self.target.folder / path):
                self.conflicts = [each for each in self.conflicts if each.path != path]
                self.conflicts.append(conflict := Conflict(path, FILTERED))
                if choices.get(key_of(conflict)) != "worktree":
                    self.paths.remove(path)
            if is_regular(self.source / path) and is_regular(self.files / path):
                shutil.copyfile(self.source / path, self.files / path)

    def _merge(self, sides: Sides) -> threeway.Merged:
        merged = threeway.merge(sides.git, sides.base, sides.main, sides.worktree)
        self.conflicts += [_below(sides.path, conflict) for conflict in merged.conflicts]
        if merged.conflicts:
            self.commits[sides.path] = merged.commits
        return merged

    def _lay_out(self, sides: Sides, old: str, new: str) -> None:
        edits = _file_edits(sides.git, old, new)
        written = [path for path in edits if edits[path].new]
        changed = [path for path in written if edits[path].old]
        trees.check_out(sides.git, new, written, self.files / sides.path)
        trees.check_out(sides.git, old, changed, self.scratch / "old" / sides.path)
        for path in written:
            self._fit(os.path.join(sides.path, path), edits[path])
        self.paths.update(os.path.join(sides.path, path) for path in edits)
        self._replaced.append((sides.path, old, [path for path in edits if edits[path].old]))

    def _fit(self, path: str, edit: Edit) -> None:
        """Keep what git does not record: permissions, and line ends that it takes for equal. A new
        file has them from the folder that it comes from."""
        file, like = self.files / path, (self.target.folder if edit.old else self.source) / path
        if not (is_regular(file) and is_regular(like)):
            return
        as_checked_out = self.scratch / "old" / path if edit.old else file
        if is_regular(as_checked_out) and not filecmp.cmp(as_checked_out, like, shallow=False):
            expected, found = as_checked_out.read_bytes(), like.read_bytes()
            for ending in (b"\n", b"\r\n"):
                if _with_ending(expected, ending) == found:
                    file.write_bytes(_with_ending(file.read_bytes(), ending))
                    break
        mode = stat.S_IMODE(like.stat().st_mode)
        if edit.old and edit.new and edit.old.mode != edit.new.mode:
            runs = int(edit.new.mode, 8) & stat.S_IXUSR
            mode = mode | (mode & 0o444) >> 2 if runs else mode & ~0o111
        file.chmod(mode)

    def _obstacles(self, sides: Sides, old: str, new: str) -> Iterator[tuple[str, list[str]]]:
        """Each new path at which something stands that git does not see, with those files."""
        top, edits = self.target.folder, _file_edits(sides.git, old, new)
        going = {folded(os.path.join(sides.path, p)) for p in edits if not edits[p].new}
        for path in (os.path.join(sides.path, p) for p in edits if not edits[p].old):
            found = [folder for folder in parents(path) if trees.is_file(top, folder)]
            found = found or [os.path.relpath(name, top) for name, _ in files_under(top / path)]
            is_same = found == [path] and _are_same(top / path, self.files / path)
            if not is_same and (blockers := [p for p in found if folded(p) not in going]):
                yield path, blockers


def _file_edits(git: Git, old: str, new: str) -> dict[str, Edit]:
    edits = trees.edits_between(git, old, new).items()
    return {p: e for p, e in edits if not any(side and side.mode == trees.GITLINK for side in e)}


def _moved_from(sides: Sides, tree: str, path: str) -> list[str]:
    """A file that cannot have its new name keeps the old."""
    renames = trees.renames_between(sides.git, sides.main, tree)
    pairs = ([os.path.join(sides.path, name) for name in pair] for pair in renames)
    return [old for old, new in pairs if new == path]


def _below(repository: str, conflict: Conflict) -> Conflict:
    return replace(conflict, path=os.path.join(repository, conflict.path))


def _are_same(one: Path, other: Path) -> bool:
    return is_regular(one) and is_regular(other) and filecmp.cmp(one, other, shallow=False)


def _with_ending(text: bytes, ending: bytes) -> bytes:
    return text.replace(b"\r\n", b"\n").replace(b"\n", ending)
