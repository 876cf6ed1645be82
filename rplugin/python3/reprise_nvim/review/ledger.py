"""All that undo remembers of a session, as plain data.

A turn lists its files as rows. Beside its path and counts, a row can have a `mark`, which says why
the change may not be the agent's, and a `state`. With the state goes `seen`, the file's version
when we last dealt with it. A row with no state is still to be undone.
"""

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from reprise_nvim.checkpoints.values import (
    Change,
    Recorded,
    Version,
    is_alike,
    is_result,
    mode_in,
    path_from_hex,
    path_to_hex,
)
from reprise_nvim.model.fields import Json
from reprise_nvim.model.merges import MAIN, UNFINISHED, place_of
from reprise_nvim.model.work import turn_run

REVERTED, LEFT = "reverted", "left"
HUNK_TITLE = "a hunk of "
NO_SNAPSHOT = "no snapshot"

MOST_REVERTS = 100
MOST_NAMED_FILES = 100

_A_FEW = 5
_INTRO = "The user has changed files since your last turn. Read them again before you edit them."
_REVERTED, _PUT_BACK = "\n\nReverted: ", "\n\nPut back, after reverting it earlier: "


def before(run: str) -> str:
    return f"{run}-before"


def after(run: str) -> str:
    return f"{run}-after"


def readable(path: str) -> str:
    return os.fsencode(path).decode(errors="backslashreplace")


def row_of(change: Change, mark: str = "") -> Json:
    modes = [f"{mode_in(version) & 0o7777:o}" for version in (change.old, change.new)]
    return {
        "path": readable(change.path),
        "status": change.kind,
        "added": change.lines_added,
        "removed": change.lines_removed,
        **({"binary": True} if change.binary else {}),
        **({"modes": modes} if len({*modes, "0"}) == 3 else {}),
        **({"mark": mark} if mark else {}),
    }


def merge_title(run: str) -> str:
    return f"the merge {'into' if place_of(run) == MAIN else 'from'} the main folder"


def name_a_few(paths: Sequence[str]) -> str:
    rest = f" and {len(paths) - _A_FEW} more" * (len(paths) > _A_FEW)
    return ", ".join(map(readable, paths[:_A_FEW])) + rest


def name_files(paths: Iterable[str]) -> str:
    names = sorted(map(readable, paths))
    rest = [f"and {len(names) - MOST_NAMED_FILES} more"] if len(names) > MOST_NAMED_FILES else []
    return "".join(f"\n- {name}" for name in names[:MOST_NAMED_FILES] + rest)


@dataclass(eq=False)
class Turn:
    """What a turn changed up to its response, or in one later stretch of background work."""

    run: str
    title: str
    files: list[Json]
    unreached: str = ""  # What undo lacks to take all of it back: "no snapshot of .env".

    @property
    def prompt(self) -> str:
        """The same for all the parts of a turn."""
        return turn_run(self.run)

    @property
    def place(self) -> str:
        return place_of(self.run)

    @cached_property
    def rows(self) -> dict[str, int]:
        return {file["path"]: row for row, file in enumerate(self.files)}

    def set_state(self, row: int, state: str) -> None:
        file = self.files[row]
        for name in ("state", "seen"):
            file.pop(name, None)
        if state:
            file["state"] = state


@dataclass(frozen=True)
class Step:
    """One turn's change to one file."""

    turn: Turn
    row: int
    old: Version
    new: Version

    @property
    def listed(self) -> Json:
        return self.turn.files[self.row]

    @property
    def state(self) -> str:
        return str(self.listed.get("state", ""))

    def led_to(self, version: Version) -> bool:
        return is_result(version, self.old, self.new)


def count_prompts(turns: Iterable[Turn]) -> int:
    return len({turn.prompt for turn in turns})


def last_whole(turns: Sequence[Turn]) -> list[Turn]:
    """The parts of the last turn."""
    return [turn for turn in turns if turn.prompt == turns[-1].prompt]


def mark_of(steps: Iterable[Step]) -> str:
    return next((step.listed["mark"] for step in steps if "mark" in step.listed), "")


@dataclass
class Revert:
    """What redo can take back. Paths are in hex."""

    title: str  # For the user.
    subject: str  # For the agent.
    backup: str
    versions: dict[str, Sequence[Version]]  # What each path was, and what it became.
    states: list[tuple[str, int, str]]  # A turn, a row of its list, and that row's former state.
    turns: int = 0  # How many turns had changed files by then.

    @property
    def place(self) -> str:
        return place_of(self.backup)


@dataclass(frozen=True)
class Crossing:
    """What a merge took from one folder to the other. Its files are in the turn of the same run."""

    run: str
    time: float
    trees: Mapping[str, Sequence[str]]  # By repository: the base before it, and after.
    marked: Sequence[str] = ()  # The paths, in hex, that it wrote conflict markers to.
    has_files: bool = True  # Not if each of its conflicts was settled by leaving things be.


@dataclass
class Ledger:
    turns: list[Turn] = field(default_factory=list)  # Those that changed something, oldest first.
    reverts: list[Revert] = field(default_factory=list)
    news: str = ""  # For the agent, with the next prompt.
    crossings: list[Crossing] = field(default_factory=list)

    @property
    def listed(self) -> list[Turn]:
        return [turn for turn in self.turns if turn.files]

    @property
    def cut_off(self) -> Turn | None:
        """A merge that has written only some of its files, and was not taken back."""
        unfinished = (turn for turn in self.listed if UNFINISHED in turn.files[0])
        return next((t for t in unfinished if any("state" not in file for file in t.files)), None)

    def turns_in(self, place: str) -> list[Turn]:
        return [turn for turn in self.turns if turn.place == place]

    def reverts_in(self, place: str) -> list[Revert]:
        return [revert for revert in self.reverts if revert.place == place]

    def add(self, revert: Revert) -> None:
        self.reverts = [*self.reverts, revert][-MOST_REVERTS:]
        if revert.versions and revert.place != MAIN:  # The agent's own files are as they were.
            self._tell(_REVERTED + revert.subject, _PUT_BACK + revert.subject)

    def strike(self, revert: Revert, paths: Collection[str]) -> None:
        """These files are as before the revert again. It stays for its other files."""
        for path in paths:
            del revert.versions[path_to_hex(path)]
        rest = list(map(path_from_hex, revert.versions))
        subject = f"your changes to{name_files(paths)}" if rest else revert.subject
        if paths and revert.place != MAIN:
            self._tell(_PUT_BACK + subject, _REVERTED + subject)
        if rest:
            revert.subject = f"your changes to{name_files(rest)}"
        else:
            self.reverts = [each for each in self.reverts if each is not revert]
        turns = {turn.run: turn for turn in self.listed}
        names, states, revert.states = set(map(readable, rest)), revert.states, []
        for run, row, state in states:
            if run in turns and turns[run].files[row]["path"] in names:
                revert.states.append((run, row, state))
            elif run in turns:
                turns[run].set_state(row, state)

    def see(self, versions: Mapping[str, Version], place: str, since: Turn | None = None) -> None:
        """We have left the files so, which is no sign that a later change has come back."""
        turns = self.turns_in(place)
        turns = turns[turns.index(since) if since else 0 :]
        for path, version in versions.items():
            name = readable(path)
            for file in (turn.files[turn.rows[name]] for turn in turns[::-1] if name in turn.rows):
                if "state" in file:
                    file["seen"] = version
                elif not since:
                    break

    def less_hunks(self, path: str, version: Version, place: str) -> list[Version]:
        """The version, and all that reverting hunks made of it: those are nobody's later work."""
        found, key = [version], path_to_hex(path)
        for revert in self.reverts_in(place):
            if revert.title.startswith(HUNK_TITLE) and key in revert.versions:
                was, became = revert.versions[key]
                if any(is_alike(was, each) for each in found):
                    found.append(became)
        return found

    def _tell(self, news: str, opposite: str) -> None:
        """News cancels its untold opposite."""
        text = self.news or _INTRO
        text = text.removesuffix(opposite) if text.endswith(opposite) else text + news
        self.news = "" if text == _INTRO else text


def turn_of(run: str, title: str, recorded: Recorded) -> Turn:
    files = [row_of(change, recorded.marks.get(change.path, "")) for change in recorded.changes]
    paths = list(dict.fromkeys(recorded.out_of_reach + recorded.unseen))
    return Turn(run, title, files, f"{NO_SNAPSHOT} of {name_a_few(paths)}" if paths else "")
