"""Undo, redo and smaller reverts. The caller holds the session: see `undo_lock`.

Each returns either `doubts`, having changed nothing, or what it did. The editor asks the user about
the doubts and calls again with the answers.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from reprise_nvim.checkpoints.values import Announce, Moves, RestoreResult, Target, path_from_hex
from reprise_nvim.model.entries import Changes
from reprise_nvim.model.errors import RepriseError
from reprise_nvim.model.fields import Json
from reprise_nvim.sessions import review, undo_log, undo_return
from reprise_nvim.sessions import review_entries as entries
from reprise_nvim.sessions.checkpointing import call
from reprise_nvim.sessions.hub import Hub
from reprise_nvim.sessions.review import Step
from reprise_nvim.sessions.session import Session
from reprise_nvim.sessions.undo_log import Revert
from reprise_nvim.sessions.undo_plan import Consent, carry_out


@dataclass(frozen=True)
class Hunk:
    path: str
    was: bytes  # The whole file, with the hunk and without.
    now: bytes
    diff: str


async def undo(hub: Hub, session: Session, key: int | None, consent: Consent) -> Json:
    """Go back to before the turn that holds the entry, or else undo one more turn."""
    if key is None and (refusal := hub.checkpoints.refusal(session)):
        raise RepriseError(refusal)  # The last turn with listed changes may be an old one.
    await undo_return.find(hub, session)
    if key is None:
        turns = entries.all_changes(session)
        turns = [turn for turn in turns if any("state" not in file for file in turn.files)][-1:]
    else:
        turns = review.from_entry(session, key)
        turns = [turn for turn in turns if not all(map(_is_reverted, turn.files))]
    if not turns:
        raise review.nothing_here(hub, session, "There are no changes to undo.")
    steps = {
        path: pending
        for path, every in (await _steps(hub, session, turns)).items()
        if (pending := [step for step in every if not _is_reverted(step.listed)])
    }
    return await _revert(hub, session, steps, _title(session, turns), consent)


async def revert_file(
    hub: Hub, session: Session, runs: Sequence[str], path: str, consent: Consent
) -> Json:
    steps = await _steps_of_file(hub, session, runs, path)
    title = _title(session, [step.turn for step in steps])
    return await _revert(hub, session, {path: steps}, title, consent)


async def revert_hunk(hub: Hub, session: Session, runs: Sequence[str], hunk: Hunk) -> None:
    store, backup, path = hub.checkpoints.of(session), undo_log.new_backup(), hunk.path
    steps, name = await _steps_of_file(hub, session, runs, path), entries.readable(path)
    former, count = _states_of(steps), len(entries.all_changes(session))

    def is_last(moves: Moves) -> bool:
        return moves[path][1] == steps[0].change.old

    def describe(moves: Moves) -> Revert:
        subject, states = f"this change to {name}\n{hunk.diff}", former if is_last(moves) else []
        versions = undo_log.versions_of(moves)
        return Revert(f"a hunk of {name}", subject, backup, versions, states, count)

    def rewrite(announce: Announce) -> RestoreResult:
        return store.rewrite(path, hunk.was, hunk.now, backup=backup, announce=announce)

    result = await undo_log.record(hub, session, describe, rewrite)
    hub.editor.emit("disk_changed")
    if result.failed:
        raise RepriseError(f"{name} is left as it is: {result.failed[path]}.")
    if result.restored and is_last(result.restored):
        _enter_state(session, steps, "reverted")


async def redo(hub: Hub, session: Session, consent: Consent) -> Json:
    if not (log := undo_log.reverts(session)):
        raise RepriseError("There is nothing to redo.")
    revert = log[-1]
    if revert.backup not in await call(hub.checkpoints.of(session).names):
        raise RepriseError(review.PRUNED)
    targets = {
        path_from_hex(key): Target(revert.backup, [now])
        for key, (_, now) in revert.versions.items()
    }
    outcome = await carry_out(hub, session, targets, {}, consent)
    if not outcome.doubts:
        done = targets.keys() - outcome.left - outcome.failed.keys()
        undo_return.note(session, log, {len(log) - 1: done})
    return outcome.to_data(revert.title)


async def _steps(hub: Hub, session: Session, turns: list[Changes]) -> dict[str, list[Step]]:
    store = hub.checkpoints.of(session)
    if await call(lambda: review.kept(store, turns)) != turns:
        raise RepriseError(review.PRUNED)
    return await call(lambda: review.steps_by_path(store, turns))


async def _steps_of_file(hub: Hub, session: Session, runs: Sequence[str], path: str) -> list[Step]:
    name = entries.readable(path)
    turns = [
        turn
        for turn in entries.all_changes(session)
        if turn.run in runs and any(file["path"] == name for file in turn.files)
    ]
    return (await _steps(hub, session, turns))[path]


async def _revert(
    hub: Hub, session: Session, steps: Mapping[str, list[Step]], title: str, consent: Consent
) -> Json:
    log, targets, marks = undo_log.reverts(session), {}, {}
    for path, own in sorted(steps.items(), key=lambda item: -item[1][0].turn.position):
        ours = [undo_log.descendants(log, path, step.change.new) for step in own]
        targets[path] = Target(entries.before(own[0].turn.run), ours[-1])
        if any(step.change.old not in left for left, step in zip(ours, own[1:], strict=False)):
            marks[path] = "changed between the turns"
        elif mark := review.mark_of(own):
            marks[path] = mark
    former = _states_of([step for own in steps.values() for step in own])
    count = len(entries.all_changes(session))

    def describe(backup: str, moves: Moves) -> Revert:
        subject = f"what you changed for {title}, in{undo_log.name_files(moves)}"
        return Revert(title, subject, backup, undo_log.versions_of(moves), former, count)

    outcome = await carry_out(hub, session, targets, marks, consent, describe)
    if not outcome.doubts:
        for path in steps.keys() - outcome.failed.keys():
            _enter_state(session, steps[path], "left" if path in outcome.left else "reverted")
    return outcome.to_data(title)


def _title(session: Session, turns: Sequence[Changes]) -> str:
    later = len(turns) - 1
    return entries.title_of(session, turns[0]) + f" and {later} more" * bool(later)


def _is_reverted(file: Json) -> bool:
    return file.get("state") == "reverted"


def _states_of(steps: list[Step]) -> list[tuple[str, int, str]]:
    return [(step.turn.run, step.row, step.listed.get("state", "")) for step in steps]


def _enter_state(session: Session, steps: list[Step], state: str) -> None:
    for step in steps:
        entries.set_state(session, step.turn, step.row, state)
