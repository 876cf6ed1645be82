"""Finds the lines that a turn did not write, but took from another place."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise

from reprise_nvim.model.lineage import Edit
from reprise_nvim.model.outlines import PLAIN, Outline, unindented
from reprise_nvim.review import renames

Pair = tuple[int, int]
"""Two telling lines, with only plain ones between them. One alone may be alike by chance."""


def sources(old: Mapping[str, bytes], new: Mapping[str, bytes]) -> dict[str, str]:
    """The old path of each moved file, also where a shim stays under that name."""
    created = {path: data for path, data in new.items() if path not in old}
    found = renames.find({path: data for path, data in old.items() if path not in new}, created)
    emptied = {
        path: data
        for path, data in old.items()
        if created and path in new and 2 * _kept(data, new[path]) < _kept(data, data)
    }
    return found | renames.find(emptied, {p: d for p, d in created.items() if p not in found})


def is_sure(old: bytes, new: bytes) -> bool:
    """One line in common does not make two files the same file."""
    return old == new or _kept(old, new) > 1


def _kept(old: bytes, new: bytes) -> int:
    return len(set(filter(bytes.strip, old.splitlines())).intersection(new.splitlines()))


def removed_pairs(edits: Iterable[Edit]) -> dict[Pair, set[int]]:
    """With the `id` of each edit that removed it."""
    found: dict[Pair, set[int]] = {}
    for edit in edits:
        for pair, _ in _pairs(edit.removed):
            found.setdefault(pair, set()).add(id(edit))
    return found


def taken(outline: Outline, edits: Sequence[Edit], removed: Mapping[Pair, set[int]]) -> set[int]:
    """The added lines that another of the turn's edits removed, in any file."""
    found: set[int] = set()
    for edit in edits:
        added = outline[edit.start : edit.start + edit.length]
        for pair, (first, last) in _pairs(added):
            if removed.get(pair, set()) - {id(edit)}:
                while last + 1 < len(added) and added[last + 1] & PLAIN:
                    last += 1
                found.update(range(edit.start + first, edit.start + last + 1))
    return found


def _pairs(outline: Outline) -> Iterator[tuple[Pair, tuple[int, int]]]:
    """Each with the places of its lines."""
    loose = unindented(outline)
    places = (place for place, line in enumerate(loose) if not line & PLAIN)
    return (((loose[a], loose[b]), (a, b)) for a, b in pairwise(places))
