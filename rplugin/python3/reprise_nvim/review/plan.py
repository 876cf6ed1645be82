"""Brings files to their targets, unless the user has yet to be asked about some of them."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial

from reprise_nvim.checkpoints.values import (
    Announce,
    Moves,
    RestoreResult,
    Target,
    path_from_hex,
    path_to_hex,
)
from reprise_nvim.model.fields import Json
from reprise_nvim.review import journal
from reprise_nvim.review.lists import readable
from reprise_nvim.review.recording import Recorder, call
from reprise_nvim.sessions.session import Session


@dataclass(frozen=True)
class Consent:
    unsaved: set[str]  # The real paths of the editor's modified buffers.
    yes: set[str]
    no: set[str]

    @classmethod
    def from_data(cls, data: Json) -> "Consent":
        return cls(**{name: set(map(path_from_hex, paths)) for name, paths in data.items()})


@dataclass
class Outcome:
    root: str
    doubts: dict[str, str]  # Path -> why to ask. If there are any, nothing was done.
    left: set[str] = field(default_factory=set)
    restored: Moves = field(default_factory=dict)
    failed: dict[str, str] = field(default_factory=dict)

    def to_data(self, title: str) -> Json:
        def explained(reasons: dict[str, str]) -> list[Json]:
            rows = sorted(reasons.items())
            return [{"id": path_to_hex(p), "path": readable(p), "why": why} for p, why in rows]

        return {
            "title": title,
            "doubts": explained(self.doubts),
            "failed": explained(self.failed),
            "restored": [os.fsencode(os.path.join(self.root, path)) for path in self.restored],
            "left": len(self.left),
        }


async def carry_out(
    recorder: Recorder,
    session: Session,
    targets: Mapping[str, Target],
    marks: Mapping[str, str],
    consent: Consent,
    describe: Callable[[str, Moves], journal.Revert] | None = None,
) -> Outcome:
    """`targets` has those of the newest snapshot first. `marks` are reasons to ask.

    `describe` makes the record for redo, from the backup's name and the moves.
    """
    store, root = recorder.of(session), session.workspace.root
    plan = await call(lambda: store.plan(targets))
    pending = {*plan.safe, *plan.changed_since}
    doubts = {path: why for path, why in marks.items() if path in pending}
    doubts |= dict.fromkeys(plan.changed_since, "changed since")
    doubts |= {p: "has unsaved edits" for p in pending if os.path.join(root, p) in consent.unsaved}
    answered = consent.yes | consent.no
    if unanswered := {path: why for path, why in doubts.items() if path not in answered}:
        return Outcome(root, unanswered)

    paths: dict[str, list[str]] = {target.snapshot: [] for target in targets.values()}
    for path in pending - consent.no:
        # A path with no target is in the way of one, and is deleted.
        paths[(targets.get(path) or _blocked_by(path, targets)).snapshot].append(path)
    outcome, backup = Outcome(root, {}, pending & consent.no), journal.new_backup()

    def restore(announce: Announce | None = None) -> RestoreResult:
        return store.restore(paths, backup=backup, announce=announce)

    if any(paths.values()):
        result = await (
            journal.record(session, partial(describe, backup), restore)
            if describe
            else call(restore)
        )
        outcome.restored, outcome.failed = result.restored, result.failed
    return outcome


def _blocked_by(path: str, targets: Mapping[str, Target]) -> Target:
    return next(
        target
        for other, target in targets.items()
        if other.startswith(f"{path}/") or path.startswith(f"{other}/")
    )
