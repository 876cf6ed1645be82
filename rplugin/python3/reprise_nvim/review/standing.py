"""Which earlier merges still hold, and so are not made again.

One that was taken back whole comes again whole, also if git took it back. What the user rejected of
one that otherwise holds stays rejected, and is named at each later merge.
"""

from __future__ import annotations

import contextlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from reprise_nvim.checkpoints.values import MB, Version, is_alike
from reprise_nvim.model.merges import MAIN, UNFINISHED
from reprise_nvim.review.ledger import HUNK_TITLE, Crossing, Ledger, Step, Turn, after, before
from reprise_nvim.review.steps import kept, steps_by_path
from reprise_nvim.worktrees import lines
from reprise_nvim.worktrees.filters import is_regular

if TYPE_CHECKING:
    from reprise_nvim.checkpoints.engine import SessionCheckpoints

MOST_COMPARED = 2 * MB

Rows = set[tuple[str, int]]
"""Each a run, and a row of its list."""


@dataclass(frozen=True)
class Standing:
    crossings: list[Crossing]
    lapsed: set[str]  # The runs of the others.
    rejected: list[str]  # Files in the main folder that lack some of what those merges brought.
    brought: set[str]  # All the files that they wrote there.


def standing(stores: Mapping[str, SessionCheckpoints], ledger: Ledger) -> Standing:
    undone = _undone(ledger)
    back = undone | _back_on_disk(stores[MAIN], ledger, undone)
    turns, crossings, lapsed = {turn.run: turn for turn in ledger.turns}, [], set()
    rejected: dict[str, bool] = {}
    for crossing in ledger.crossings:
        if not crossing.has_files:
            crossings.append(crossing)
        if not (turn := turns.get(crossing.run)):  # If it has files, another session lists them.
            continue
        gone = [(turn.run, row) in back for row in range(len(turn.files))]
        # With one of the main folder's changes missing, the worktree would seem to revert it.
        is_gone = all(gone) or _was_undone_whole(ledger, turn) if turn.place == MAIN else any(gone)
        if is_gone or UNFINISHED in turn.files[0]:
            lapsed.add(turn.run)
            continue
        crossings.append(crossing)
        if turn.place == MAIN:
            for name, row in turn.rows.items():
                rejected[name] = gone[row] or _lost_a_hunk(ledger, turn, name)
    return Standing(
        crossings, lapsed, sorted(filter(rejected.__getitem__, rejected)), set(rejected)
    )


def agreed(every: Sequence[Standing]) -> list[Crossing]:
    """Oldest first. Two sessions may list one merge, and either can have taken it back."""
    lapsed = {run for each in every for run in each.lapsed}
    by_run = {c.run: c for each in every for c in each.crossings if c.run not in lapsed}
    return sorted(by_run.values(), key=lambda crossing: crossing.time)


def _undone(ledger: Ledger) -> Rows:
    """An undo that was itself cut off is only in the list of reverts."""
    rows = {(t.run, n) for t in ledger.turns for n, file in enumerate(t.files) if "state" in file}
    return rows | {(run, row) for revert in ledger.reverts for run, row, _ in revert.states}


def _was_undone_whole(ledger: Ledger, turn: Turn) -> bool:
    """A file that the user has since made as the merge had it does not make the rest rejected."""
    undos = (revert for revert in ledger.reverts if revert.title == turn.title)
    return any(run == turn.run for revert in undos for run, _, _ in revert.states)


def _back_on_disk(store: SessionCheckpoints, ledger: Ledger, undone: Rows) -> Rows:
    """The changes that the files no longer have, as after `git restore` or `git switch`."""
    every = steps_by_path(store, kept(store, ledger.turns_in(MAIN)))
    back: Rows = set()
    for path, version in store.versions(every).items():
        steps = [step for step in every[path] if (step.turn.run, step.row) not in undone]
        for n in reversed(range(len(steps))):
            is_back = _is_back(store, path, steps[n], version)
            if is_back:
                back.update((step.turn.run, step.row) for step in steps[n:])
            elif is_back is False:  # It hides the earlier steps.
                break
    return back


def _is_back(store: SessionCheckpoints, path: str, step: Step, version: Version) -> bool | None:
    """None if the file has neither the change nor what was there before."""
    if is_alike(version, step.new) or is_alike(version, step.old):
        return not is_alike(version, step.new)
    run, file, now = step.turn.run, Path(store.root, path), None
    with contextlib.suppress(OSError):
        if is_regular(file) and file.stat().st_size <= MOST_COMPARED:
            now = file.read_bytes()
    old, new = (store.read(name, [path], MOST_COMPARED)[0] for name in (before(run), after(run)))
    if new is None or now is None:
        return None
    if old is not None and (hunks := lines.taken_back(old, new, now)) and all(hunks):
        return True
    return False if lines.shows(old or b"", new, now) else None


def _lost_a_hunk(ledger: Ledger, turn: Turn, name: str) -> bool:
    hunks = (r for r in ledger.reverts_in(MAIN) if r.title == HUNK_TITLE + name)
    return any(revert.turns > ledger.listed.index(turn) for revert in hunks)
