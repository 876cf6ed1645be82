"""Finds the files that were moved, among those that a review lists as deleted and added."""

from collections import Counter
from collections.abc import Mapping

MOST_COMPARED_PAIRS = 2500
"""Past this, only files that were moved unchanged are found."""

LEAST_LIKENESS = 0.5


def find(gone: Mapping[str, bytes], new: Mapping[str, bytes]) -> dict[str, str]:
    """The old path of each new file that has one. An empty file is like no other."""
    by_content = {data: path for path, data in gone.items() if data}
    found = {path: by_content.pop(data) for path, data in new.items() if data in by_content}
    taken = set(found.values())
    sources = [path for path in gone if path not in taken]
    targets = [path for path in new if path not in found]
    if len(sources) * len(targets) > MOST_COMPARED_PAIRS:
        return found
    before, after = {p: _lines(gone[p]) for p in sources}, {p: _lines(new[p]) for p in targets}
    pairs = [(_likeness(before[old], after[path]), old, path) for old in before for path in after]
    for likeness, old, path in sorted(pairs, reverse=True):
        if likeness >= LEAST_LIKENESS and old not in taken and path not in found:
            found[path] = old
            taken.add(old)
    return found


def line_counts(old: bytes, new: bytes) -> tuple[int, int]:
    """Added and removed, whatever their order."""
    before, after = Counter(old.splitlines()), Counter(new.splitlines())
    return (after - before).total(), (before - after).total()


def _lines(data: bytes) -> Counter[bytes]:
    return Counter(() if b"\0" in data else filter(bytes.strip, data.splitlines()))


def _likeness(one: Counter[bytes], other: Counter[bytes]) -> float:
    return (one & other).total() / max(one.total(), other.total(), 1)
