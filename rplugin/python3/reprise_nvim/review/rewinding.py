"""The files' side of a rewind: what would change, and what a branch has of its original's undo."""

import hashlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import dropwhile

from reprise_nvim.checkpoints.engine import SessionCheckpoints
from reprise_nvim.checkpoints.values import Version, is_alike, path_from_hex
from reprise_nvim.model import cutting
from reprise_nvim.model.entries import REPLAYED, Entry, Notice, Prompt, ToolCall
from reprise_nvim.model.errors import RepriseError
from reprise_nvim.model.fields import Json
from reprise_nvim.model.merges import OWN
from reprise_nvim.model.turns import split
from reprise_nvim.review import comparing, lists, places, reports
from reprise_nvim.review.ledger import (
    HUNK_TITLE,
    NO_SNAPSHOT,
    REVERTED,
    Ledger,
    Turn,
    after,
    before,
    name_a_few,
    name_files,
    readable,
)
from reprise_nvim.review.recording import Recorder, call
from reprise_nvim.review.reverting import Reverter
from reprise_nvim.review.steps import PRUNED, find_returned, kept, steps_by_path
from reprise_nvim.sessions.branching import ANCESTORS
from reprise_nvim.sessions.provider import FORKED
from reprise_nvim.sessions.session import Session


@dataclass
class Preview:
    files: list[Json] = field(default_factory=list)  # as a review lists them, some without counts
    limits: list[str] = field(default_factory=list)  # why they may not end up as they were
    seal: str = ""  # changes when the list would, or a file on it does


@dataclass
class _Look:
    """The files that some turns changed, held against the disk."""

    moves: dict[str, tuple[Version, Version]] = field(default_factory=dict)  # now, and undone
    as_left: set[str] = field(default_factory=set)  # just as all those turns left them
    differing: list[str] = field(default_factory=list)  # undone already, and yet not as they were

    @property
    def seal(self) -> str:
        return hashlib.sha256(ascii(sorted(self.moves.items())).encode()).hexdigest()


async def preview(recorder: Recorder, session: Session, prompt: Prompt) -> Preview:
    """What an undo of this prompt's turn and all later ones is going to do."""
    later = _turns_from(lists.read(session), set(lists.runs_from(session, prompt.key)))
    turns = [turn for turn in later if any(file.get("state") != REVERTED for file in turn.files)]
    limits = [f"For {turn.title} there is {turn.unreached}." for turn in later if turn.unreached]
    if count := _unwatched(session.transcript.entries[prompt.position :]):
        which = "1 turn that was" if count == 1 else f"{count} turns that were"
        limits.append(f"There is {NO_SNAPSHOT} of {which} made in another session.")
    if not turns and not limits and (refusal := recorder.refusal(session)):
        return Preview([], [refusal])
    if not later:
        return Preview([], limits)
    store = recorder.of(session)
    if await call(lambda: kept(store, turns)) != turns:
        return Preview([], [PRUNED])
    earlier = {
        each.run for each in cutting.prompts_of(session.transcript.entries[: prompt.position])
    }
    if turns and turns[0].run in earlier:
        limits.append(f"It steered {turns[0].title}, whose changes go back as a whole.")
    try:
        look = await call(lambda: _look(store, later))
    except RepriseError as error:  # as when the folder is gone
        return Preview([], [str(error)])
    if look.differing:
        limits.append(f"Other changes to {name_a_few(look.differing)} stay.")
    try:
        listed = (await comparing.listing(recorder, session, turns))["files"] if turns else []
    except RepriseError:  # They cancel each other out.
        listed = []
    return Preview(_rows(look, listed), limits, look.seal)


def check_seal(reverter: Reverter, runs: Collection[str], seal: str) -> None:
    """The user has agreed to the files that were listed, as they were then."""
    find_returned(reverter.stores, reverter.ledger)
    if _look(reverter.store, _turns_from(reverter.ledger, runs)).seal != seal:
        raise RepriseError("Nothing was rewound: files have changed since they were listed.")


def _turns_from(ledger: Ledger, runs: Collection[str]) -> list[Turn]:
    later = dropwhile(lambda turn: turn.run not in runs, ledger.turns)
    return [turn for turn in later if turn.place == OWN]  # The undo names the merges that stay.


def _look(store: SessionCheckpoints, turns: Sequence[Turn]) -> _Look:
    every, look = steps_by_path(store, kept(store, turns)), _Look()
    on_disk = store.versions(every.keys())
    for path, steps in sorted(every.items()):
        standing, now = [s for s in steps if s.state != REVERTED], on_disk.get(path, "unreadable")
        if standing and now != standing[0].old:
            look.moves[path] = now, standing[0].old
        if standing == steps and now == steps[-1].new:
            look.as_left.add(path)
        ends_as = standing[0].old if standing else on_disk.get(path)
        if ends_as is None or not is_alike(ends_as, steps[0].old):
            look.differing.append(path)
    return look


def _rows(look: _Look, listed: list[Json]) -> list[Json]:
    """A review's row is about the turns, so it holds only for a file that is as they left it."""
    rows, rest = [], dict(look.moves)
    for file in listed:
        paths = {path_from_hex(file[side]) for side in ("id", "source") if side in file}
        if paths <= look.as_left and paths <= rest.keys():
            rows.append(file)
            for path in paths:
                del rest[path]
    for path, (now, undone) in rest.items():
        status = "added" if not undone else "modified" if now else "deleted"
        rows.append({"path": readable(path), "status": status})
    return sorted(rows, key=lambda row: row["path"])


def _unwatched(entries: Sequence[Entry]) -> int:
    """How many turns may have changed files, and came here through a replay or a fork."""
    notices = (each for each in entries if isinstance(each, Notice))
    copied_until = max((n.position for n in notices if str(n.body).startswith(FORKED)), default=0)
    return sum(
        any(
            type(e) is ToolCall and (reports.is_edit(e) or e.action == "execute") for e in t.entries
        )
        for t in split(entries)
        if t.prompt and (t.outcome == REPLAYED or t.prompt.position < copied_until)
    )


def inherit(branch: Session, source: Session) -> None:
    """Undo goes on with the kept turns, and redo with the source's reverts.

    A revert's subject and title may name a later turn, of which the branch must keep nothing.
    """
    theirs = lists.read(source)
    prompts = [each.run for each in cutting.prompts_of(branch.transcript.entries)]
    runs = {*prompts, *(changes.run for changes in lists.all_changes(branch))}
    turns = [turn for turn in theirs.turns if turn.run in runs]
    ledger = replace(theirs, turns=turns, reverts=[], news="")
    listed = {turn.run for turn in ledger.listed}
    count = len(listed)
    for revert in theirs.reverts:
        states = [state for state in revert.states if state[0] in listed]
        subject = f"changes to{name_files(map(path_from_hex, revert.versions))}"
        own = replace(revert, subject=subject, states=states, turns=min(revert.turns, count))
        if states != revert.states and not revert.title.startswith(HUNK_TITLE):
            own.title = "the turns that were rewound"
        if states and revert.turns >= count:  # The agent remembers these files as they were.
            ledger.add(own)
        else:
            ledger.reverts.append(own)
    lists.add(branch, next(filter(None, reversed(prompts)), ""), [])
    lists.write(branch, ledger)


async def keep_inherited(recorder: Recorder, branch: Session, doomed: Collection[str]) -> None:
    """Before these sessions are deleted, with the snapshots that its undo and redo rest on."""
    if any(each in doomed for each in branch.record.get(ANCESTORS)):
        await recorder.chronicle.catch_up()  # The store hands on only what it has by then.
        ledger = lists.read(branch)
        names = {name(turn.run) for turn in ledger.turns for name in (before, after)}
        names |= {revert.backup for revert in ledger.reverts}
        for store in places.stores(recorder, branch).values() if names else ():
            await call(partial(store.adopt, names))
