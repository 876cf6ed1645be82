"""Finds what a snapshot covers. The parts that break a limit are left out, before any is stored."""

import os
import time
from pathlib import Path
from typing import NamedTuple, NoReturn

from reprise_nvim.checkpoints.bulk import heaviest_part, largest_part
from reprise_nvim.checkpoints.cache import Cache, Listing, Stamp, is_settled, sizes_of, stamp_of
from reprise_nvim.checkpoints.ignore import IgnoreRules, digest, read_rules
from reprise_nvim.checkpoints.snapshot import Snapshot, parents
from reprise_nvim.checkpoints.stamps import StampReader
from reprise_nvim.checkpoints.values import MB, CheckpointError, Limits

_UNLISTED = Listing(None, [], [], [], b"", frozenset())
_MOST_PARTS_LEFT_OUT = 100
_RECOUNT_SECONDS = 600
_SLACK = 2
"""How far past a limit the walk goes on, so that what it then leaves out is past the limit by
itself. What a turn began with is also kept up to here."""


class Folder(NamedTuple):
    mode: int
    files: dict[str, Stamp]
    folders: list[str]


class _Visit(NamedTuple):
    prefix: str
    mode: int
    rules: IgnoreRules
    listing: Listing
    unchecked: list[str]  # Names that git has yet to hold against the ignore rules.


class Scan:
    """One walk of the root. It goes level by level, so git is asked at most once for each.

    What `earlier` holds is covered again, even if it has since been ignored or has grown.
    """

    def __init__(
        self, root: Path, data_dir: Path, limits: Limits, known: Cache, earlier: Snapshot | None
    ) -> None:
        self.started_ns = time.time_ns()
        self.folders: dict[str, Folder] = {}  # By prefix, parents first.
        self.listings: dict[str, Listing] = {}
        self.uncovered: list[str] = []  # Paths that exist, but are left out.
        self.oversized: dict[str, str] = {}  # Those of them that break a limit, and which.
        self.crowded: dict[str, bytes] = {}  # Folders too slow to count at every snapshot.
        self._root = str(root)
        self._data_dir = data_dir.stat()
        self._limits = limits
        self._known = known
        self._earlier = earlier
        self._counts: dict[str, int] = {}  # By the folder's path.
        self._count = 0
        self._bytes = 0
        self._too_many = f"the folder has over {limits.files:,} files"

    def run(self, rules: IgnoreRules, reader: StampReader) -> None:
        level = [("", rules, rules.key)]
        while level:
            visits = [visit for place in level if (visit := self._visit(*place))]
            visits = [visit for visit in visits if not self._is_cut(visit.prefix)]
            unchecked: dict[IgnoreRules, list[str]] = {}
            for visit in visits:
                paths = unchecked.setdefault(visit.rules, [])
                paths += [visit.prefix + name for name in visit.unchecked]
            ignored = set[str]().union(*(each.ignored(paths) for each, paths in unchecked.items()))
            level = []
            for visit in visits:
                stamps = reader.read(visit.prefix, visit.listing.files)
                level += self._record(visit, stamps, ignored)
        self._fit_count(self._limits.files)
        self._fit_bytes()
        self._drop_oversized()

    def note_unread(self, path: str) -> None:
        """It is left out, unless it has gone since its folder was listed."""
        try:
            os.lstat(f"{self._root}/{path}")
        except OSError as error:
            if isinstance(error, FileNotFoundError):
                return
        self.uncovered.append(path)

    def _visit(self, prefix: str, rules: IgnoreRules, key: bytes) -> _Visit | None:
        if self._is_cut(prefix):
            return None
        known = self._known.listings.get(prefix, _UNLISTED)
        try:
            status = os.lstat(f"{self._root}/{prefix}")
            if os.path.samestat(status, self._data_dir):
                return self._leave_out(prefix, "it is reprise's own data_dir")
            stamp = stamp_of(status)
            if self._was_crowded(prefix):
                return self._cut_crowded(prefix[:-1])
            listing = known if known.stamp == stamp else self._list(prefix, stamp)
        except OSError as error:
            return self._leave_out(prefix, error.strerror)
        if ".gitignore" in listing.special:
            return self._leave_out(prefix, "its .gitignore is not a regular file")  # Git hangs.
        count = len(listing.files) + len(listing.folders)
        if count > self._limits.files and not self._was_covered(prefix[:-1]):
            return self._cut_crowded(prefix[:-1])
        self._counts[prefix[:-1]] = count
        self._count += count
        self._fit_count(_SLACK * self._limits.files)

        if prefix and ".git" in listing.special and (own := rules.inside(prefix)) is not rules:
            rules, key = own, own.key
        if ".gitignore" in listing.files:
            key = digest(
                key, os.fsencode(prefix), read_rules(Path(self._root, prefix, ".gitignore"))
            )
        unchecked = []
        if key != known.rules_key:
            listing = listing._replace(rules_key=key, ignored=frozenset())
            unchecked = listing.files + listing.folders
        elif listing is not known:
            kept = set(listing.files).intersection(known.files)
            listing = listing._replace(rules_key=key, ignored=known.ignored & kept)
            unchecked = [name for name in listing.files if name not in kept] + listing.folders
        return _Visit(prefix, status.st_mode, rules, listing, unchecked)

    def _list(self, prefix: str, stamp: Stamp) -> Listing:
        trusted = stamp if is_settled(stamp, self.started_ns) else None
        listing = Listing(trusted, [], [], [], b"", frozenset())
        with os.scandir(f"{self._root}/{prefix}") as entries:
            for entry in entries:
                if entry.name == ".git":
                    listing.special.append(entry.name)
                elif entry.is_file(follow_symlinks=False) or entry.is_symlink():
                    listing.files.append(entry.name)
                elif entry.is_dir(follow_symlinks=False):
                    listing.folders.append(entry.name)
                else:
                    listing.special.append(entry.name)
                if len(listing.files) + len(listing.folders) > _SLACK * self._limits.files:
                    break  # It will be left out.
        return listing

    def _record(
        self, visit: _Visit, files: dict[str, Stamp], ignored: set[str]
    ) -> list[tuple[str, IgnoreRules, bytes]]:
        """Note the folder's covered files, and return the folders to visit next."""
        prefix, mode, rules, listing, unchecked = visit
        if ignored and (newly_ignored := {name for name in unchecked if prefix + name in ignored}):
            listing = listing._replace(ignored=listing.ignored | newly_ignored)
        self.listings[prefix] = listing
        left_out = {
            name
            for name in listing.ignored
            if not (rules.tracks(prefix + name) or self._was_covered(prefix + name))
        }
        left_out.update(listing.special)
        if len(files) < len(listing.files):
            for name in listing.files - files.keys() - left_out:
                self.note_unread(prefix + name)
        for name in left_out:
            files.pop(name, None)
            self.uncovered.append(prefix + name)
        sizes, most = sizes_of(files.values()), self._limits.file_bytes
        self._bytes += sum(sizes)
        if sizes and max(sizes) > most:
            for name, size in zip(files, sizes, strict=True):
                if size > most and not self._was_covered(prefix + name):
                    self.oversized[prefix + name] = f"larger than {_in_mb(most)}"
        folders = [name for name in listing.folders if name not in left_out]
        self.folders[prefix] = Folder(mode, files, folders)
        return [(f"{prefix}{name}/", rules, listing.rules_key) for name in folders]

    def _was_covered(self, path: str) -> bool:
        if not (earlier := self._earlier) or path in earlier.uncovered:
            return False
        return not path or earlier.entry(path) is not None

    def _is_cut(self, path: str) -> bool:
        return bool(self.oversized) and not self.oversized.keys().isdisjoint((path, *parents(path)))

    def _fit_count(self, most: int) -> None:
        while self._count > most:
            part = heaviest_part(self._counts) or ""
            if self._was_covered(part) and self._count <= _SLACK * self._limits.files:
                return
            self._cut_crowded(part)
            self._counts = {path: n for path, n in self._counts.items() if not self._is_cut(path)}
            self._count = sum(self._counts.values())

    def _cut_crowded(self, path: str) -> _Visit | None:
        if not path or len(self.crowded) >= _MOST_PARTS_LEFT_OUT:
            self._refuse(
                f"it holds more than {self._limits.files:,} files and folders. "
                "Add generated folders to .gitignore, or work in a smaller folder"
            )
        self.oversized[path] = self._too_many
        self.crowded[f"{path}/"] = self._crowd_key(f"{path}/")
        return None

    def _was_crowded(self, prefix: str) -> bool:
        if prefix not in self._known.crowded or self._was_covered(prefix[:-1]):
            return False
        return self._known.crowded[prefix] == self._crowd_key(prefix)

    def _crowd_key(self, prefix: str) -> bytes:
        period = self.started_ns // 10**9 // _RECOUNT_SECONDS
        stamp = stamp_of(os.lstat(f"{self._root}/{prefix}"))
        return digest(stamp, f"{self._limits.files} {period}".encode())

    def _fit_bytes(self) -> None:
        most = self._limits.folder_bytes
        if self._bytes <= most:
            return
        sizes = {
            prefix + name: size
            for prefix, folder in self.folders.items()
            for name, size in zip(folder.files, sizes_of(folder.files.values()), strict=True)
        }
        for _ in range(_MOST_PARTS_LEFT_OUT):
            sizes = {path: size for path, size in sizes.items() if not self._is_cut(path)}
            if (excess := sum(sizes.values()) - most) <= 0:
                return
            part = largest_part(sizes, excess) or ""
            if self._was_covered(part) and most + excess <= _SLACK * most:
                return
            self.oversized[part] = f"the folder has over {_in_mb(most)}"
        self._refuse(
            f"its files add up to more than {_in_mb(most)}. Add the large ones to .gitignore"
        )

    def _drop_oversized(self) -> None:
        if not self.oversized:
            return
        for prefix in list(filter(self._is_cut, self.folders)):
            del self.folders[prefix], self.listings[prefix]
        inner = {path for path in self.oversized if self._is_cut(os.path.dirname(path))}
        self.oversized = {path: why for path, why in self.oversized.items() if path not in inner}
        self.uncovered = [path for path in self.uncovered if not self._is_cut(path)]
        for path in self.oversized:
            name = os.path.basename(path)
            self.folders[path.removesuffix(name)].files.pop(name, None)
            self.uncovered.append(path)

    def _leave_out(self, prefix: str, reason: str | None) -> _Visit | None:
        if not prefix:
            self._refuse(str(reason))
        self.note_unread(prefix[:-1])
        return None

    def _refuse(self, reason: str) -> NoReturn:
        raise CheckpointError(f"No checkpoints for {self._root}: {reason}.")


def _in_mb(size: int) -> str:
    return f"{round(size / MB, 3):g} MB"
