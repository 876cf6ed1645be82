"""Keeps the ledger in a session: its lists of files in the transcript, and the rest in notes."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict

from reprise_nvim.model.entries import Body, Changes, Entry, Notice, Prompt
from reprise_nvim.model.fields import Json, one_line
from reprise_nvim.model.merges import is_merge, place_of
from reprise_nvim.model.prompts import Attachment
from reprise_nvim.model.work import turn_run
from reprise_nvim.review.ledger import Crossing, Ledger, Revert, Turn, merge_title
from reprise_nvim.sessions.queue import REVERTED
from reprise_nvim.sessions.record import Note
from reprise_nvim.sessions.session import Session

_LISTED = Note[str | None]("changes_listed", None)
"""Names the last turn whose changes were listed, or found to be none."""
_REVERTS = Note[Sequence[Json]]("reverts", [])
_UNREACHED = Note[Mapping[str, str]]("unreached", {})  # by run
CROSSINGS = Note[Sequence[Json]]("merges", [])
MERGE_CUT_OFF = Note("merge_cut_off", False)  # so that a host that starts can find it


def read(session: Session) -> Ledger:
    """A copy, which another thread may work on."""
    lists = {entry.run: entry.files for entry in all_changes(session)}
    unreached, turns = session.record.get(_UNREACHED), dict[str, Turn]()
    runs, prompts = lists.keys() | unreached.keys(), dict[str, Prompt]()
    for entry in session.transcript.entries:
        if isinstance(entry, Prompt):
            prompts[entry.run] = entry
        if isinstance(entry, Prompt | Changes) and entry.run in runs and entry.run not in turns:
            title = f"“{one_line(prompts.get(turn_run(entry.run), entry).body.head(400), 40)}”"
            title = merge_title(entry.run) if is_merge(entry.run) else title
            files = list(map(dict, lists.get(entry.run, ())))
            turns[entry.run] = Turn(entry.run, title, files, unreached.get(entry.run, ""))
    reverts = [Revert(**data) for data in session.record.get(_REVERTS)]
    for revert in reverts:
        revert.versions = dict(revert.versions)
    crossings = [Crossing(**data) for data in session.record.get(CROSSINGS)]
    return Ledger(list(turns.values()), reverts, _news(session), crossings)


def write(session: Session, ledger: Ledger) -> None:
    record, turns = session.record, {turn.run: turn for turn in ledger.turns}
    for entry in all_changes(session):
        if entry.run in turns and entry.files != turns[entry.run].files:
            entry.files = list(map(dict, turns[entry.run].files))
            session.transcript.touch(entry)
    shown = {entry.run for entry in all_changes(session)}
    for turn in ledger.turns:
        note_unreached(session, turn.run, turn.unreached)
        if is_merge(turn.run) and turn.run not in shown:
            _insert(session, Changes(run=turn.run, files=list(map(dict, turn.files))))
    if (crossings := list(map(asdict, ledger.crossings))) != record.get(CROSSINGS):
        record.put(CROSSINGS, crossings)
    if (is_cut_off := ledger.cut_off is not None) != record.get(MERGE_CUT_OFF):
        record.put(MERGE_CUT_OFF, is_cut_off)
    if (reverts := list(map(_as_note, ledger.reverts))) != record.get(_REVERTS):
        record.put(_REVERTS, reverts)
    if ledger.news != _news(session):
        others = [each for each in session.queue.context if each.label != REVERTED]
        news = [Attachment(REVERTED, text=ledger.news)] if ledger.news else []
        session.queue.context = others + news


def _as_note(revert: Revert) -> Json:
    """`asdict` would also copy each file's versions, which never change."""
    return vars(revert) | {"versions": dict(revert.versions), "states": list(revert.states)}


def _news(session: Session) -> str:
    return next((each.text or "" for each in session.queue.context if each.label == REVERTED), "")


def add(session: Session, run: str, files: list[Json], unreached: str = "") -> None:
    """Put the list at the end of the prompt's turn, which takes in the prompts that steered it."""
    session.record.put(_LISTED, run)
    note_unreached(session, run, unreached)
    if files:
        _insert(session, Changes(run=run, files=files))


def add_part(session: Session, part: str, files: list[Json], unreached: str = "") -> None:
    """What a turn's background work has changed."""
    if unreached:
        note_unreached(session, part if files else turn_run(part), unreached)
    if files:
        _insert(session, Changes(run=part, files=files))


def last_listed(session: Session) -> str:
    return session.record.get(_LISTED) or ""


def warn(session: Session, text: str) -> None:
    _insert(session, Notice(severity="warning", body=Body(text)))


def _insert(session: Session, entry: Entry) -> None:
    """Above a prompt that is on its way, so that it can still be withdrawn."""
    transcript, turn = session.transcript, session.state.turn
    transcript.insert(turn.prompt.position if turn else len(transcript.entries), [entry])


def note_unreached(session: Session, run: str, what: str) -> None:
    known = session.record.get(_UNREACHED)
    if known.get(run, "") != what:
        session.record.put(_UNREACHED, {k: v for k, v in {**known, run: what}.items() if v})


def unlisted(session: Session) -> list[Prompt]:
    """The past prompts, newest first, that came after the last one with listed changes."""
    prompts, turn = [], session.state.turn
    for entry in reversed(session.transcript.entries):
        if isinstance(entry, Prompt) and not (turn and entry is turn.prompt):
            if entry.run == session.record.get(_LISTED):
                break
            prompts.append(entry)
    return [prompt for prompt in prompts if prompt.run]


def all_changes(session: Session) -> list[Changes]:
    return [entry for entry in session.transcript.entries if isinstance(entry, Changes)]


def runs_from(session: Session, key: int) -> list[str]:
    """The turn that holds the entry, and all later ones. For a merge, those in its place."""
    transcript = session.transcript
    entry = transcript.by_key(key)
    if isinstance(entry, Changes) and is_merge(entry.run):
        later = (each.run for each in all_changes(session) if each.position >= entry.position)
        return [run for run in later if place_of(run) == place_of(entry.run)]
    position = entry.position if entry else len(transcript.entries) - 1
    start = transcript.turn_at(position)[0].position if transcript.entries else 0
    return [each.run for each in transcript.entries[start:] if isinstance(each, Prompt | Changes)]
