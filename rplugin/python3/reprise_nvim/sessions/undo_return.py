"""Reverted changes that are back on disk: by redo, or by hand, as with `u` and `:write`."""

from collections.abc import Mapping, Sequence

from reprise_nvim.checkpoints.values import path_from_hex, path_to_hex
from reprise_nvim.sessions import review_entries as entries
from reprise_nvim.sessions import undo_log
from reprise_nvim.sessions.checkpointing import call
from reprise_nvim.sessions.hub import Hub
from reprise_nvim.sessions.session import Session
from reprise_nvim.sessions.undo_log import Revert


async def find(hub: Hub, session: Session) -> None:
    """Note the files that are as they were before a revert, though no turn has changed them."""
    if not (log := undo_log.reverts(session)):
        return
    history: dict[str, list[int]] = {}
    for index, revert in reversed(list(enumerate(log))):
        for key in revert.versions:
            history.setdefault(path_from_hex(key), []).append(index)
    on_disk = await call(lambda: hub.checkpoints.of(session).versions(list(history)))
    last_turn = {
        file["path"]: number
        for number, turn in enumerate(entries.all_changes(session), 1)
        for file in turn.files
    }
    back: dict[int, set[str]] = {}
    for path, version in on_disk.items():
        key, changed_in = path_to_hex(path), last_turn.get(entries.readable(path), 0)
        indexes = [index for index in history[path] if log[index].turns >= changed_in]
        moves = [log[index].versions[key] for index in indexes]
        before = [was for was, _ in moves]
        if version in before and version != moves[0][1]:
            for index in indexes[: before.index(version) + 1]:
                back.setdefault(index, set()).add(path)
    note(session, log, back)


def note(session: Session, log: Sequence[Revert], back: Mapping[int, set[str]]) -> None:
    """`back` has the paths by place in the log. A revert stays there for its other paths."""
    for index in sorted(back, reverse=True):
        if back[index]:
            _strike(session, log[index], back[index])
    if back:
        undo_log.keep(session, log)


def _strike(session: Session, revert: Revert, paths: set[str]) -> None:
    for path in paths:
        del revert.versions[path_to_hex(path)]
    rest = list(map(path_from_hex, revert.versions))
    if rest:
        undo_log.tell_put_back(session, f"your changes to{undo_log.name_files(paths)}")
        revert.subject = f"your changes to{undo_log.name_files(rest)}"
    else:
        undo_log.tell_put_back(session, revert.subject)
    turns = {turn.run: turn for turn in entries.all_changes(session)}
    names, states, revert.states = set(map(entries.readable, rest)), revert.states, []
    for run, row, state in states:
        if turns[run].files[row]["path"] in names:
            revert.states.append((run, row, state))
        else:
            entries.set_state(session, turns[run], row, state)
