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
from reprise_nvim.worktrees import sides, tidying
from reprise_nvim.worktrees.git import Git
from reprise_nvim.worktrees.proposal import FILTERED, IN_THE_WAY, Choice, Proposal, key_of
from reprise_nvim.worktrees.threeway import MARKER, Conflict
from reprise_nvim.worktrees.worktree import Worktree, is_under

Bases = Mapping[str, str]
"""By repository, as the earlier merges have left them."""


@dataclass(frozen=True)
class Wishes:
    choices: Mapping[str, Choice] = field(default_factory=dict)  # By the conflicts' keys.
    by_agent: bool = False  # The conflicts go to the worktree.
    everything: bool = False  # Also what earlier merges have brought.
    unsaved: Collection[str] = ()  # The real paths of the editor's modified buffers.
    without_unsaved: bool = False  # The worktree's files go as they are on disk.


@dataclass(frozen=True)
class Result:
    """If any of the first three fields is filled, no file was changed."""

    unsaved: Sequence[str] = ()  # Real paths.
    losses: Sequence[Conflict] = ()  # Work of the user's that the worktree no longer has.
    conflicts: Sequence[Conflict] = ()
    root: str = ""  # What the other paths are relative to.
    written: Sequence[str] = ()
    marked: Sequence[str] = ()  # They have conflict markers, which the user is to resolve.
    prompt: str = ""  # For the agent, if it is to do so.
    rejected: Sequence[str] = ()
    lacking: Sequence[str] = ()  # With nothing to merge: others that lack what was merged.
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
        advances = [sides.Earlier(crossing.trees, crossing in inward) for crossing in earlier]
        found, left_out = sides.read_sides(worktree, self.git, advances)
        if inward and (leftovers := [path for each in found for path in each.leftovers()]):
            raise RepriseError(
                f"Not merged: the worktree has conflicts left in {name_a_few(leftovers)}. "
                "Have the agent resolve them, or do so yourself."
            )
        bases = {each.path: each.base for each in found}
        found, losses = _as_wished(found, wishes)
        if any(key_of(loss) not in wishes.choices for loss in losses):
            return Result(losses=losses, root=worktree.main)
        if wishes.by_agent:
            return self._into_worktree(found, bases, wishes)
        rejected = [] if wishes.everything else [path for each in every for path in each.rejected]
        result = self._into_main(found, bases, wishes)
        rejected = sorted(set(rejected).difference(map(readable, result.marked)))
        if not (result.written or result.conflicts or result.unsaved or wishes.choices):
            brought = {name for each in every for name in each.brought}.difference(rejected)
            lacking = (readable(path) for each in found for path in each.lacking())
            result = replace(result, lacking=sorted(brought.intersection(lacking)))
        return replace(result, rejected=rejected, left_out=left_out)

    def _into_main(self, found: list[sides.Sides], bases: Bases, wishes: Wishes) -> Result:
        with self._proposal(self.worktree.main, self.worktree.top) as proposal:
            proposal.for_main(found, wishes.choices)
            if unsaved := _unsaved(self.worktree.main, proposal.paths, wishes):
                return Result(unsaved=unsaved, root=self.worktree.main)
            if any(key_of(conflict) not in wishes.choices for conflict in proposal.conflicts):
                return Result(conflicts=proposal.conflicts, root=self.worktree.main)
            marked = [c.path for c in proposal.conflicts if wishes.choices[key_of(c)] == "markers"]
            trees = {each.path: [bases[each.path], each.worktree] for each in found}
            result = self._apply(MAIN, proposal, trees, marked, has_answers=bool(wishes.choices))
            return replace(result, marked=marked)

    def _into_worktree(self, found: list[sides.Sides], bases: Bases, wishes: Wishes) -> Result:
        with self._proposal(self.worktree.main, self.worktree.top) as proposal:
            proposal.for_main(found, {})
            conflicts = [each for each in proposal.conflicts if each.why != FILTERED]
        if not conflicts:  # They have been resolved while the user was being asked.
            return self._into_main(found, bases, wishes)
        top, found = self.worktree.top, [each.sparing_rejected() for each in found]
        with self._proposal(top, self.worktree.main) as proposal:
            proposal.for_worktree(found)
            if unsaved := _unsaved(top, proposal.paths, wishes):
                return Result(unsaved=unsaved, root=top)
            place = OWN if self.reverter.store.root == top else WHOLE
            trees = {each.path: [bases[each.path], each.main] for each in found}
            result = self._apply(place, proposal, trees, [], has_answers=True)
            return replace(result, prompt=_prompt(conflicts, proposal.commits, place))

    @contextlib.contextmanager
    def _proposal(self, target: str, source: str) -> Iterator[Proposal]:
        try:
            with tempfile.TemporaryDirectory(prefix="reprise-") as scratch:
                yield Proposal(self.git.at(target), Path(source), Path(scratch))
        except OSError as error:
            raise RepriseError(f"The merge could not be worked out: {error}") from error

    def _apply(
        self,
        place: str,
        proposal: Proposal,
        trees: sides.Advance,
        marked: Sequence[str],
        *,
        has_answers: bool,
    ) -> Result:
        store, ledger, name = self.reverter.stores[place], self.reverter.ledger, uuid.uuid4().hex
        run, changes = in_place(place, name), list[Change]()
        if proposal.paths:
            changes = store.propose((before(run), after(run)), proposal.files, proposal.paths)
        if not proposal.is_current():
            raise RepriseError(f"Not merged: {store.root} changed meanwhile. Try again.")
        if not (changes or has_answers):
            return Result(root=store.root)
        sides.keep(self.worktree, self.git, name, trees)
        crossing = Crossing(run, time.time(), trees, list(map(path_to_hex, marked)), bool(changes))
        if not changes:
            ledger.crossings.append(crossing)
            self.reverter.commit()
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


def _as_wished(
    found: list[sides.Sides], wishes: Wishes
) -> tuple[list[sides.Sides], list[Conflict]]:
    """With the bases that the wishes call for. Also all that the user has to keep or let go."""
    wished, every = [], list[Conflict]()
    for each in (each.afresh() if wishes.everything else each for each in found):
        losses = tidying.losses(each)
        every += [loss.conflict for loss in losses.values()]
        kept = {p: x for p, x in losses.items() if wishes.choices.get(key_of(x.conflict)) == "main"}
        wished.append(tidying.keeping(each, kept))
    return wished, every


def _finished(turn: Turn) -> list[Json]:
    return [{k: v for k, v in file.items() if k != UNFINISHED} for file in turn.files]


def _unsaved(root: str, paths: Collection[str], wishes: Wishes) -> list[str]:
    return sorted({os.path.join(root, path) for path in paths}.intersection(wishes.unsaved))


def _prompt(conflicts: Sequence[Conflict], commits: Mapping[str, Sequence[str]], place: str) -> str:
    lines = [
        "I merged my changes into your worktree. Resolve these conflicts, keeping what "
        "both sides meant" + " (paths from the repository's top)" * (place == WHOLE) + ":",
        "",
        *(f"- {readable(c.path)}: {c.why}" for c in conflicts),
    ]
    if not all(conflict.has_markers for conflict in conflicts):
        lines += ["", "Leave no file named `*~main` or `*~worktree`."]
        if any(conflict.why == IN_THE_WAY for conflict in conflicts):
            lines.append("Where my ignored file is in the way, rename yours.")
        for path, (main, worktree) in commits.items():
            git = f"git -C {readable(path)}" if path else "git"
            lines.append(
                f"Mine: `{git} show {main[:12]}:PATH`. Yours: `{git} show {worktree[:12]}:PATH`."
            )
    return "\n".join(lines)
