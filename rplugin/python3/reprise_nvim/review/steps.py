"""Joins the ledger's rows to the snapshots, and holds both against the disk.

The user can bring a reverted change back at any time: with `u` and `:write`, `git stash pop` or a
switch of branch. So what is still to be undone is decided by looking, not by remembering.
"""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from reprise_nvim.checkpoints.values import Version, is_alike, is_result, path_from_hex, path_to_hex
from reprise_nvim.review.ledger import LEFT, Ledger, Revert, Step, Turn, after, before, readable

if TYPE_CHECKING:
    from reprise_nvim.checkpoints.engine import SessionCheckpoints

PRUNED = "Those checkpoints have been pruned. See `checkpoints.keep_days`."


def kept(store: SessionCheckpoints, turns: Sequence[Turn]) -> list[Turn]:
    names = store.names()
    return [turn for turn in turns if {before(turn.run), after(turn.run)} <= names]


def steps_by_path(store: SessionCheckpoints, turns: Sequence[Turn]) -> dict[str, list[Step]]:
    """Each listed file's steps, oldest first."""
    steps: dict[str, list[Step]] = {}
    pairs = [(before(turn.run), after(turn.run)) for turn in turns]
    for turn, moves in zip(turns, store.differences(pairs), strict=True):
        for path, versions in moves.items():
            if (row := turn.rows.get(readable(path))) is not None:
                steps.setdefault(path, []).append(Step(turn, row, *versions))
    return steps


def find_returned(stores: Mapping[str, SessionCheckpoints], ledger: Ledger) -> None:
    """Make each change that is back on disk count as its turn's again. `stores` is by place."""
    for place, store in stores.items():
        if os.path.isdir(store.root):  # A merge can be undone once its worktree is gone.
            _find_returned_in(place, store, ledger)


def _find_returned_in(place: str, store: SessionCheckpoints, ledger: Ledger) -> None:
    turns = ledger.turns_in(place)
    names = {file["path"] for turn in turns for file in turn.files if "state" in file}
    logged = {path_from_hex(key) for revert in ledger.reverts_in(place) for key in revert.versions}
    if not names and not logged:
        return
    turns = kept(store, [turn for turn in turns if not names.isdisjoint(turn.rows)])
    steps = {p: own for p, own in steps_by_path(store, turns).items() if readable(p) in names}
    on_disk = store.versions(steps.keys() | logged)
    _strike_taken_back(ledger, place, {path: on_disk[path] for path in logged & on_disk.keys()})
    for path in steps.keys() & on_disk.keys():
        _reopen(store, ledger, path, steps[path], on_disk[path])


def _strike_taken_back(ledger: Ledger, place: str, on_disk: dict[str, Version]) -> None:
    """Redo has nothing to do for a file that is as before a revert, if no turn made it so."""
    log, numbered = ledger.reverts_in(place), enumerate(ledger.listed, 1)
    last_turn = {name: n for n, turn in numbered if turn.place == place for name in turn.rows}
    back: dict[int, dict[str, Version]] = {}
    for path, version in on_disk.items():
        key, changed_in = path_to_hex(path), last_turn.get(readable(path), 0)
        indexes = [i for i, r in enumerate(log) if key in r.versions and r.turns >= changed_in]
        matching = [i for i in indexes if is_result(version, *log[i].versions[key][::-1])]
        if matching and version != log[indexes[-1]].versions[key][1]:
            for index in indexes[indexes.index(matching[-1]) :]:
                back.setdefault(index, {})[path] = version
    for index in sorted(back, reverse=True):
        ledger.strike(log[index], back[index])
        ledger.see(back[index], place)


def _reopen(
    store: SessionCheckpoints, ledger: Ledger, path: str, steps: list[Step], on_disk: Version
) -> None:
    version = on_disk  # As the file would be, with the steps so far undone.
    last_left = _last_left(ledger.reverts_in(steps[0].turn.place), path)
    for step in reversed(steps):
        if step.state and version != step.listed.get("seen", last_left):
            is_edited = (
                version == on_disk and step.state != LEFT and not is_alike(version, step.old)
            )
            if step.led_to(version) or (is_edited and store.shows_change(path, step.old, step.new)):
                step.turn.set_state(step.row, "")
        is_there = step.led_to(version)
        if (step.state == LEFT and is_there) or not (step.state or is_there):
            return  # It hides the earlier steps.
        if not step.state:
            version = step.old


def _last_left(reverts: Sequence[Revert], path: str) -> Version | None:
    """For a row that was stored without `seen`."""
    moves = (revert.versions.get(path_to_hex(path)) for revert in reversed(reverts))
    return next((move[1] for move in moves if move), None)
