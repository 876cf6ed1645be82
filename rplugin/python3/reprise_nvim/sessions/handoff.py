"""Context that rides along with a session's next prompt, such as another session's transcript."""

from reprise_nvim.model.documents import Handoff, hand_off
from reprise_nvim.model.prompts import Attachment
from reprise_nvim.sessions.session import Session

CARRIED, REVERTED = "the earlier conversation", "what you reverted"
LABELS = (CARRIED, REVERTED)
"""What the transcript calls the attachments that we add to a prompt."""


def as_notes(handed: Handoff) -> dict[str, object]:
    context = [[CARRIED, handed.context]]
    return {"inherited": handed.transcript, "context": context}


def pack(session: Session, source: Session) -> Handoff:
    handed = hand_off(source.transcript.entries, source.notes.get("inherited", ""))
    for name, value in as_notes(handed).items():
        session.set_note(name, value)
    return handed


def unpack(session: Session, source: Session) -> None:
    """The agent has made the copy, so the transcript need not be carried."""
    session.set_note("inherited", source.notes.get("inherited", ""))
    session.set_note("context", [])


def carry(session: Session, source: Session) -> None:
    handed = pack(session, source)
    session.transcript.note(
        "info",
        f"Continues “{source.row.title}”. The first prompt carries its transcript. "
        + handed.left_out,
    )


def pending_context(session: Session) -> list[Attachment]:
    return [Attachment(label, text=text) for label, text in session.notes.get("context", ())]
