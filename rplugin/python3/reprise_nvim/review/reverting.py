"""Undo, redo and smaller reverts, over a ledger and the snapshots. Every call blocks.

Each either returns a question, having changed no file, or says what it did. The editor asks the
user, and calls again with the answers.
"""

from __future__ import annotations

import itertools
import os
import uuid
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from reprise_nvim.checkpoints.values import (
    Announce,
    Consent,
    Moves,
    RestoreError,
    RestorePlan,
    Target,
    Version,
    is_alike,
    path_from_hex,
    path_to_hex,
)
from reprise_nvim.model.errors import RepriseError
from reprise_nvim.model.merges import MAIN, OWN, WHOLE, in_place, place_of
from reprise_nvim.review.ledger import (
    HUNK_TITLE,
    LEFT,
    REVERTED,
    Ledger,
    Revert,
    Step,
    Turn,
    before,
    count_prompts,
    last_whole,
    mark_of,
    name_files,
    readable,
)
from reprise_nvim.review.steps import PRUNED, find_returned, kept, steps_by_path

if TYPE_CHECKING:
    from reprise_nvim.checkpoints.engine import SessionCheckpoints

UNSAVED = "has unsaved edits"
UNSAVED_ELSEWHERE = "has unsaved edits in another Neovim"
BETWEEN = "changed between the turns"
DECLINED = "you left its files alone"
ELSEWHERE = {MAIN: "it is in the main folder", WHOLE: "it reaches beyond this folder"}


class NothingToUndoError(RepriseError):
    pass


@dataclass(frozen=True)
class Answers(Consent):
    unsaved: Collection[str] = ()  # The paths of the editor's modified buffers.
    pass_over: bool = False
    unsaved_elsewhere: Collection[str] = ()

    def why_unsaved(self, path: str) -> str:
        return (
            UNSAVED
            if path in self.unsaved
            else UNSAVED_ELSEWHERE * (path in self.unsaved_elsewhere)
        )


@dataclass(frozen=True)
class Outcome:
    """If any of the first three fields is filled, no file was changed."""

    title: str
    passed: Sequence[Turn] = ()  # Later turns that would stay as they are.
    doubts: Mapping[str, str] = field(default_factory=dict)  # Path -> why to ask.
    blocked: Mapping[str, str] = field(default_factory=dict)  # Path -> why it cannot be restored.
    ready: Collection[str] = ()  # The paths that were restored, or else could be.
    left: Collection[str] = ()
    unreached: str = ""
    root: str = ""  # What the paths are relative to.

    @property
    def is_done(self) -> bool:
        return not (self.passed or self.doubts or self.blocked)


@dataclass(frozen=True)
class Hunk:
    path: str
    was: bytes  # The whole file, with the hunk and without.
    now: bytes
    diff: str


@dataclass(frozen=True)
class Reverter:
    """`commit` stores the ledger for good, or raises. It is called before any file is touched,
    so that redo survives a quit or a kill in the middle."""

    store: SessionCheckpoints
    ledger: Ledger
    commit: Callable[[], None]
    elsewhere: Mapping[str, SessionCheckpoints] = field(default_factory=dict)  # by place

    @property
    def stores(self) -> dict[str, SessionCheckpoints]:
        return {OWN: self.store, **self.elsewhere}

    def undo(self, answers: Answers, runs: Collection[str] | None = None) -> Outcome:
        """Revert the first of these turns and all after it, or else the last that is not undone.

        One undo keeps to one place: the session's own, unless all the runs lie in another."""
        find_returned(self.stores, self.ledger)
        every, beyond = self.ledger.turns, list[Turn]()
        if runs is None:
            turns = last_whole([t for t in every if any("state" not in f for f in t.files)])
        else:
            turns = list(itertools.dropwhile(lambda turn: turn.run not in runs, every))
            turns = [turn for turn in turns if any(f.get("state") != REVERTED for f in turn.files)]
            place = min(map(place_of, runs), default=OWN)
            beyond = _standing_elsewhere(turns) if place == OWN else []
            turns = [turn for turn in turns if turn.place == place]
        later = every[every.index(turns[0]) :] if turns else every
        if runs is not None:
            later = [turn for turn in later if turn.place == place]
        passed = [turn for turn in later if turn.unreached and not turn.files]
        declined = _declined(later) if runs is None else []
        if not turns:
            why = "".join(f" For {turn.title} there is {turn.unreached}." for turn in passed[-1:])
            why += "".join(f" You left the files of {turn.title} alone." for turn in declined[-1:])
            raise NothingToUndoError(f"There are no changes to undo.{why}")
        if (passed or declined or beyond) and not answers.pass_over:
            return Outcome(_title(turns), passed=[*passed, *declined, *beyond])
        outcome = self._revert(turns, answers, lambda _, step: step.state != REVERTED)
        for turn in passed if outcome.is_done else ():
            turn.unreached = ""
        return replace(outcome, unreached=next(filter(None, (t.unreached for t in turns)), ""))

    def revert_file(
        self, runs: Collection[str], paths: Collection[str], answers: Answers
    ) -> Outcome:
        """A file that was moved has two paths."""
        turns = [turn for turn in self.ledger.listed if turn.run in runs]
        return self._revert(turns, answers, lambda each, _: each in paths)

    def revert_hunk(self, runs: Collection[str], hunk: Hunk) -> None:
        path, name = hunk.path, readable(hunk.path)
        turns = [turn for turn in self.ledger.turns if turn.run in runs and name in turn.rows]
        steps = self._steps(turns)[path]
        store, backup = self.stores[turns[0].place], new_backup(turns[0].place)

        def is_last(moves: Moves) -> bool:
            return is_alike(moves[path][1], steps[0].old)

        def describe(moves: Moves) -> Revert:
            subject = f"this change to {name}\n{hunk.diff}"
            return self._describe(HUNK_TITLE + name, subject, backup, moves, steps * is_last(moves))

        def rewrite(announce: Announce) -> Moves:
            return store.rewrite(path, hunk.was, hunk.now, backup=backup, announce=announce)

        moves = self._logged(describe, rewrite)
        self._settle(path, steps, REVERTED if is_last(moves) else "", moves[path][1])

    def redo(self, answers: Answers) -> Outcome:
        if not self.ledger.reverts:
            raise RepriseError("There is nothing to redo.")
        revert = self.ledger.reverts[-1]
        store, answers = self.stores[revert.place], self._answers_in(revert.place, answers)
        if revert.versions and revert.backup not in store.names():
            raise RepriseError(PRUNED)
        targets = {
            path: Target(revert.backup, [became], answers.why_unsaved(path))
            for key, (_, became) in revert.versions.items()
            for path in [path_from_hex(key)]
        }
        plan = store.plan(targets, answers)
        if (outcome := _outcome(revert.title, plan, store.root)).is_done:
            if plan.moves:
                store.restore(plan, backup=new_backup(revert.place))
            self.ledger.strike(revert, targets.keys() - plan.left)
            self.ledger.see(_results(plan), revert.place)
        return outcome

    def _revert(
        self, turns: list[Turn], answers: Answers, is_wanted: Callable[[str, Step], bool]
    ) -> Outcome:
        every, place = self._steps(turns), turns[0].place
        store, answers = self.stores[place], self._answers_in(place, answers)
        steps = {p: own for p in every if (own := [s for s in every[p] if is_wanted(p, s)])}
        others = {p: [step.old for step in own] for p, own in every.items() if p not in steps}
        newest_first = sorted(steps, key=lambda path: -turns.index(steps[path][0].turn))
        targets = {path: self._target(path, steps[path], answers) for path in newest_first}
        every_step = [step for own in steps.values() for step in own]
        title = _title(sorted({step.turn for step in every_step}, key=turns.index) or turns)
        plan, backup = store.plan(targets, answers, others), new_backup(place)

        def describe(moves: Moves) -> Revert:
            subject = f"what you changed for {title}, in{name_files(moves)}"
            return self._describe(title, subject, backup, moves, every_step)

        def restore(announce: Announce) -> Moves:
            return store.restore(plan, backup=backup, announce=announce)

        if (outcome := _outcome(title, plan, store.root)).is_done:
            if plan.moves:
                self._logged(describe, restore)
            else:  # Else a redo would take back the undo before this one.
                self.ledger.add(describe({}))
            results = _results(plan)
            for path, own in steps.items():
                self._settle(path, own, LEFT if path in plan.left else REVERTED, results.get(path))
        return outcome

    def _steps(self, turns: list[Turn]) -> dict[str, list[Step]]:
        if not turns or kept(store := self.stores[turns[0].place], turns) != turns:
            raise RepriseError(PRUNED)
        return steps_by_path(store, turns)

    def _answers_in(self, place: str, answers: Answers) -> Answers:
        """The unsaved paths come relative to the session's own folder, or else in full."""
        root = os.path.join(self.stores[place].root, "")
        here, elsewhere = (
            {os.path.join(self.store.root, path).removeprefix(root) for path in paths}
            for paths in (answers.unsaved, answers.unsaved_elsewhere)
        )
        return replace(answers, unsaved=here, unsaved_elsewhere=elsewhere)

    def _target(self, path: str, steps: list[Step], answers: Answers) -> Target:
        ours = [self.ledger.less_hunks(path, step.new, step.turn.place) for step in steps]
        is_chain = all(step.old in left for left, step in zip(ours, steps[1:], strict=False))
        doubt = answers.why_unsaved(path) or (mark_of(steps) if is_chain else BETWEEN)
        return Target(before(steps[0].turn.run), ours[-1], doubt, [step.old for step in steps])

    def _describe(
        self, title: str, subject: str, backup: str, moves: Moves, steps: list[Step]
    ) -> Revert:
        versions: dict[str, Sequence[Version]] = {path_to_hex(p): m for p, m in moves.items()}
        states = [(step.turn.run, step.row, step.state) for step in steps]
        return Revert(title, subject, backup, versions, states, len(self.ledger.listed))

    def _logged(
        self, describe: Callable[[Moves], Revert], restore: Callable[[Announce], Moves]
    ) -> Moves:
        ledger, earlier = self.ledger, (self.ledger.reverts, self.ledger.news)

        def announce(moves: Moves) -> None:
            ledger.add(describe(moves))
            self.commit()

        try:
            return restore(announce)
        except (RepriseError, RestoreError):  # No file has changed.
            ledger.reverts, ledger.news = earlier
            raise

    def _settle(self, path: str, steps: list[Step], state: str, version: Version | None) -> None:
        for step in steps if state else ():
            step.turn.set_state(step.row, state)
        if version is not None:
            self.ledger.see({path: version}, steps[0].turn.place, since=steps[0].turn)


def _declined(later: Sequence[Turn]) -> list[Turn]:
    """The turns of which the user had nothing reverted, and that no undo has gone past yet."""
    found = []
    for _, group in itertools.groupby(later, lambda turn: turn.prompt):
        parts = list(group)
        states = {file.get("state") for part in parts for file in part.files}
        if states == {LEFT}:
            found.append(replace(parts[0], unreached=DECLINED))
        elif REVERTED in states and None not in states:
            break
    return found


def _standing_elsewhere(turns: Sequence[Turn]) -> list[Turn]:
    return [replace(turn, unreached=ELSEWHERE[turn.place]) for turn in turns if turn.place != OWN]


def new_backup(place: str) -> str:
    return in_place(place, f"{uuid.uuid4().hex}-backup")


def _title(turns: Sequence[Turn]) -> str:
    later = count_prompts(turns) - 1
    return turns[0].title + f" and {later} more" * bool(later)


def _outcome(title: str, plan: RestorePlan, root: str) -> Outcome:
    return Outcome(title, (), plan.doubts, plan.blocked, list(plan.moves), plan.left, root=root)


def _results(plan: RestorePlan) -> dict[str, Version]:
    return plan.found | {path: became for path, (_, became) in plan.moves.items()}
