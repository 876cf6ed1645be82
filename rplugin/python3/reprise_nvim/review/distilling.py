"""Works out, from a run's two snapshots, the deltas that the store keeps of it. It blocks."""

import os
import stat
from collections.abc import Iterable, Iterator, Mapping, Sequence

from reprise_nvim.checkpoints import linediff
from reprise_nvim.checkpoints.engine import SessionCheckpoints
from reprise_nvim.checkpoints.values import Moves, mode_in, oid_in
from reprise_nvim.model.entries import Changes, ToolCall
from reprise_nvim.model.lineage import Edit
from reprise_nvim.model.outlines import PLAIN, lines_of, outline_of
from reprise_nvim.model.searched import signed
from reprise_nvim.review import moved
from reprise_nvim.review.ledger import after, before, readable
from reprise_nvim.store.deltas import MOST_FILE_BYTES, Delta

MOST_FILES = 1000
MOST_BYTES = 32 * 2**20
"""Of the files' old and new versions together."""
MOST_TEXT = 256_000
MOST_TEXT_OF_A_FILE = 64_000
"""Characters of changed lines, which only search needs."""
FILES_PER_READ = 20
"""A turn that wants a snapshot meanwhile waits for no more than these."""

Reported = Mapping[str, set[str]]
"""By the path in the list: the lines that the agent has said that it added."""


def distil(
    store: SessionCheckpoints, entry: Changes, prefix: str, reported: Reported, *, fetched: bool
) -> list[Delta]:
    """`prefix` leads from the top of the work tree to the snapshots' root. `fetched` says that git
    may have brought some of the lines.
    """
    listed = {file["path"]: file for file in entry.files}
    (moves,) = store.differences([(before(entry.run), after(entry.run))])
    # No cap may take the old end of a move and leave the new. Git takes UTF-16 for binary.
    order = {
        path: (bool(listed[readable(path)].get("binary")), not was, not now)
        for path, (was, now) in moves.items()
        if readable(path) in listed
    }
    old, new = _read(store, entry.run, {p: moves[p] for p in sorted(order, key=order.__getitem__)})
    likely = moved.sources(old, new)
    sources = {path: was for path, was in likely.items() if moved.is_sure(old[was], new[path])}
    gone = set(sources.values()) - new.keys()
    pairs = {
        path: (
            lines_of(old.get(sources.get(path, path), b"")) or [],
            lines_of(new.get(path, b"")) or [],
        )
        for path in old | new
    }
    found = []
    for (path, pair), hunks in zip(pairs.items(), linediff.hunks([*pairs.values()]), strict=True):
        source = sources.get(path, "")
        is_doubted = any("mark" in listed[each] for each in (path, source or path))
        if is_doubted or fetched:
            delta = _shared(prefix + path, pair[1], hunks, reported.get(path, set()))
        else:
            delta = _whole(prefix + path, *pair, hunks)
        if not is_doubted:
            delta.text = _text(_signed(*pair, hunks))
        if path in likely and not source:
            had = set(lines_of(old[likely[path]]) or ())
            delta.taken = [place for place, line in enumerate(pair[1]) if line in had]
        delta.source = source and prefix + source
        delta.text = "" if path in gone else delta.text[:MOST_TEXT_OF_A_FILE]
        if delta.edits or delta.own or delta.text or (source and delta.outline):
            found.append(delta)
    removed = moved.removed_pairs(edit for delta in found for edit in delta.edits)
    for delta in found:
        delta.taken = sorted(moved.taken(delta.outline, delta.edits, removed).union(delta.taken))
    _cap_text(found)
    return found


def reported_lines(calls: Iterable[ToolCall], folder: str) -> Reported:
    found: dict[str, set[str]] = {}
    for diff in (diff for call in calls if call.status == "completed" for diff in call.diffs):
        path = os.path.relpath(os.path.realpath(os.path.join(folder, diff["path"])), folder)
        old, new = (set((diff[side] or "").splitlines()) for side in ("old", "new"))
        found.setdefault(path, set()).update(new - old)
    return found


def _read(
    store: SessionCheckpoints, run: str, moves: Moves
) -> tuple[dict[str, bytes], dict[str, bytes]]:
    """The old and the new versions, in order, as far as the caps allow."""
    paths = [
        path
        for path, (was, now) in moves.items()
        if oid_in(was) != oid_in(now) and not any(stat.S_ISLNK(mode_in(v)) for v in (was, now))
    ][:MOST_FILES]
    old, new, room = dict[str, bytes](), dict[str, bytes](), MOST_BYTES
    for start in range(0, len(paths), FILES_PER_READ):
        some = paths[start : start + FILES_PER_READ]
        sides = (store.read(name, some, MOST_FILE_BYTES) for name in (before(run), after(run)))
        for path, *versions in zip(some, *sides, strict=True):
            if [data is not None for data in versions] != list(map(bool, moves[path])):
                continue  # It is too large.
            if (room := room - sum(len(data or b"") for data in versions)) < 0:
                return old, new
            for side, data in zip((old, new), versions, strict=True):
                if data is not None:
                    side[readable(path)] = data
    return old, new


def _whole(path: str, old: list[str], new: list[str], hunks: Sequence[linediff.Hunk]) -> Delta:
    edits = [Edit(b.start, len(b), outline_of(old[a.start : a.stop])) for a, b in hunks]
    return Delta(path, outline_of(new), edits)


def _signed(old: list[str], new: list[str], hunks: Sequence[linediff.Hunk]) -> Iterator[str]:
    for removed, added in hunks:
        yield from signed("-", (old[n] for n in removed))
        yield from signed("+", (new[n] for n in added))


def _shared(path: str, new: list[str], hunks: Sequence[linediff.Hunk], told: set[str]) -> Delta:
    """Someone else may have changed it too, so only the agent's own word counts."""
    outline = outline_of(new)
    own = [n for _, lines in hunks for n in lines if new[n] in told and not outline[n] & PLAIN]
    return Delta(path, outline, own=own, text=_text(signed("+", (new[n] for n in own))))


def _text(lines: Iterable[str]) -> str:
    return "\n".join(lines)


def _cap_text(deltas: list[Delta]) -> None:
    """The longest are cut first, so that a lock file crowds out no source."""
    room = MOST_TEXT
    for count, delta in enumerate(sorted(deltas, key=lambda delta: len(delta.text))):
        delta.text = delta.text[: room // (len(deltas) - count)]
        room -= len(delta.text)
