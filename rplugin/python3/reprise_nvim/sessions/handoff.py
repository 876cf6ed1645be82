"""Context that rides along with a session's next prompt, such as another session's transcript."""

from reprise_nvim.model.documents import hand_off
from reprise_nvim.model.prompts import Attachment
from reprise_nvim.sessions.session import Session


def carry(session: Session, source: Session) -> None:
    handed = hand_off(source.transcript.entries, source.notes.get("inherited", ""))
    session.set_note("inherited", handed.transcript)
    add_context(session, "the earlier conversation", handed.context)
    session.transcript.note(
        "info",
        f"Continues “{source.row.title}”. The first prompt carries its transcript. "
        + handed.left_out,
    )


def add_context(session: Session, label: str, text: str) -> None:
    session.set_note("context", [*session.notes.get("context", ()), [label, text]])


def pending_context(session: Session) -> list[Attachment]:
    return [Attachment(label, text=text) for label, text in session.notes.get("context", ())]
