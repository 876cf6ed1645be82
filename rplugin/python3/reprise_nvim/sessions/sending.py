"""A prompt between the queue and the wire."""

import time
from dataclasses import replace

from reprise_nvim.model import fields
from reprise_nvim.model.entries import Body, Prompt
from reprise_nvim.model.prompts import Queued
from reprise_nvim.sessions import handoff
from reprise_nvim.sessions.binding import Binding
from reprise_nvim.sessions.session import Session


class Sending:
    """A prompt that moves from the queue to the transcript, and can move back."""

    def __init__(self, session: Session, binding: Binding, queued: Queued) -> None:
        self._session, self._queued, row = session, queued, session.row
        self._for_model, self._heard = not session.settings.is_command(queued.text), row.heard
        self._context = session.notes.get("context", []) if self._for_model else []
        context = handoff.pending_context(session) if self._for_model else []
        whole = replace(queued, attachments=[*queued.attachments, *context])
        session.queue.remove(queued)
        session.unsaved.dequeued.append(queued.run)
        session.restored = False
        row.provider_id, row.updated_at = binding.provider_id, time.time()
        labels = [attachment.label for attachment in whole.attachments]
        self.prompt = session.transcript.add(
            Prompt(body=Body(queued.text), run=queued.run, attachments=labels, at=row.updated_at)
        )
        blocks = whole.blocks(fields.child(binding.link.capabilities, "promptCapabilities"))
        self.params = {"sessionId": binding.provider_id, "prompt": blocks}

    def mark_heard(self) -> None:
        """As late as can be: from here on, the row is tied to this provider session for life."""
        session = self._session
        session.row.heard |= self._for_model
        session.row_changed()
        if self._context:
            session.set_note("context", session.notes["context"][len(self._context) :])

    def mark_unheard(self) -> None:
        session = self._session
        session.row.heard = self._heard
        if self._context:
            session.set_note("context", [*self._context, *session.notes["context"]])

    def requeue(self) -> bool:
        """Return False if something has followed it in the transcript."""
        session = self._session
        if not session.transcript.withdraw(self.prompt):
            return False
        self.mark_unheard()
        session.queue.insert(0, self._queued)
        session.unsaved.requeued.append(self._queued)
        return True
