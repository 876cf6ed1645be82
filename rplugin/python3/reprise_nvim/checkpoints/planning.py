"""Decides what a restore does, what it must ask about, and what it cannot do.

A path that stays as it is can hold others back: those that it is in the way of, and those that
took in text which only its own restore would bring back.
"""

import os
import stat
from collections.abc import Collection, Iterator, Mapping
from functools import cache
from pathlib import Path

from reprise_nvim.checkpoints import text
from reprise_nvim.checkpoints.snapshot import Snapshot, parents
from reprise_nvim.checkpoints.values import (
    Consent,
    Moves,
    RestorePlan,
    Target,
    Version,
    is_alike,
    mode_in,
    oid_in,
    version_of,
)

CHANGED = "changed since"
CARRIES = "holds text from a file that stays"

_FILE_IN_THE_WAY = "a file stands where its folder was"
_FOLDER_IN_THE_WAY = "a folder with other files in it is there"


def copied_from(
    targets: Mapping[str, Target], sources: Mapping[str, Snapshot]
) -> dict[str, list[Version]]:
    """The other files that targets are copies of. The copy may be all that is left."""
    originals = {}
    for target in targets.values():
        source = sources[target.snapshot]
        for version in filter(None, target.expected):
            if (path := source.path_by_oid.get(oid_in(version))) and path not in targets:
                originals[path] = [version]
    return originals


def plan_restore(
    root: Path,
    now: Snapshot,
    sources: Mapping[str, Snapshot],
    targets: Mapping[str, Target],
    others: Mapping[str, Collection[Version]],
    consent: Consent,
) -> RestorePlan:
    """`others` has paths that are not restored, each with versions that it once held."""
    moves: Moves = {}
    blocked, doubts, left = {}, {}, set()
    for path, target in targets.items():
        source, found = sources[target.snapshot], now.version(path)
        wanted = _with_later_permissions(source.version(path), found, target.expected)
        is_expected = any(is_alike(found, version) for version in target.expected)
        if source.covers(path) and now.covers(path) and found == wanted:
            continue
        if path in consent.no:
            left.add(path)
        elif not source.covers(path):
            blocked[path] = "the snapshot left it out"
        elif not now.covers(path):
            blocked[path] = "it cannot be read, or is too large"
        elif path not in consent.yes and (doubt := target.doubt or CHANGED * (not is_expected)):
            doubts[path] = doubt
        else:
            moves[path] = found, wanted

    def stranded(path: str) -> text.Lines:
        held = others.get(path) or (
            sources[targets[path].snapshot].version(path),
            *targets[path].once_held,
        )
        return text.only_in(now.repository, held, now.version(path))

    idle = {p for p in targets.keys() - moves.keys() if targets[p].doubt and p not in consent.yes}
    staying = {*others, *idle, *left, *blocked, *doubts}
    while True:
        held_back = set()
        for path, why, culprits in list(_obstacles(root, now, moves)):
            held_back.add(path)
            if culprits and all(culprit in doubts or culprit in left for culprit in culprits):
                left.add(path)
            else:
                blocked[path] = why
        if lost := {path: lines for path in staying if moves and (lines := stranded(path))}:
            texts = text.Texts(lost)
            for path in moves.keys() - held_back - set(consent.yes):
                found, wanted = moves[path]
                if texts.share_much_with(text.only_in(now.repository, [found], wanted)):
                    doubts[path] = CARRIES
                    held_back.add(path)
        if not held_back:
            break
        moves, staying = {p: move for p, move in moves.items() if p not in held_back}, held_back
    versions = {path: now.version(path) for path in targets if now.covers(path)}
    names = {path: target.snapshot for path, target in targets.items()}
    return RestorePlan(versions, moves, doubts, blocked, left, names)


def _with_later_permissions(
    wanted: Version, found: Version, expected: Collection[Version]
) -> Version:
    """A `chmod` that came later is no part of what is taken back."""
    mode, known = mode_in(found), list(map(mode_in, expected))
    are_files = all(map(stat.S_ISREG, (mode, mode_in(wanted), *known)))
    if are_files and mode not in known and not (mode ^ mode_in(wanted)) & stat.S_IXUSR:
        return version_of(mode, oid_in(wanted))
    return wanted


def _obstacles(root: Path, now: Snapshot, moves: Moves) -> Iterator[tuple[str, str, list[str]]]:
    """Each path that cannot be moved, why, and the files that are in its way."""

    @cache
    def will_be_file(path: str) -> bool:
        return bool(moves[path][1] if path in moves else now.version(path))

    @cache
    def is_writable(folder: str) -> bool:
        nearest = next(filter(now.has_folder, (folder, *parents(folder))), "")
        return os.access(root / nearest, os.W_OK | os.X_OK)

    for path, (_, wanted) in moves.items():
        if not is_writable(path.rpartition("/")[0]):
            yield path, "its folder is read-only", []
        elif wanted and (files := list(filter(will_be_file, parents(path)))):
            yield path, _FILE_IN_THE_WAY, files
        elif wanted and now.has_folder(path):
            inside = (file for file in _files_below(root, path) if file not in moves)
            if file := next(inside, None):
                yield path, _FOLDER_IN_THE_WAY, [file]


def _files_below(root: Path, folder: str) -> Iterator[str]:
    with os.scandir(root / folder) as entries:
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                yield from _files_below(root, f"{folder}/{entry.name}")
            else:
                yield f"{folder}/{entry.name}"
