"""Finds the files that were moved, among those that a review lists as deleted and added."""

import functools
import itertools
import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

MOST_COMPARED_PAIRS = 2500
"""Past this, a file that was changed as well is found only if it kept its name."""

LEAST_LIKENESS = 0.5


def find(gone: Mapping[str, bytes], new: Mapping[str, bytes]) -> dict[str, str]:
    """The old path of each new file that has one. An empty file is like no other."""
    by_content = {data: path for path, data in gone.items() if data}
    found = {path: by_content.pop(data) for path, data in new.items() if data in by_content}
    taken = set(found.values())
    sources = [path for path in gone if path not in taken]
    targets = [path for path in new if path not in found]
    lines = functools.cache(_lines)
    pairs = [
        (_likeness(lines(gone[old]), lines(new[path])), old, path)
        for old, path in itertools.islice(_pairs(sources, targets), MOST_COMPARED_PAIRS)
    ]
    for likeness, old, path in sorted(pairs, reverse=True):
        if likeness >= LEAST_LIKENESS and old not in taken and path not in found:
            found[path] = old
            taken.add(old)
    return found


def _pairs(sources: list[str], targets: list[str]) -> Iterable[tuple[str, str]]:
    if len(sources) * len(targets) <= MOST_COMPARED_PAIRS:
        return itertools.product(sources, targets)
    by_name = defaultdict(list)
    for old in sources:
        by_name[os.path.basename(old)].append(old)
    named = ((by_name[os.path.basename(path)], path) for path in targets)
    return (
        (old, path) for olds, path in sorted(named, key=lambda each: len(each[0])) for old in olds
    )


def line_counts(old: bytes, new: bytes) -> tuple[int, int]:
    """Added and removed, whatever their order."""
    before, after = Counter(old.splitlines()), Counter(new.splitlines())
    return (after - before).total(), (before - after).total()


def _lines(data: bytes) -> Counter[bytes]:
    return Counter(() if b"\0" in data else filter(bytes.strip, data.splitlines()))


def _likeness(one: Counter[bytes], other: Counter[bytes]) -> float:
    return (one & other).total() / max(one.total(), other.total(), 1)
