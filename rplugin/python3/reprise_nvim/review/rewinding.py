"""The files' side of a rewind: what would change, and the ledger that a branch starts with."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import dropwhile

from reprise_nvim.checkpoints.values import path_from_hex
from reprise_nvim.model import cutting
from reprise_nvim.model.entries import REPLAYED, Entry, Notice, Prompt, ToolCall
from reprise_nvim.model.errors import RepriseError
from reprise_nvim.model.fields import Json
from reprise_nvim.model.merges import OWN
from reprise_nvim.model.turns import split
from reprise_nvim.review import comparing, lists, reports
from reprise_nvim.review.ledger import NO_SNAPSHOT, REVERTED, name_files
from reprise_nvim.review.recording import Recorder, call
from reprise_nvim.review.steps import PRUNED, kept
from reprise_nvim.sessions.provider import FORKED
from reprise_nvim.sessions.session import Session


@dataclass
class Preview:
    files: list[Json] = field(default_factory=list)  # as a review lists them
    limits: list[str] = field(default_factory=list)  # why they may not end up as they were


async def preview(recorder: Recorder, session: Session, prompt: Prompt) -> Preview:
    """What an undo of this prompt's turn and all later ones is going to do."""
    runs = set(lists.runs_from(session, prompt.key))
    later = list(dropwhile(lambda turn: turn.run not in runs, lists.read(session).turns))
    later = [turn for turn in later if turn.place == OWN]  # The undo names the merges that stay.
    turns = [turn for turn in later if any(file.get("state") != REVERTED for file in turn.files)]
    limits = [f"For {turn.title} there is {turn.unreached}." for turn in later if turn.unreached]
    if count := _unwatched(session.transcript.entries[prompt.position :]):
        which = "1 turn that was" if count == 1 else f"{count} turns that were"
        limits.append(f"There is {NO_SNAPSHOT} of {which} made in another session.")
    if not turns:
        return Preview([], limits or list(filter(None, [recorder.refusal(session)])))
    if await call(lambda: kept(recorder.of(session), turns)) != turns:
        return Preview([], [PRUNED])
    earlier = {
        each.run for each in cutting.prompts_of(session.transcript.entries[: prompt.position])
    }
    if turns[0].run in earlier:
        limits.append(f"It steered {turns[0].title}, whose changes go back as a whole.")
    try:
        files = (await comparing.listing(recorder, session, turns))["files"]
    except RepriseError:  # They cancel each other out.
        files = []
    return Preview([file for file in files if not file["reverted"]], limits)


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

    A revert's subject goes to the agent, so one that may name a later turn gets another.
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
        if states and revert.turns >= count:  # The agent remembers these files as they were.
            ledger.add(own)
        else:
            ledger.reverts.append(own)
    lists.add(branch, next(filter(None, reversed(prompts)), ""), [])
    lists.write(branch, ledger)
