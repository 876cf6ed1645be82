"""A session in a few words and numbers, for statuslines, bars and the live view."""

import itertools

from reprise_nvim.contract import SessionStatus
from reprise_nvim.model.entries import Answer, Notice, Plan, Thought, ToolCall
from reprise_nvim.model.fields import one_line
from reprise_nvim.model.tally import Tally
from reprise_nvim.sessions.session import Session
from reprise_nvim.sessions.turn import TOOK
from reprise_nvim.view import tool_call

LOOKED_BACK = 20
"""A status is made for every frame, so it reads no more entries than these."""


def silence(session: Session) -> str:
    seconds = session.state.binding.background.silence() if session.state.binding else 0
    length = f"{seconds // 60} min" if seconds >= 60 else f"{seconds} s"
    return f"silent for {length}" if seconds else ""


def _doing(session: Session) -> str:
    if session.state.turn:
        return silence(session)
    first, *rest = [piece.title for piece in session.work] or [""]
    unnamed = "in the background" if session.state.in_background else ""
    return (f"{first} and {len(rest)} more" if rest else first) or unnamed


def _step(session: Session) -> str | None:
    plans = (each for each in session.transcript.last_turn() if isinstance(each, Plan))
    plan = next((each for each in plans if not (each.nested or each.removed)), None)
    for status in ("in_progress", "pending"):
        for number, step in enumerate(plan.steps if plan else (), 1):
            if plan and step["status"] == status:
                return f"{number}/{len(plan.steps)} {one_line(step['text'])}"
    return None


def _activity(session: Session) -> str | None:
    """What it asks, else what it is doing, else how its last turn ended."""
    cwd, state = session.row.cwd, session.state
    if question := next(iter(session.questions), None):
        call = question.call
        if call and call.command:
            return one_line(f"$ {call.command}")
        files = [tool_call.short_path(path, cwd) for path in call.paths] if call else []
        unnamed = ", ".join(file for file in files if file not in question.title)
        return one_line(f"{question.title}: {unnamed}" if unnamed else question.title)
    if state.cancelling or state.blocked:
        return state.standing(draft=False)
    if doing := _doing(session):
        return doing
    if session.queue and not state.driver and not state.failed:
        return "A prompt is kept, not sent"
    for entry in itertools.islice(session.transcript.last_turn(), LOOKED_BACK):
        if isinstance(entry, Notice) and not state.turn:
            return one_line(entry.body.head(400))
        if isinstance(entry, Answer) and not state.turn:
            return one_line(entry.body.head(400).replace("**", "").replace("`", "").lstrip("# "))
        if state.turn and isinstance(entry, ToolCall):
            return one_line(f"$ {entry.command}") if entry.command else tool_call.title(entry, cwd)
        if state.turn and isinstance(entry, Answer | Thought):
            return "Thinking" if isinstance(entry, Thought) else "Answering"
    return None


def describe(session: Session, tally: Tally) -> SessionStatus:
    row, settings, turn = session.row, session.options.settings, session.state.turn
    draft, asking, queued = session.record.draft, len(session.questions), len(session.queue)
    state = session.state.name(draft=draft, asking=asking > 0, queued=queued > 0)
    added, removed = tally.total(running=bool(turn) or session.state.listing_changes)
    mode, model = (
        option.label(option.value) if option and option.value != "" else None
        for option in map(settings.find, ("mode", "model"))
    )
    return SessionStatus(
        id=row.id,
        agent=row.agent,
        title=row.title,
        state=state,
        cwd=row.cwd,
        worktree=worktree.name if (worktree := session.worktree) else None,
        main_folder=worktree.main if worktree else None,
        stand_in=worktree.outside(row.cwd) if worktree and not worktree.exists else None,
        draft=draft,
        provider_session_id=row.provider_id,
        pinned=row.pinned,
        archived=row.archived,
        queued=queued,
        requests=asking,
        mode=mode,
        model=model,
        usage=settings.usage or None,
        doing=_doing(session) or None,
        step=_step(session) if turn else None,
        started_at=turn.prompt.at if turn else None,
        took=None if turn else session.record.get(TOOK),
        activity=_activity(session),
        added=added,
        removed=removed,
        merged=tally.merged(),
    )
