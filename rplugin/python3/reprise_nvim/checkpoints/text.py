"""Follows text from file to file, by its lines. That sees through renames, edits and joins."""

import codecs
import re
from collections import Counter
from collections.abc import Iterable, Mapping

from reprise_nvim.checkpoints.repository import Repository
from reprise_nvim.checkpoints.values import MB, Version, oid_in

MOST_BYTES = 2 * MB

Lines = frozenset[int]
"""Hashes, which hold within one process."""

LARGE: Lines = frozenset({0})
"""Stands for all that is in a file too large to take apart, so any two may share text."""

_WORD = re.compile(rb"[\w\x80-\xff]+")


def lines_in(data: bytes) -> Lines:
    """Indentation and line ends do not count, nor do lines such as a lone bracket."""
    lines = set(map(bytes.strip, data.removeprefix(codecs.BOM_UTF8).splitlines()))
    return frozenset(map(hash, list(filter(_WORD.search, lines)) or filter(None, lines)))


def words_gained(old: bytes, new: bytes) -> set[bytes]:
    """Unlike lines, these are the same for a fragment of a line, and after a formatter."""
    had, has = (Counter(_WORD.findall(data.removeprefix(codecs.BOM_UTF8))) for data in (old, new))
    return set(has - had)


def lines_of(repository: Repository, version: Version) -> Lines:
    if not (oid := oid_in(version)):
        return frozenset()
    data = repository.read_blob(oid, MOST_BYTES)
    return LARGE | {hash(oid)} if data is None else lines_in(data)


def only_in(repository: Repository, versions: Iterable[Version], other: Version) -> Lines:
    """The lines that any of the versions has, and the other lacks."""
    unlike = [version for version in versions if oid_in(version) not in ("", oid_in(other))]
    if not unlike:
        return frozenset()
    lines = frozenset[int]().union(*(lines_of(repository, version) for version in unlike))
    return lines - (lines_of(repository, other) - LARGE)


class Texts:
    """The lines of several files, ready to be compared with many others."""

    def __init__(self, by_path: Mapping[str, Lines]) -> None:
        self._sizes = {path: len(lines) for path, lines in by_path.items()}
        self._holders: dict[int, list[str]] = {}
        for path, lines in by_path.items():
            for line in lines:
                self._holders.setdefault(line, []).append(path)

    def share_much_with(self, lines: Lines) -> bool:
        """Much is half of the smaller side: any two files have some line in common."""
        shared = Counter(path for line in lines for path in self._holders.get(line, ()))
        return any(n * 2 >= min(len(lines), self._sizes[path]) for path, n in shared.items())


def shows_change(repository: Repository, old: Version, new: Version, now: Version) -> bool:
    """Whether the change from `old` to `new` is in `now`, among other edits."""
    if not (new and now):
        return False
    lines = lines_of(repository, now)
    if added := only_in(repository, [new], old) - LARGE:
        return len(added & lines) * 2 >= len(added)
    removed = only_in(repository, [old], new)
    return bool(removed) and removed.isdisjoint(lines)
