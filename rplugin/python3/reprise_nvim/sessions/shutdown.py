"""The host's last acts. All synchronous: when Neovim has gone, the event loop has too."""

import contextlib
from collections.abc import Iterable

from reprise_nvim.agent import quirks
from reprise_nvim.model.fields import Json
from reprise_nvim.sessions import attach, outbox, restore
from reprise_nvim.sessions.hub import Hub
from reprise_nvim.sessions.saver import take_batch
from reprise_nvim.store.database import Connection, StoreError


def shut_down(hub: Hub, unhandled: Iterable[tuple[str, Json]]) -> None:
    """`unhandled` are the editor's last intents, which may hold what the user typed."""
    hub.exiting = True
    with hub.children.ending(), contextlib.suppress(StoreError):
        _save(hub, [arguments for name, arguments in unhandled if name == "unsent"])
    for session in hub.sessions.values():
        restore.unlock(session)


def _save(hub: Hub, typed: list[Json]) -> None:
    batches, sent = [], outbox.left(hub.config)
    for session in hub.sessions.values():
        if session.turn:
            restore.mark_cut_off(session)
        if session.binding and quirks.touches_sessions_on_exit(session.binding.link.initialized):
            attach.note_agent_exit(session)
        if batch := take_batch(session):
            batches.append(batch)

    def save(db: Connection) -> None:
        for batch in batches:
            batch.save(db)
        for each in typed:
            outbox.Edit(**each).keep(db)
        outbox.keep(db, sent)

    hub.db.write_at_exit(save)
    outbox.discard(sent)
