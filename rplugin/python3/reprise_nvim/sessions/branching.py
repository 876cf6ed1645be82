"""A branch: a session that begins as another one was before one of its prompts.

It is a draft until it is used. Until a model has heard it, each attach decides anew how the agent
learns of the earlier turns, so no restart can leave it with a memory that the transcript lacks.
"""

import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace

from reprise_nvim.model import cutting
from reprise_nvim.model.documents import hand_off
from reprise_nvim.model.entries import Answer, Body, Entry, Notice, Thought
from reprise_nvim.model.fields import Json, one_line
from reprise_nvim.model.ids import ProviderSessionId
from reprise_nvim.model.prompts import Attachment
from reprise_nvim.sessions.queue import CARRIED, INHERITED
from reprise_nvim.sessions.record import OTHER_FOLDERS, Note
from reprise_nvim.sessions.session import Session
from reprise_nvim.store.database import StoreError

ANCESTORS = Note[Sequence[str]]("ancestors", ())  # the sessions that made its earlier turns
HANDED_TURNS = Note("handed_turns", 0)  # so many of the first are in no replay
_ORIGIN = Note[Json | None]("rewound", None)

TITLE_MARK = " › "
_REWOUND = "Rewound to before turn "


@dataclass(frozen=True)
class Origin:
    provider_id: ProviderSessionId | None  # what an agent could cut
    handed_turns: int  # of that one
    turns: int  # how many were kept
    notice: int  # the key of the entry that follows them
    headline: str  # how that entry starts


def origin_of(session: Session) -> Origin | None:
    """Only while no model has heard the branch itself."""
    data = session.record.get(_ORIGIN)
    return Origin(**data) if data and not session.row.heard else None


def begin(branch: Session, source: Session, kept: list[Entry]) -> None:
    record, turns = branch.record, len(cutting.prompts_of(kept))
    headline = f"{_REWOUND}{turns + 1} of “{source.row.title}”."
    if kept and isinstance(kept[-1], Notice) and str(kept[-1].body).startswith(_REWOUND):
        kept = kept[:-1]  # It was rewound to this very point before.
    branch.transcript.insert(0, kept)
    notice = branch.transcript.note("info", headline)
    memory = origin_of(source) or Origin(
        source.row.provider_id, source.record.get(HANDED_TURNS), 0, 0, ""
    )
    origin = replace(memory, turns=turns, notice=notice.key, headline=headline)
    record.put(_ORIGIN, asdict(origin))
    record.put(ANCESTORS, [source.id, *source.record.get(ANCESTORS)])
    record.put(INHERITED, source.record.get(INHERITED))
    record.put(OTHER_FOLDERS, source.record.get(OTHER_FOLDERS))
    family = one_line(source.row.title.partition(TITLE_MARK)[0], 40)
    branch.row.user_title = f"{family}{TITLE_MARK}turn {turns + 1}"
    _carry(branch, origin)


def message_to_cut_at(session: Session, origin: Origin, *, keeps_turn: bool) -> str:
    known = cutting.after_turns(_kept(session, origin), origin.handed_turns)
    was_carried = any(CARRIED in prompt.attachments for prompt in cutting.prompts_of(known))
    if (origin.handed_turns or session.record.get(INHERITED)) and not was_carried:
        return ""  # The copy would lack what the original was handed.
    return cutting.last_message(known, keeps_turn=keeps_turn)


def note_cut(session: Session, origin: Origin) -> None:
    _set_carried(session, [])
    session.record.put(HANDED_TURNS, origin.handed_turns)
    _say(session, origin, "The agent remembers the turns above, and nothing later.")


def note_hand_off(session: Session, origin: Origin, why: str) -> None:
    left_out = _carry(session, origin)
    for entry in _kept(session, origin):
        if isinstance(entry, Answer | Thought) and entry.ref and not entry.nested:
            entry.ref = ""  # The new provider session may give a message the same id.
            session.transcript.touch(entry)
    text = f"{why}, so the next prompt carries what came before as text. {left_out}"
    _say(session, origin, text if left_out else "The agent starts afresh.")


async def make_row(session: Session, first_prompt: str = "") -> None:
    """Store a branch that is a draft, whole and in one commit, before anything rests on it."""
    record, row = session.record, session.row
    if not (record.draft and record.get(_ORIGIN) and await session.claim()):
        return
    title = row.user_title
    if first_prompt:
        row.user_title += f": {one_line(first_prompt, 60)}"
    record.draft, row.stored, row.updated_at = False, True, time.time()
    record.row_changed()
    try:
        await record.flush()
    except StoreError:
        record.draft, row.stored, row.user_title = True, False, title
        raise


def _kept(session: Session, origin: Origin) -> list[Entry]:
    notice = session.transcript.by_key(origin.notice)
    return session.transcript.entries[: notice.position if notice else None]


def _carry(session: Session, origin: Origin) -> str:
    """Return what the hand-off leaves out, or "" if there is nothing to hand over."""
    handed = hand_off(_kept(session, origin), session.record.get(INHERITED))
    _set_carried(session, [Attachment(CARRIED, text=handed.context)] if handed.transcript else [])
    session.record.put(HANDED_TURNS, origin.turns)
    return handed.left_out if handed.transcript else ""


def _set_carried(session: Session, carried: list[Attachment]) -> None:
    session.queue.context = carried + [a for a in session.queue.context if a.label != CARRIED]


def _say(session: Session, origin: Origin, memory: str) -> None:
    if notice := session.transcript.by_key(origin.notice):
        notice.body = Body(f"{origin.headline} {memory}")
        session.transcript.touch(notice)
