"""The agent asks whether it may make a tool call."""

import asyncio
import copy

from reprise_nvim.contract import Events
from reprise_nvim.model import tools
from reprise_nvim.model.entries import UNFINISHED_STATUSES, Activity, ToolCall
from reprise_nvim.model.fields import Json
from reprise_nvim.model.questions import Choice, Question
from reprise_nvim.sessions.places import number_diffs
from reprise_nvim.sessions.session import Session

HANDED_OFF = "handed off"

_DECISIONS = {"allow": "allowed", "reject": "rejected"}
_FILE_ACTIONS = ("read", "edit", "delete", "move")


class Permissions:
    def __init__(self, session: Session, tell: Events) -> None:
        self._session, self._tell = session, tell

    async def ask(self, ref: str, call: Json, choices: list[Choice], by: str) -> Choice | None:
        session = self._session
        if session.state.cancelling:
            return None
        known = session.transcript.find(ToolCall, ref)
        for question in session.questions:
            if known and question.call is known:  # it goes on showing what it asked for
                question.call = copy.copy(known)
        asked = session.record.assembler.asked_about(call)
        number_diffs(asked, session.row.cwd)
        title = _title(asked)
        if subagent := session.transcript.find(Activity, by):
            title += f" ({subagent.title})"
        try:
            choice = await session.questions.ask(Question(title, choices, call=asked))
        except asyncio.CancelledError:
            self._record(asked, "rejected" if asked.decision == "rejected" else "withdrawn")
            raise
        if choice and choice.handoff:
            self._record(asked, HANDED_OFF)
            session.approved_plan = choice.handoff
            self._tell.plan_approved(id=session.id)
            return None
        if choice:
            self._record(asked, _DECISIONS.get(choice.kind.partition("_")[0], ""))
        return choice

    def _record(self, call: ToolCall, decision: str) -> None:
        call.decision = decision
        if decision in ("rejected", "withdrawn") and call.status in UNFINISHED_STATUSES:
            call.status = "cancelled"  # not every agent sends a final status
        self._session.transcript.touch(call)


def _title(call: ToolCall) -> str:
    """Not the command or the path, which the lines under it show."""
    if call.command and call.title in ("", call.command):
        return "Run this command"
    title = tools.title(call)
    if title in call.paths and (call.diffs or call.action in _FILE_ACTIONS):
        return f"{call.action.capitalize() if call.action in _FILE_ACTIONS else 'Edit'} this file"
    return title or "Permission needed"
