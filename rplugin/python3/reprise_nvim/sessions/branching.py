"""A branch: a session that begins as another one was before one of its prompts.

Until a model has heard it, each attach decides anew how the agent learns of the earlier turns,
so no restart can leave it with a memory that the transcript lacks.
"""

import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace

from reprise_nvim.model import branch_titles, cutting
from reprise_nvim.model.documents import hand_off
from reprise_nvim.model.entries import Answer, Body, Entry, Notice, Thought
from reprise_nvim.model.fields import Json
from reprise_nvim.model.ids import ProviderSessionId
from reprise_nvim.model.prompts import Attachment
from reprise_nvim.sessions.queue import CARRIED, INHERITED
from reprise_nvim.sessions.record import OTHER_FOLDERS, Note
from reprise_nvim.sessions.session import Session
from reprise_nvim.store import families, rows
from reprise_nvim.store.database import Database, StoreError

ANCESTORS = Note[Sequence[str]]("ancestors", ())  # the sessions that made its earlier turns
HANDED_TURNS = Note("handed_turns", 0)  # so many of the first are in no replay
_ORIGIN = Note[Json | None](families.REWOUND, None)
_CLEARED = Note[Sequence[tuple[int, str]]]("cleared_refs", ())  # by a hand-off, with positions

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


def begin(branch: Session, source: Session, kept: list[Entry], of_files: str) -> None:
    """`of_files` says what the rewind did to them."""
    record, turns = branch.record, len(cutting.prompts_of(kept))
    headline = f"{_REWOUND}{turns + 1}. {of_files}".strip()
    for position, ref in source.record.get(_CLEARED) if origin_of(source) else ():
        if position < len(kept):  # This one may be cut where its source could not be.
            kept[position].ref = ref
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
    left_out, cleared = _carry(session, origin), list(session.record.get(_CLEARED))
    for entry in _kept(session, origin):
        if isinstance(entry, Answer | Thought) and entry.ref and not entry.nested:
            cleared.append((entry.position, entry.ref))
            entry.ref = ""  # The new provider session may give a message the same id.
            session.transcript.touch(entry)
    session.record.put(_CLEARED, cleared)
    text = f"{why}, so the next prompt carries what came before as text. {left_out}"
    _say(session, origin, text if left_out else "The agent starts afresh.")


async def make_row(session: Session) -> None:
    """Store a new branch, whole and in one commit. It is a draft only while that fails."""
    record, row = session.record, session.row
    if not (record.draft and record.get(_ORIGIN) and await session.claim()):
        return
    record.draft, row.stored, row.updated_at = False, True, time.time()
    record.row_changed()
    try:
        await record.flush()
    except StoreError:
        record.draft, row.stored = True, False
        raise


async def name_after(db: Database, session: Session, prompt: str) -> None:
    """A branch's first prompt joins its title."""
    if not origin_of(session):
        return
    await make_row(session)
    if (title := branch_titles.with_prompt(session.row.title, prompt)) != session.row.title:
        await db.write(rows.set_field, [session.id], "user_title", title)
        session.row.user_title = title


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
        notice.body = Body(f"{origin.headline}\n{memory}")
        session.transcript.touch(notice)
