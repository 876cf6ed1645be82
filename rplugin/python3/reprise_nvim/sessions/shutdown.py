"""The host's last acts. All synchronous: when Neovim has gone, the event loop has too."""

import contextlib
from collections.abc import Iterable

from reprise_nvim.agent import quirks
from reprise_nvim.model.fields import Json
from reprise_nvim.model.ids import new_run_id
from reprise_nvim.model.prompts import Attachment, Queued
from reprise_nvim.sessions import attach, prompting, restore
from reprise_nvim.sessions.hub import Hub
from reprise_nvim.sessions.saver import take_batch
from reprise_nvim.store import prompts, transcripts
from reprise_nvim.store.database import Connection, StoreError


def shut_down(hub: Hub, unhandled: Iterable[tuple[str, Json]]) -> None:
    """`unhandled` are the editor's last intents, which may hold what the user typed."""
    hub.exiting = True
    batches = []
    for session in hub.sessions.values():
        if session.turn:
            restore.mark_cut_off(session)
        if session.binding and quirks.touches_sessions_on_exit(session.binding.link.initialized):
            attach.note_agent_exit(session)
        if batch := take_batch(session):
            batches.append(batch)
    typed = [(name, args) for name, args in unhandled if name in ("send", "unsent")]

    def save(db: Connection) -> None:
        for batch in batches:
            transcripts.save(db, batch)
        for name, args in typed:
            _salvage(hub, db, name, args)

    try:
        if batches or typed:
            with contextlib.suppress(StoreError):
                hub.db.write_at_exit(save)
    finally:
        hub.children.end_all_now()
        for session in hub.sessions.values():
            restore.unlock(session)


def _salvage(hub: Hub, db: Connection, name: str, args: Json) -> None:
    session = hub.sessions.get(args["id"])
    if name == "send" and session:
        attachments = [Attachment(**item) for item in args["attachments"]]
        row = prompting.row_after_prompt(session, args["text"])
        prompts.enqueue(db, row, Queued(args["text"], attachments))
    elif name == "send":
        prompts.remember(db, new_run_id(), args["id"], args["text"])
    else:
        prompting.keep_unsent(db, args["id"], args["text"], args["attachments"])
