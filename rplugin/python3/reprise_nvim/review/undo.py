"""Undo, redo and smaller reverts. The caller holds the session: see `holding`.

Each returns either `doubts`, having changed nothing, or what it did. The editor asks the user about
the doubts and calls again with the answers.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from reprise_nvim.checkpoints.values import Announce, Moves, RestoreResult, Target, path_from_hex
from reprise_nvim.model.entries import Changes
from reprise_nvim.model.errors import RepriseError
from reprise_nvim.model.fields import Json
from reprise_nvim.review import comparing, journal, lists
from reprise_nvim.review.comparing import Step
from reprise_nvim.review.journal import Revert
from reprise_nvim.review.plan import Consent, carry_out
from reprise_nvim.review.recording import Recorder, call
from reprise_nvim.sessions.session import Session


@dataclass(frozen=True)
class Hunk:
    path: str
    was: bytes  # The whole file, with the hunk and without.
    now: bytes
    diff: str


async def undo(recorder: Recorder, session: Session, key: int | None, consent: Consent) -> Json:
    """Go back to before the turn that holds the entry, or else undo one more turn."""
    if key is None and (refusal := recorder.refusal(session)):
        raise RepriseError(refusal)  # The last turn with listed changes may be an old one.
    await journal.find_returned(recorder, session)
    if key is None:
        turns = lists.all_changes(session)
        turns = [turn for turn in turns if any("state" not in file for file in turn.files)][-1:]
    else:
        turns = comparing.from_entry(session, key)
        turns = [turn for turn in turns if not all(map(_is_reverted, turn.files))]
    if not turns:
        raise comparing.nothing_here(recorder, session, "There are no changes to undo.")
    steps = {
        path: pending
        for path, every in (await _steps(recorder, session, turns)).items()
        if (pending := [step for step in every if not _is_reverted(step.listed)])
    }
    return await _revert(recorder, session, steps, _title(session, turns), consent)


async def revert_file(
    recorder: Recorder, session: Session, runs: Sequence[str], path: str, consent: Consent
) -> Json:
    steps = await _steps_of_file(recorder, session, runs, path)
    title = _title(session, [step.turn for step in steps])
    return await _revert(recorder, session, {path: steps}, title, consent)


async def revert_hunk(
    recorder: Recorder, session: Session, runs: Sequence[str], hunk: Hunk
) -> None:
    store, backup, path = recorder.of(session), journal.new_backup(), hunk.path
    steps, name = await _steps_of_file(recorder, session, runs, path), lists.readable(path)
    former, count = _states_of(steps), len(lists.all_changes(session))

    def is_last(moves: Moves) -> bool:
        return moves[path][1] == steps[0].change.old

    def describe(moves: Moves) -> Revert:
        subject, states = f"this change to {name}\n{hunk.diff}", former if is_last(moves) else []
        versions = journal.versions_of(moves)
        return Revert(f"a hunk of {name}", subject, backup, versions, states, count)

    def rewrite(announce: Announce) -> RestoreResult:
        return store.rewrite(path, hunk.was, hunk.now, backup=backup, announce=announce)

    result = await journal.record(session, describe, rewrite)
    if result.failed:
        raise RepriseError(f"{name} is left as it is: {result.failed[path]}.")
    if result.restored and is_last(result.restored):
        _enter_state(session, steps, "reverted")


async def redo(recorder: Recorder, session: Session, consent: Consent) -> Json:
    if not (log := journal.reverts(session)):
        raise RepriseError("There is nothing to redo.")
    revert = log[-1]
    if revert.backup not in await call(recorder.of(session).names):
        raise RepriseError(comparing.PRUNED)
    targets = {
        path_from_hex(key): Target(revert.backup, [now])
        for key, (_, now) in revert.versions.items()
    }
    outcome = await carry_out(recorder, session, targets, {}, consent)
    if not outcome.doubts:
        done = targets.keys() - outcome.left - outcome.failed.keys()
        journal.note_returned(session, log, {len(log) - 1: done})
    return outcome.to_data(revert.title)


async def _steps(
    recorder: Recorder, session: Session, turns: list[Changes]
) -> dict[str, list[Step]]:
    store = recorder.of(session)
    if await call(lambda: comparing.kept(store, turns)) != turns:
        raise RepriseError(comparing.PRUNED)
    return await call(lambda: comparing.steps_by_path(store, turns))


async def _steps_of_file(
    recorder: Recorder, session: Session, runs: Sequence[str], path: str
) -> list[Step]:
    name = lists.readable(path)
    turns = [
        turn
        for turn in lists.all_changes(session)
        if turn.run in runs and any(file["path"] == name for file in turn.files)
    ]
    return (await _steps(recorder, session, turns))[path]


async def _revert(
    recorder: Recorder,
    session: Session,
    steps: Mapping[str, list[Step]],
    title: str,
    consent: Consent,
) -> Json:
    log, targets, marks = journal.reverts(session), {}, {}
    for path, own in sorted(steps.items(), key=lambda item: -item[1][0].turn.position):
        ours = [journal.descendants(log, path, step.change.new) for step in own]
        targets[path] = Target(lists.before(own[0].turn.run), ours[-1])
        if any(step.change.old not in left for left, step in zip(ours, own[1:], strict=False)):
            marks[path] = "changed between the turns"
        elif mark := comparing.mark_of(own):
            marks[path] = mark
    former = _states_of([step for own in steps.values() for step in own])
    count = len(lists.all_changes(session))

    def describe(backup: str, moves: Moves) -> Revert:
        subject = f"what you changed for {title}, in{journal.name_files(moves)}"
        return Revert(title, subject, backup, journal.versions_of(moves), former, count)

    outcome = await carry_out(recorder, session, targets, marks, consent, describe)
    if not outcome.doubts:
        for path in steps.keys() - outcome.failed.keys():
            _enter_state(session, steps[path], "left" if path in outcome.left else "reverted")
    return outcome.to_data(title)


def _title(session: Session, turns: Sequence[Changes]) -> str:
    later = len(turns) - 1
    return lists.title_of(session, turns[0]) + f" and {later} more" * bool(later)


def _is_reverted(file: Json) -> bool:
    return file.get("state") == "reverted"


def _states_of(steps: list[Step]) -> list[tuple[str, int, str]]:
    return [(step.turn.run, step.row, step.listed.get("state", "")) for step in steps]


def _enter_state(session: Session, steps: list[Step], state: str) -> None:
    for step in steps:
        lists.set_state(session, step.turn, step.row, state)
