"""Merges a worktree and its main folder, as a change that review and undo know. Every call blocks.

Like an undo, a merge either returns a question, having changed no file, or says what it did.
"""

import contextlib
import os
import tempfile
import time
import uuid
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from reprise_nvim.checkpoints.values import (
    Change,
    RestoreError,
    Target,
    path_from_hex,
    path_to_hex,
)
from reprise_nvim.model.errors import RepriseError
from reprise_nvim.model.fields import Json
from reprise_nvim.model.merges import FOLDER, MAIN, OWN, UNFINISHED, WHOLE, in_place, place_of
from reprise_nvim.review.ledger import (
    REVERTED,
    Crossing,
    Turn,
    after,
    before,
    merge_title,
    name_a_few,
    readable,
    row_of,
)
from reprise_nvim.review.reverting import Reverter, new_backup
from reprise_nvim.review.standing import Standing, agreed, standing
from reprise_nvim.review.steps import PRUNED, find_returned, kept
from reprise_nvim.worktrees import sides
from reprise_nvim.worktrees.git import Git
from reprise_nvim.worktrees.proposal import Choice, Proposal, key_of
from reprise_nvim.worktrees.threeway import MARKER, Conflict
from reprise_nvim.worktrees.worktree import Worktree, is_under


@dataclass(frozen=True)
class Wishes:
    choices: Mapping[str, Choice] = field(default_factory=dict)  # By the conflicts' keys.
    by_agent: bool = False  # The conflicts go to the worktree.
    everything: bool = False  # Also what earlier merges have brought.
    unsaved: Collection[str] = ()  # The real paths of the editor's modified buffers.
    without_unsaved: bool = False  # The worktree's files go as they are on disk.


@dataclass(frozen=True)
class Result:
    """If either of the first two fields is filled, no file was changed."""

    unsaved: Sequence[str] = ()  # Real paths.
    conflicts: Sequence[Conflict] = ()
    root: str = ""  # What the other paths are relative to.
    written: Sequence[str] = ()
    marked: Sequence[str] = ()  # They have conflict markers, which the user is to resolve.
    prompt: str = ""  # For the agent, if it is to do so.
    rejected: Sequence[str] = ()
    left_out: Sequence[str] = ()  # Inner repositories.
    was_cut_off: bool = False


@dataclass(frozen=True)
class Merger:
    reverter: Reverter
    worktree: Worktree
    git: Git
    others: Sequence[Standing] = ()  # The merges of the worktree's other sessions.

    def merge(self, wishes: Wishes) -> Result:
        worktree, ledger = self.worktree, self.reverter.ledger
        find_returned(self.reverter.stores, ledger)
        if turn := ledger.cut_off:
            return self._finish(turn, wishes)
        every = [standing(self.reverter.stores, ledger), *self.others]
        earlier = agreed(every)
        inward = [crossing for crossing in earlier if place_of(crossing.run) != MAIN]
        if marked := self._still_marked([c for c in earlier if c not in inward]):
            return Result(root=worktree.main, marked=marked)
        sides.require_on_disk(worktree)
        unsaved = [path for path in wishes.unsaved if is_under(path, worktree.top)]
        if unsaved and not wishes.without_unsaved:
            return Result(unsaved=unsaved, root=worktree.top)
        advances = [crossing.trees for crossing in (inward if wishes.everything else earlier)]
        found, left_out = sides.read_sides(worktree, self.git, advances)
        if inward and (leftovers := [path for each in found for path in each.leftovers()]):
            raise RepriseError(
                f"Not merged: the worktree has conflicts left in {name_a_few(leftovers)}. "
                "Have the agent resolve them, or do so yourself."
            )
        if wishes.by_agent:
            return self._into_worktree(found, wishes)
        rejected = [] if wishes.everything else [path for each in every for path in each.rejected]
        result = self._into_main(found, wishes)
        rejected = sorted(set(rejected).difference(map(readable, result.marked)))
        return replace(result, rejected=rejected, left_out=left_out)

    def _into_main(self, found: list[sides.Sides], wishes: Wishes) -> Result:
        with self._proposal(self.worktree.main, self.worktree.top) as proposal:
            proposal.for_main(found, wishes.choices)
            if unsaved := _unsaved(self.worktree.main, proposal.paths, wishes):
                return Result(unsaved=unsaved, root=self.worktree.main)
            if any(key_of(conflict) not in wishes.choices for conflict in proposal.conflicts):
                return Result(conflicts=proposal.conflicts, root=self.worktree.main)
            marked = [c.path for c in proposal.conflicts if wishes.choices[key_of(c)] == "markers"]
            trees = {each.path: [each.base, each.worktree] for each in found}
            return replace(self._apply(MAIN, proposal, trees, marked), marked=marked)

    def _into_worktree(self, found: list[sides.Sides], wishes: Wishes) -> Result:
        with self._proposal(self.worktree.main, self.worktree.top) as proposal:
            proposal.for_main(found, {})
            conflicts = proposal.conflicts
        if not conflicts:  # They have been resolved while the user was being asked.
            return self._into_main(found, wishes)
        top = self.worktree.top
        with self._proposal(top, self.worktree.main) as proposal:
            proposal.for_worktree(found)
            if unsaved := _unsaved(top, proposal.paths, wishes):
                return Result(unsaved=unsaved, root=top)
            place = OWN if self.reverter.store.root == top else WHOLE
            trees = {each.path: [each.base, each.main] for each in found}
            result = self._apply(place, proposal, trees, [])
            return replace(result, prompt=_prompt(conflicts, proposal.commits, place))

    @contextlib.contextmanager
    def _proposal(self, target: str, source: str) -> Iterator[Proposal]:
        try:
            with tempfile.TemporaryDirectory(prefix="reprise-") as scratch:
                yield Proposal(self.git.at(target), Path(source), Path(scratch))
        except OSError as error:
            raise RepriseError(f"The merge could not be worked out: {error}") from error

    def _apply(
        self, place: str, proposal: Proposal, trees: sides.Advance, marked: Sequence[str]
    ) -> Result:
        store, ledger, name = self.reverter.stores[place], self.reverter.ledger, uuid.uuid4().hex
        run, changes = in_place(place, name), list[Change]()
        if proposal.paths:
            changes = store.propose((before(run), after(run)), proposal.files, proposal.paths)
        if not proposal.is_current():
            raise RepriseError(f"Not merged: {store.root} changed meanwhile. Try again.")
        if not (changes or proposal.conflicts):
            return Result(root=store.root)
        sides.keep(self.worktree, self.git, name, trees)
        crossing = Crossing(run, time.time(), trees, list(map(path_to_hex, marked)), bool(changes))
        if not changes:
            ledger.crossings.append(crossing)
            return Result(root=store.root)
        extra = {FOLDER: readable(store.root), UNFINISHED: True}
        turn = Turn(run, merge_title(run), [row_of(change) | extra for change in changes])

        def announce() -> None:
            ledger.turns.append(turn)
            ledger.crossings.append(crossing)
            self.reverter.commit()

        try:
            return self._write(turn, changes, announce, "Not merged")
        except (RepriseError, RestoreError):  # No file has changed.
            for row in range(len(turn.files)):
                turn.set_state(row, REVERTED)
            raise

    def _finish(self, turn: Turn, wishes: Wishes) -> Result:
        store, ledger = self.reverter.stores[turn.place], self.reverter.ledger
        if not kept(store, [turn]):
            turn.files = _finished(turn)  # It can be neither finished nor undone.
            ledger.crossings = [c for c in ledger.crossings if c.run != turn.run]
            raise RepriseError(f"The last merge was cut off. {PRUNED} Merge again for a new one.")
        every = store.changes(before(turn.run), after(turn.run))
        changes = [c for c in every if "state" not in turn.files[turn.rows[readable(c.path)]]]
        if unsaved := _unsaved(store.root, [change.path for change in changes], wishes):
            return Result(unsaved=unsaved, root=store.root)
        refusal = "The merge that was cut off can only be undone"
        result = self._write(turn, changes, lambda: None, refusal)
        marked = self._still_marked([c for c in ledger.crossings if c.run == turn.run])
        return replace(result, marked=marked, was_cut_off=True)

    def _write(
        self, turn: Turn, changes: list[Change], announce: Callable[[], None], refusal: str
    ) -> Result:
        store = self.reverter.stores[turn.place]
        targets = {change.path: Target(after(turn.run), [change.old]) for change in changes}
        plan = store.plan(targets, follows_text=False)
        for path, why in (plan.blocked | plan.doubts).items():
            raise RepriseError(f"{refusal}, because of {readable(path)}: {why}.")
        if plan.moves:
            store.restore(plan, backup=new_backup(turn.place), announce=lambda _: announce())
        turn.files = _finished(turn)
        return Result(root=store.root, written=list(targets))

    def _still_marked(self, crossings: Sequence[Crossing]) -> list[str]:
        marked = []
        for path in dict.fromkeys(path_from_hex(key) for c in crossings for key in c.marked):
            with contextlib.suppress(OSError):
                if MARKER.search(Path(self.worktree.main, path).read_bytes()):
                    marked.append(path)
        return marked


def _finished(turn: Turn) -> list[Json]:
    return [{k: v for k, v in file.items() if k != UNFINISHED} for file in turn.files]


def _unsaved(root: str, paths: Collection[str], wishes: Wishes) -> list[str]:
    return sorted({os.path.join(root, path) for path in paths}.intersection(wishes.unsaved))


def _prompt(conflicts: Sequence[Conflict], commits: Mapping[str, Sequence[str]], place: str) -> str:
    lines = [
        "I merged my changes from the main folder into your worktree. Resolve these conflicts, "
        "keeping what both sides meant, and leave no conflict markers."
        + " The paths are from the top of the repository."
        * (place == WHOLE),
        "",
        *(f"- {readable(conflict.path)}: {conflict.why}" for conflict in conflicts),
    ]
    if not all(conflict.has_markers for conflict in conflicts):
        lines += [
            "",
            "Where there are no markers, leave the files as they should end up, and none whose "
            "name ends in `~main` or `~worktree`. Where an ignored file of mine is in the way, "
            "give yours another name.",
        ]
        for path, (main, worktree) in commits.items():
            git = f"git -C {readable(path)}" if path else "git"
            lines.append(
                f"Mine: `{git} show {main[:12]}:PATH`. Yours: `{git} show {worktree[:12]}:PATH`."
            )
    return "\n".join(lines)
