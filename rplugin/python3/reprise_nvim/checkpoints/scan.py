"""Finds what a snapshot covers, and refuses a folder past the limits before any file is stored."""

import os
import time
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple, NoReturn

from reprise_nvim.checkpoints.cache import Listing, Stamp, is_settled, sizes_of, stamp_of
from reprise_nvim.checkpoints.ignore import IgnoreRules, digest, holds, read_rules
from reprise_nvim.checkpoints.stamps import StampReader
from reprise_nvim.checkpoints.values import MB, CheckpointError, Limits

_UNLISTED = Listing(None, [], [], [], b"", frozenset())


class Folder(NamedTuple):
    mode: int
    files: dict[str, Stamp]
    folders: list[str]


class _Visit(NamedTuple):
    prefix: str
    mode: int
    listing: Listing
    unchecked: list[str]  # Names that git has yet to hold against the ignore rules.


class Scan:
    """One walk of the root. It goes level by level, so git is asked at most once for each."""

    def __init__(
        self,
        root: Path,
        data_dir: Path,
        limits: Limits,
        rules: IgnoreRules,
        known: dict[str, Listing],
        include: Iterable[str],
    ) -> None:
        self.started_ns = time.time_ns()
        self.folders: dict[str, Folder] = {}  # By prefix, parents first.
        self.listings: dict[str, Listing] = {}
        self.uncovered: list[str] = []  # Paths that exist, but are left out.
        self._root = str(root)
        self._data_dir = data_dir.stat()
        self._limits = limits
        self._rules = rules
        self._known = known
        self._include = sorted(include)
        self._count = 0
        self._bytes = 0

    def run(self, reader: StampReader) -> None:
        level = [("", self._rules.key)]
        while level:
            visits = [visit for prefix, key in level if (visit := self._visit(prefix, key))]
            ignored = self._rules.ignored([v.prefix + name for v in visits for name in v.unchecked])
            level = []
            for visit in visits:
                level += self._record(
                    visit, reader.read(visit.prefix, visit.listing.files), ignored
                )

    def _visit(self, prefix: str, parent_key: bytes) -> _Visit | None:
        known = self._known.get(prefix, _UNLISTED)
        try:
            status = os.lstat(f"{self._root}/{prefix}")
            if os.path.samestat(status, self._data_dir):
                return self._leave_out(prefix, "it is reprise's own data_dir")
            stamp = stamp_of(status)
            listing = known if known.stamp == stamp else self._list(prefix, stamp)
        except OSError as error:
            return self._leave_out(prefix, error.strerror)
        if prefix and ".git" in listing.special:
            return self._leave_out(prefix, "it is a nested repository")
        if ".gitignore" in listing.special:
            return self._leave_out(prefix, "its .gitignore is not a regular file")  # Git hangs.
        self._count += len(listing.files) + len(listing.folders)
        self._check_count(self._count)

        key = parent_key
        if ".gitignore" in listing.files:
            key = digest(
                key, os.fsencode(prefix), read_rules(Path(self._root, prefix, ".gitignore"))
            )
        if key != known.rules_key:
            listing = listing._replace(rules_key=key, ignored=frozenset())
            return _Visit(prefix, status.st_mode, listing, listing.files + listing.folders)
        if listing is known:
            return _Visit(prefix, status.st_mode, listing, [])
        kept = set(listing.files).intersection(known.files)
        listing = listing._replace(rules_key=key, ignored=known.ignored & kept)
        unchecked = [name for name in listing.files if name not in kept] + listing.folders
        return _Visit(prefix, status.st_mode, listing, unchecked)

    def _list(self, prefix: str, stamp: Stamp) -> Listing:
        trusted = stamp if is_settled(stamp, self.started_ns) else None
        listing = Listing(trusted, [], [], [], b"", frozenset())
        with os.scandir(f"{self._root}/{prefix}") as entries:
            for count, entry in enumerate(entries, self._count):
                self._check_count(count)
                if entry.name == ".git":
                    listing.special.append(entry.name)
                elif entry.is_file(follow_symlinks=False) or entry.is_symlink():
                    listing.files.append(entry.name)
                elif entry.is_dir(follow_symlinks=False):
                    listing.folders.append(entry.name)
                else:
                    listing.special.append(entry.name)
        return listing

    def _record(
        self, visit: _Visit, files: dict[str, Stamp], ignored: set[str]
    ) -> list[tuple[str, bytes]]:
        """Note the folder's covered files, and return the folders to visit next."""
        prefix, mode, listing, unchecked = visit
        if ignored and (newly_ignored := {name for name in unchecked if prefix + name in ignored}):
            listing = listing._replace(ignored=listing.ignored | newly_ignored)
        self.listings[prefix] = listing
        left_out = {name for name in listing.ignored if not self._is_wanted(prefix + name)}
        left_out.update(listing.special)
        if len(files) < len(listing.files):
            left_out.update(listing.files - files.keys())
        for name in left_out:
            files.pop(name, None)
            self.uncovered.append(prefix + name)
        self._check_sizes(prefix, files)
        folders = [name for name in listing.folders if name not in left_out]
        self.folders[prefix] = Folder(mode, files, folders)
        return [(f"{prefix}{name}/", listing.rules_key) for name in folders]

    def _is_wanted(self, ignored_path: str) -> bool:
        return holds(self._include, ignored_path) or self._rules.tracks(ignored_path)

    def _check_sizes(self, prefix: str, stamps: dict[str, Stamp]) -> None:
        sizes = sizes_of(stamps.values())
        self._bytes += sum(sizes)
        if sizes and max(sizes) > self._limits.file_bytes:
            largest = prefix + list(stamps)[sizes.index(max(sizes))]
            self._refuse(
                f"{largest!r} is larger than {self._limits.file_bytes / MB:g} MB. "
                "Add it to .gitignore"
            )
        if self._bytes > self._limits.folder_bytes:
            self._refuse(
                f"its files add up to more than {self._limits.folder_bytes / MB:g} MB. "
                "Add the large ones to .gitignore"
            )

    def _check_count(self, count: int) -> None:
        if count > self._limits.files:
            self._refuse(
                f"it holds more than {self._limits.files:,} files and folders. "
                "Add generated folders to .gitignore, or work in a smaller folder"
            )

    def _leave_out(self, prefix: str, reason: str | None) -> _Visit | None:
        if not prefix:
            self._refuse(str(reason))
        self.uncovered.append(prefix[:-1])
        return None

    def _refuse(self, reason: str) -> NoReturn:
        raise CheckpointError(f"No checkpoints for {self._root}: {reason}.")
