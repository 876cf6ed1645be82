"""A session's snapshots, in each of the places where it changes files."""

from __future__ import annotations

from typing import TYPE_CHECKING

from reprise_nvim.model.merges import FOLDER, MAIN, OWN, WHOLE, place_of
from reprise_nvim.review import lists
from reprise_nvim.review.recording import Recorder
from reprise_nvim.sessions.session import Session

if TYPE_CHECKING:
    from reprise_nvim.checkpoints.engine import SessionCheckpoints


def stores(recorder: Recorder, session: Session) -> dict[str, SessionCheckpoints]:
    """A session that has left its worktree still has its merges, whose lists name the folders."""
    listed = (entry for entry in lists.all_changes(session) if place_of(entry.run) != OWN)
    roots = {place_of(entry.run): entry.files[0][FOLDER] for entry in listed}
    if worktree := session.worktree:
        roots |= {MAIN: worktree.main, WHOLE: worktree.top}
    own = recorder.of(session)
    return {OWN: own} | {place: own.elsewhere(place, root) for place, root in roots.items()}
