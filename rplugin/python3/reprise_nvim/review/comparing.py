"""What one turn changed, or several, file by file."""

from __future__ import annotations

import os
import stat
from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

from reprise_nvim.checkpoints.values import MB, Change, kind_of, mode_in, path_from_hex, path_to_hex
from reprise_nvim.model.entries import Changes, Prompt
from reprise_nvim.model.errors import RepriseError
from reprise_nvim.model.fields import Json
from reprise_nvim.model.merges import OWN, is_merge, place_of
from reprise_nvim.model.work import turn_run
from reprise_nvim.review import lists, places
from reprise_nvim.review.ledger import (
    REVERTED,
    Step,
    Turn,
    after,
    before,
    count_prompts,
    last_whole,
    mark_of,
    readable,
    row_of,
)
from reprise_nvim.review.recording import Recorder, call
from reprise_nvim.review.steps import PRUNED, kept, steps_by_path
from reprise_nvim.sessions.session import Session

if TYPE_CHECKING:
    from reprise_nvim.checkpoints.engine import SessionCheckpoints

MOST_SHOWN_BYTES = 5 * MB
MOST_MOVED_FILES = 1000


def choose(recorder: Recorder, session: Session, key: int | None, whole: bool) -> list[Turn]:
    """The whole session, the turn that holds an entry, or else the last turn with changes."""
    turns, refusal = lists.read(session).listed, recorder.refusal(session)
    if not turns:
        raise RepriseError(refusal or "No finished turn of this session has changed a file.")
    own = [turn for turn in turns if turn.place == OWN]
    if whole or key is None or not (entry := session.transcript.by_key(key)):
        return own if whole and own else last_whole(turns)
    if isinstance(entry, Changes) and is_merge(entry.run):
        return [turn for turn in turns if turn.run == entry.run]
    later = session.transcript.entries[entry.position + 1 :]
    runs = set(map(turn_run, lists.runs_from(session, key)))
    runs -= {e.run for e in later if isinstance(e, Prompt)}
    if first := next((turn for turn in own if turn.prompt in runs), None):
        return [turn for turn in turns if turn.prompt == first.prompt]
    if session.state.turn and session.state.turn.prompt.position <= entry.position:
        raise RepriseError("This turn is still running.")
    raise RepriseError(refusal or "This turn changed no file.")


async def listing(recorder: Recorder, session: Session, chosen: Sequence[Turn]) -> Json:
    store = places.stores(recorder, session)[chosen[0].place]
    turns = await call(lambda: kept(store, chosen))
    if not turns:
        raise RepriseError(PRUNED)
    files = await call(lambda: _with_renames(store, _net_changes(store, turns)))
    if not files:
        raise RepriseError("The turns of this session cancel each other out: no file differs.")
    title = turns[0].title if (count := count_prompts(turns)) == 1 else f"{count} turns"
    if pruned := count_prompts(chosen) - count:
        title += f" ({pruned} more pruned)"
    root = os.fsencode(store.root)
    return {"title": title, "root": root, "runs": [turn.run for turn in turns], "files": files}


def _net_changes(store: SessionCheckpoints, turns: Sequence[Turn]) -> list[Json]:
    """Each file from before the first turn that changed it until after the last."""
    spans: dict[tuple[str, str], dict[str, Change]] = {}
    files = []
    for path, steps in sorted(steps_by_path(store, turns).items()):
        span = before(steps[0].turn.run), after(steps[-1].turn.run)
        is_listed = len(steps) == 1 and "\\" not in readable(path)  # else two may share a row
        if not is_listed and span not in spans:
            spans[span] = {change.path: change for change in store.changes(*span)}
        if change := _as_listed(path, steps[0]) if is_listed else spans[span].get(path):
            details: Json = {"id": path_to_hex(path), "snapshot": span[0], "result": span[1]}
            details |= {"old_mode": change.old[:6], "new_mode": change.new[:6]}
            details |= {"steps": [[before(step.turn.run), after(step.turn.run)] for step in steps]}
            reverted = all(step.state == REVERTED for step in steps)
            files.append(row_of(change, mark_of(steps)) | details | {"reverted": reverted})
    return files


def _as_listed(path: str, step: Step) -> Change:
    """Git counted its lines when the turn ended, which is slow."""
    row, versions = step.listed, (step.old, step.new)
    return Change(
        path, kind_of(*versions), row["added"], row["removed"], "binary" in row, *versions
    )


def _with_renames(store: SessionCheckpoints, files: list[Json]) -> list[Json]:
    """A file that was moved is one row, whose old side is its `source`."""
    from reprise_nvim.review import renames

    by_id = {file["id"]: file for file in files}
    gone, new = (
        [f for f in files if f["status"] == status and stat.S_ISREG(mode_in(f[mode]))]
        for status, mode in (("deleted", "old_mode"), ("added", "new_mode"))
    )
    if not gone or not new or len(gone) + len(new) > MOST_MOVED_FILES:
        return files
    before, after = _read(store, gone, "snapshot"), _read(store, new, "result")
    for target, source in renames.find(before, after).items():
        file, old = by_id[target], by_id[source]
        if file["reverted"] != old["reverted"]:
            continue
        added, removed = renames.line_counts(before[source], after[target])
        file |= {"status": "renamed", "source": source, "source_path": old["path"]}
        file |= {"added": added, "removed": removed}
        file |= {name: old[name] for name in ("snapshot", "old_mode", "mark") if name in old}
        file["steps"] = old["steps"] + [each for each in file["steps"] if each not in old["steps"]]
        if file["old_mode"] != file["new_mode"]:
            file["modes"] = [file[name][-3:] for name in ("old_mode", "new_mode")]
        del by_id[source]
    return list(by_id.values())


def _read(store: SessionCheckpoints, files: Sequence[Json], side: str) -> dict[str, bytes]:
    """By id, from the snapshot that each file's field `side` names."""
    found: dict[str, bytes | None] = {}
    for name in {file[side] for file in files}:
        ids = [file["id"] for file in files if file[side] == name]
        contents = store.read(name, list(map(path_from_hex, ids)), MOST_SHOWN_BYTES)
        found.update(zip(ids, contents, strict=True))
    return {id: data for id, data in found.items() if data is not None}


async def old_contents(
    recorder: Recorder, session: Session, files: Sequence[Json]
) -> list[bytes | Literal[False]]:
    """For files of a listing. False stands for no file, or one that is too large to show."""
    stores = places.stores(recorder, session)

    def read(snapshot: str) -> dict[str, bytes]:
        store = stores[place_of(snapshot)]
        return _read(store, [file for file in files if file["snapshot"] == snapshot], "snapshot")

    found = await call(lambda: {name: read(name) for name in {file["snapshot"] for file in files}})
    return [found[file["snapshot"]].get(file["id"], False) for file in files]
